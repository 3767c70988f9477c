"""Intersects a ray with the mesh of an instance, and shades the hit with MiniWorld's per-vertex lighting."""

from typing import Any

import numpy as np

from lgrl.envs.navigation.batched.textures import Atlas
from lgrl.envs.navigation.compiling import rule
from lgrl.envs.navigation.cuda.frame import (
    AMBIENT,
    DIFFUSE,
    EPSILON,
    EYE_X,
    EYE_Y,
    EYE_Z,
    FOOTPRINT_SCALE,
    FORWARD_X,
    FORWARD_Z,
    LIGHT_Y,
    LOCAL_LIGHT_X,
    LOCAL_LIGHT_Z,
    MESH_ID,
    NEAR_PLANE,
    ONE,
    RIGHT_X,
    RIGHT_Z,
    TINT,
    UP_Y,
    ZERO,
    Triple,
    add_weighted,
    compute_reciprocal,
    sample_texture,
    select_mip_level,
)
from lgrl.envs.navigation.cuda.meshes import (
    COLOUR,
    END_TRIANGLE,
    FIRST_TRIANGLE,
    IS_TINTED,
    NEXT_NODE,
    NORMALS,
    TEXEL_DENSITY,
    UVS,
    MeshTrees,
)
from lgrl.envs.simulator import NO_INDEX

_MIN_BARYCENTRIC = np.float32(-1e-4)  # so that rounding leaves no gap between adjacent triangles
_WHITE = np.float32(255)


@rule
def _transform_ray(instance: Any, slope_x: np.float32, slope_y: np.float32) -> tuple[Triple, Triple]:
    """Return the ray's origin, and its displacement for each metre of depth, in the mesh's coordinates."""
    dx, dz = instance[FORWARD_X] + slope_x * instance[RIGHT_X], instance[FORWARD_Z] + slope_x * instance[RIGHT_Z]
    return (instance[EYE_X], instance[EYE_Y], instance[EYE_Z]), (dx, slope_y * instance[UP_Y], dz)


@rule
def _compute_dot_product(table: Any, row: int, column: int, vector: Triple) -> np.float32:
    return table[row, column] * vector[0] + table[row, column + 1] * vector[1] + table[row, column + 2] * vector[2]


@rule
def _apply_affine_map(planes: Any, triangle: int, component: int, point: Triple) -> np.float32:
    return _compute_dot_product(planes, triangle, 4 * component, point) + planes[triangle, 4 * component + 3]


@rule
def _intersects_box(boxes: Any, node: int, origin: Triple, reciprocal: Triple, max_depth: np.float32) -> Any:
    x0, x1 = (boxes[node, 0] - origin[0]) * reciprocal[0], (boxes[node, 3] - origin[0]) * reciprocal[0]
    y0, y1 = (boxes[node, 1] - origin[1]) * reciprocal[1], (boxes[node, 4] - origin[1]) * reciprocal[1]
    z0, z1 = (boxes[node, 2] - origin[2]) * reciprocal[2], (boxes[node, 5] - origin[2]) * reciprocal[2]
    entry_depth = max(max(min(x0, x1), min(y0, y1)), max(min(z0, z1), ZERO))
    return entry_depth <= min(min(max(x0, x1), max(y0, y1)), min(max(z0, z1), max_depth))


@rule
def intersect_instance(
    meshes: MeshTrees, instance: Any, slope_x: np.float32, slope_y: np.float32, max_depth: np.float32
) -> tuple[np.float32, int]:
    """Return the depth and index of the nearest front-facing triangle, or `max_depth` and NO_INDEX."""
    (origin, direction), links, planes = _transform_ray(instance, slope_x, slope_y), meshes.links, meshes.planes
    reciprocal = compute_reciprocal(direction[0]), compute_reciprocal(direction[1]), compute_reciprocal(direction[2])
    node, depth, nearest_triangle = int(meshes.roots[int(instance[MESH_ID])]), max_depth, NO_INDEX
    end_node = links[node, NEXT_NODE]
    while node < end_node:
        if not _intersects_box(meshes.boxes, node, origin, reciprocal, depth):
            node = int(links[node, NEXT_NODE])
            continue
        for triangle in range(links[node, FIRST_TRIANGLE], links[node, END_TRIANGLE]):
            height = _apply_affine_map(planes, triangle, 0, origin)
            descent = -_compute_dot_product(planes, triangle, 0, direction)
            if descent > ZERO and NEAR_PLANE * descent < height < depth * descent:
                point = add_weighted(origin, direction, height / descent)
                u, v = _apply_affine_map(planes, triangle, 1, point), _apply_affine_map(planes, triangle, 2, point)
                if min(min(u, v), ONE - u - v) >= _MIN_BARYCENTRIC:
                    depth, nearest_triangle = height / descent, triangle
        node += 1
    return depth, nearest_triangle


@rule
def shade_triangle(
    meshes: MeshTrees,
    atlas: Atlas,
    instance: Any,
    triangle: int,
    slope_x: np.float32,
    slope_y: np.float32,
    depth: np.float32,
) -> Triple:
    (origin, direction), material = _transform_ray(instance, slope_x, slope_y), meshes.materials[triangle]
    point, light = add_weighted(origin, direction, depth), (instance[LOCAL_LIGHT_X], LIGHT_Y, instance[LOCAL_LIGHT_Z])
    second, third = (
        _apply_affine_map(meshes.planes, triangle, 1, point),
        _apply_affine_map(meshes.planes, triangle, 2, point),
    )
    colour, u, v = (ZERO, ZERO, ZERO), ZERO, ZERO
    for corner in range(3):
        weight = ONE - second - third if corner == 0 else second if corner == 1 else third
        cosine = _compute_dot_product(meshes.materials, triangle, NORMALS + 3 * corner, light)
        brightness = AMBIENT + DIFFUSE * max(cosine, ZERO)
        lit_colour = (
            _light_channel(material, instance, 0, brightness),
            _light_channel(material, instance, 1, brightness),
            _light_channel(material, instance, 2, brightness),
        )
        colour = add_weighted(colour, lit_colour, weight)
        u, v = u + weight * material[UVS + 2 * corner], v + weight * material[UVS + 2 * corner + 1]
    texel, texture = (_WHITE, _WHITE, _WHITE), meshes.textures[int(instance[MESH_ID])]
    if texture != NO_INDEX:
        # The ratio of the triangle's area in texels to its area in pixels.
        height = max(_apply_affine_map(meshes.planes, triangle, 0, origin), EPSILON)
        footprint = material[TEXEL_DENSITY] * instance[FOOTPRINT_SCALE] * depth * depth * depth / height
        texel = sample_texture(atlas, select_mip_level(atlas, texture, footprint), u, v)
    return colour[0] * texel[0], colour[1] * texel[1], colour[2] * texel[2]


@rule
def _light_channel(material: Any, instance: Any, channel: int, brightness: np.float32) -> np.float32:
    tint = ONE + material[IS_TINTED] * (instance[TINT + channel] - ONE)
    return min(brightness * material[COLOUR + channel] * tint, ONE)
