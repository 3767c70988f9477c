"""Rasterises the objects' meshes over the rooms, with four samples per pixel as in MiniWorld.

The lanes hold 16 triangles during triangle setup, and then the 16 samples of a tile of 2×2 pixels.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from lgrl.envs.navigation.batched.meshes import CELL_SIZES, PackedMeshes
from lgrl.envs.navigation.batched.shading import (
    AMBIENT,
    DIFFUSE,
    LIGHT_X,
    LIGHT_Y,
    LIGHT_Z,
    MAX_TRIANGLES,
    NEAR_PLANE,
    Camera,
    FrameBuffers,
    average_samples,
    compute_absolute,
    compute_mip_level,
    get_sample_offsets,
    inline_kernel,
    kernel,
    sample_texel,
)
from lgrl.envs.navigation.batched.simd import (
    LANES,
    SimdVector,
    extract_lane,
    gather,
    gather_contiguous,
    get_lane_indices,
    load,
    load_columns,
    pack_mask_bits,
    reinterpret_bits,
    store,
    to_floats,
    to_ints,
    where,
)
from lgrl.envs.navigation.batched.textures import MIP_LEVEL_COUNT, Atlas

_MAX_CELL_PIXELS = 1.2  # the maximum projected size of a vertex clustering cell
_MIN_DETERMINANT = 1e-12
# A sample's key is its inverse depth as float32 bits, with the triangle's index in the low bits.
# A nearer sample has a greater key, and an empty one has 0.
_TRIANGLE_MASK = MAX_TRIANGLES - 1

TileBox = tuple[int, int, int, int]  # left, right, top, bottom, with right and bottom exclusive
Triple = tuple[SimdVector, SimdVector, SimdVector]


class _Instance(NamedTuple):
    """An object's transform in camera space, and its lighting parameters."""

    forward: float
    right: float
    cos: float
    sin: float
    scale: tuple[float, float, float]
    tint: tuple[float, float, float]  # minus 1
    light: tuple[float, float]  # the light's direction along the object's local x and z


@kernel
def draw_objects(
    meshes: PackedMeshes,
    atlas: Atlas,
    camera: Camera,
    pose: np.ndarray,
    object_poses: np.ndarray,
    mesh_ids: np.ndarray,
    instance_transforms: np.ndarray,
    buffers: FrameBuffers,
) -> None:
    """Render the objects back to front, with a depth test if `buffers.inverse_depth` is allocated."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    draw_queue = buffers.draw_queue
    for slot in range(len(mesh_ids)):
        dx, dz = object_poses[slot, 0] - pose[0], object_poses[slot, 1] - pose[1]
        radius = meshes.radius[mesh_ids[slot]] * max(instance_transforms[slot, 0], instance_transforms[slot, 2])
        is_visible = _is_in_view(camera, buffers.wall_depth, dx * cos - dz * sin, dx * sin + dz * cos, radius)
        draw_queue[slot] = dx * dx + dz * dz if is_visible else -1
    while True:
        slot = 0
        for other_slot in range(len(mesh_ids)):
            if draw_queue[other_slot] > draw_queue[slot]:
                slot = other_slot
        if draw_queue[slot] < 0:
            return
        draw_queue[slot] = -1
        dx, dz = object_poses[slot, 0] - pose[0], object_poses[slot, 1] - pose[1]
        forward, right = dx * cos - dz * sin, dx * sin + dz * cos
        lod_index = mesh_ids[slot] * len(CELL_SIZES)
        for cell_size in CELL_SIZES[1:]:
            lod_index += cell_size * camera.focal_length <= _MAX_CELL_PIXELS * forward
        relative_yaw = object_poses[slot, 2] - pose[2]
        transform = instance_transforms[slot]
        scale, tint = (transform[0], transform[1], transform[2]), (transform[3] - 1, transform[4] - 1, transform[5] - 1)
        yaw = object_poses[slot, 2]
        light = LIGHT_X * math.cos(yaw) - LIGHT_Z * math.sin(yaw), LIGHT_X * math.sin(yaw) + LIGHT_Z * math.cos(yaw)
        instance = _Instance(forward, right, math.cos(relative_yaw), math.sin(relative_yaw), scale, tint, light)
        box = _rasterise_mesh(meshes, lod_index, camera, instance, buffers)
        _resolve_pixels(meshes, lod_index, atlas, camera, instance, box, buffers)


@inline_kernel
def clear_depth_buffer(buffers: FrameBuffers) -> None:
    for offset in range(0, buffers.inverse_depth.size, LANES):
        store(buffers.inverse_depth, offset, to_floats(0))


@inline_kernel
def _is_in_view(camera: Camera, wall_depth: np.ndarray, forward: float, right: float, radius: float) -> bool:
    """Return True if a bounding cylinder may be inside the view frustum and not occluded by walls."""
    half_fov_tangent = camera.width / 2 / camera.focal_length
    if abs(right) - forward * half_fov_tangent > radius * math.sqrt(1 + half_fov_tangent * half_fov_tangent):
        return False
    near, far = forward - radius, forward + radius
    if near < NEAR_PLANE:
        return True
    low = min((right - radius) / near, (right - radius) / far) * camera.focal_length + camera.width / 2
    high = max((right + radius) / near, (right + radius) / far) * camera.focal_length + camera.width / 2
    is_visible = False
    for column in range(max(int(low), 0), min(int(high) + 1, camera.width)):
        is_visible |= max(wall_depth[column, 0], wall_depth[column, 3]) > near
    return is_visible


@inline_kernel
def _project_vertex(camera: Camera, instance: _Instance, x: SimdVector, y: SimdVector, z: SimdVector) -> Triple:
    """Return (x * depth, y * depth, depth), with x and y in pixels from the frame's centre."""
    forward, right, cos, sin, scale, _, _ = instance
    focal_length, x, y, z = camera.focal_length, x * scale[0], y * scale[1], z * scale[2]
    return (
        (right - x * sin + z * cos) * focal_length,
        (camera.eye_height - y) * focal_length,
        forward + x * cos + z * sin,
    )


@inline_kernel
def _compute_edge_function(start: Triple, end: Triple) -> Triple:
    """Return (value at the centre, x gradient, y gradient). Homogeneous coordinates make clipping unnecessary."""
    x, y, w = start
    dx, dy, dw = end[0] - x, end[1] - y, end[2] - w  # so that a degenerate edge is exactly zero
    return dx * y - dy * x, dy * w - dw * y, dw * x - dx * w


@inline_kernel
def _compute_edge_functions(a: Triple, b: Triple, c: Triple) -> tuple[Triple, Triple, Triple, SimdVector]:
    """Return the edge functions opposite `a`, `b` and `c`, and their determinant, positive if front-facing."""
    edge_a = _compute_edge_function(b, c)
    return (
        edge_a,
        _compute_edge_function(c, a),
        _compute_edge_function(a, b),
        edge_a[1] * a[0] + edge_a[2] * a[1] + edge_a[0] * a[2],
    )


@inline_kernel
def _get_tile_range(a: Triple, b: Triple, c: Triple, axis: int, pixel_count: int) -> tuple[SimdVector, SimdVector]:
    """Return the half-open range of tiles along `axis` that the triangle, clipped to the near plane, may cover."""
    first, second, third = (
        a[axis] / max(a[2], NEAR_PLANE),
        b[axis] / max(b[2], NEAR_PLANE),
        c[axis] / max(c[2], NEAR_PLANE),
    )
    low, high = min(min(first, second), third), max(max(first, second), third)
    if pack_mask_bits(min(min(a[2], b[2]), c[2]) < NEAR_PLANE):
        low, high = to_floats(pixel_count), to_floats(-pixel_count)
        for start, end, projected in ((a, b, first), (b, c, second), (c, a, third)):
            is_unclipped, depth_change = start[2] >= NEAR_PLANE, end[2] - start[2]
            crosses_near_plane = is_unclipped ^ (end[2] >= NEAR_PLANE)
            intersection = (
                start[axis]
                + (end[axis] - start[axis]) * (NEAR_PLANE - start[2]) / where(crosses_near_plane, depth_change, 1)
            ) * (1 / NEAR_PLANE)
            low = min(low, min(where(is_unclipped, projected, low), where(crosses_near_plane, intersection, low)))
            high = max(high, max(where(is_unclipped, projected, high), where(crosses_near_plane, intersection, high)))
    low, high = low / 2 + (pixel_count / 4 + 1 / 16), high / 2 + (pixel_count / 4 + 15 / 16)
    tile_count = (pixel_count + 1) // 2
    return to_ints(min(max(low, 0), tile_count)), to_ints(min(max(high, 0), tile_count))


@inline_kernel
def _get_tile_pixel_offsets() -> tuple[SimdVector, SimdVector]:
    """Return the column and row of each lane's pixel within its tile."""
    return (get_lane_indices() >> 2) & 1, get_lane_indices() >> 3


@inline_kernel
def _rasterise_mesh(
    meshes: PackedMeshes, lod_index: int, camera: Camera, instance: _Instance, buffers: FrameBuffers
) -> TileBox:
    """Write each sample's nearest triangle to `buffers.sample_keys`. Return the bounding box of written tiles."""
    corners, planes, tile_boxes = meshes.corners, buffers.planes, buffers.tile_boxes
    box, start = (camera.width, 0, camera.height, 0), meshes.first_triangle[lod_index]
    for first_triangle in range(start, meshes.first_triangle[lod_index + 1], LANES):
        a = _project_corner(camera, instance, corners, 0, first_triangle)
        b = _project_corner(camera, instance, corners, 3, first_triangle)
        c = _project_corner(camera, instance, corners, 6, first_triangle)
        edge_a, edge_b, edge_c, determinant = _compute_edge_functions(a, b, c)
        (left, right), (top, bottom) = (
            _get_tile_range(a, b, c, 0, camera.width),
            _get_tile_range(a, b, c, 1, camera.height),
        )
        is_visible = (determinant > _MIN_DETERMINANT) & (left < right) & (top < bottom)
        scale = 1 / max(determinant, _MIN_DETERMINANT)
        for term in range(3):
            store(planes, term * LANES, edge_a[term])
            store(planes, (3 + term) * LANES, edge_b[term])
            store(planes, (6 + term) * LANES, edge_c[term])
            store(planes, (9 + term) * LANES, (edge_a[term] + edge_b[term] + edge_c[term]) * scale)
        for side, tiles in enumerate((left, right, top, bottom)):
            store(tile_boxes, side * LANES, tiles)
        pending_bits = pack_mask_bits(is_visible)
        if pending_bits and meshes.is_flat[lod_index // len(CELL_SIZES)]:
            store(buffers.colours, first_triangle - start, _compute_flat_colours(instance, corners, first_triangle))
        while pending_bits:
            lane_index, pending_bits = trailing_zeros(pending_bits), pending_bits & (pending_bits - 1)
            triangle_box = (
                tile_boxes[0, lane_index],
                tile_boxes[1, lane_index],
                tile_boxes[2, lane_index],
                tile_boxes[3, lane_index],
            )
            box = (
                min(box[0], triangle_box[0]),
                max(box[1], triangle_box[1]),
                min(box[2], triangle_box[2]),
                max(box[3], triangle_box[3]),
            )
            _cover_samples(camera, lane_index, first_triangle - start + lane_index, triangle_box, buffers)
    return box


@inline_kernel
def _project_corner(
    camera: Camera, instance: _Instance, corners: np.ndarray, column: int, first_triangle: int
) -> Triple:
    x, y, z = _load_triple(corners, column, first_triangle)
    return _project_vertex(camera, instance, x, y, z)


@inline_kernel
def _apply_lighting(instance: _Instance, colour: Triple, tinted: SimdVector, normal: Triple) -> Triple:
    tint, light = instance.tint, instance.light
    brightness = AMBIENT + DIFFUSE * max(normal[0] * light[0] + normal[1] * LIGHT_Y + normal[2] * light[1], 0)
    return (
        min(brightness * colour[0] * (1 + tinted * tint[0]), 1),
        min(brightness * colour[1] * (1 + tinted * tint[1]), 1),
        min(brightness * colour[2] * (1 + tinted * tint[2]), 1),
    )


@inline_kernel
def _load_triple(table: np.ndarray, column: int, offset: int) -> Triple:
    stride = table.shape[1]
    offset += column * stride
    return load(table, offset), load(table, offset + stride), load(table, offset + 2 * stride)


@inline_kernel
def _compute_flat_colours(instance: _Instance, table: np.ndarray, first_triangle: int) -> SimdVector:
    tinted = load(table, first_triangle + 13 * table.shape[1])
    red, green, blue = _apply_lighting(
        instance, _load_triple(table, 9, first_triangle), tinted, _load_triple(table, 14, first_triangle)
    )
    return to_ints(red * 255 + 0.5) | to_ints(green * 255 + 0.5) << 8 | to_ints(blue * 255 + 0.5) << 16


@inline_kernel
def _cover_samples(camera: Camera, lane_index: int, triangle: int, box: TileBox, buffers: FrameBuffers) -> None:
    """Update the keys of the samples in `box` that the triangle in `lane_index` covers, if it is nearer."""
    planes, keys, tiles_per_row = (
        buffers.planes[:, np.uint64(lane_index)],
        buffers.sample_keys,
        buffers.pixels.shape[1] // 2,
    )
    (sample_x, sample_y), (pixel_x, pixel_y) = get_sample_offsets(), _get_tile_pixel_offsets()
    left, right, top, bottom = box
    # Loaded before the loop, since the compiler cannot prove that `keys` does not alias `planes`.
    a0, a_x, a_y, b0, b_x, b_y = planes[0], planes[1], planes[2], planes[3], planes[4], planes[5]
    c0, c_x, c_y, n0, n_x, n_y = planes[6], planes[7], planes[8], planes[9], planes[10], planes[11]
    column, row = left, top
    for _ in range((right - left) * (bottom - top)):
        x = pixel_x + sample_x - camera.width / 2 + 2 * column
        y = pixel_y + sample_y - camera.height / 2 + 2 * row
        a, b = a0 + a_x * x + a_y * y, b0 + b_x * x + b_y * y
        c, inverse_depth = c0 + c_x * x + c_y * y, n0 + n_x * x + n_y * y
        key, offset = (
            reinterpret_bits(inverse_depth) & ~_TRIANGLE_MASK | triangle,
            (row * tiles_per_row + column) * LANES,
        )
        covered = (min(min(a, b), c) >= 0) & (inverse_depth < 1 / NEAR_PLANE)
        store(keys, offset, max(load(keys, offset), where(covered, key, 0)))
        wraps = column + 1 == right
        column, row = left if wraps else column + 1, row + wraps


@inline_kernel
def _resolve_pixels(
    meshes: PackedMeshes,
    lod_index: int,
    atlas: Atlas,
    camera: Camera,
    instance: _Instance,
    box: TileBox,
    buffers: FrameBuffers,
) -> None:
    """Shade the pixels in `box` from their samples' triangles, and clear `buffers.sample_keys`."""
    keys, pixels, width = buffers.sample_keys, buffers.pixels, buffers.pixels.shape[1]
    pixel_x, pixel_y = _get_tile_pixel_offsets()
    for row in range(2 * box[2], 2 * box[3], 2):
        for column in range(2 * box[0], 2 * box[1], 2):
            offset = (row * width // 4 + column // 2) * LANES
            key = load(keys, offset)
            store(keys, offset, to_ints(0))
            is_visible = (
                reinterpret_bits(key) * gather_contiguous(buffers.wall_depth, 4 * column, get_lane_indices() & 7) > 1
            )
            if not pack_mask_bits(is_visible):
                continue
            if len(buffers.inverse_depth):
                nearest = load(buffers.inverse_depth, offset)
                is_visible = is_visible & (reinterpret_bits(key) > nearest)
                store(buffers.inverse_depth, offset, where(is_visible, reinterpret_bits(key), nearest))
            if meshes.is_flat[lod_index // len(CELL_SIZES)]:
                colours = gather(buffers.colours, key & _TRIANGLE_MASK)
            else:
                x, y = pixel_x + (column + 0.5 - camera.width / 2), pixel_y + (row + 0.5 - camera.height / 2)
                colours = _shade_triangles(meshes, lod_index, atlas, camera, instance, key & _TRIANGLE_MASK, x, y)
            upper, lower = pixels[np.uint64(row), np.uint64(column) :], pixels[np.uint64(row + 1), np.uint64(column) :]
            upper_background = where(pixel_x == 0, upper[0], upper[1])
            background = where(pixel_y == 0, upper_background, where(pixel_x == 0, lower[0], lower[1]))
            colours = average_samples(where(is_visible, colours, background))
            for pixel in range(4):
                pixels[np.uint64(row + pixel // 2), np.uint64(column + pixel % 2)] = extract_lane(colours, 4 * pixel)


@inline_kernel
def _shade_triangles(
    meshes: PackedMeshes,
    lod_index: int,
    atlas: Atlas,
    camera: Camera,
    instance: _Instance,
    triangle: SimdVector,
    x: SimdVector,
    y: SimdVector,
) -> SimdVector:
    """Return each triangle's colour at its point nearest to (`x`, `y`), with per-vertex lighting as in OpenGL."""
    shape = load_columns(meshes.shapes, meshes.first_triangle[lod_index] + triangle)
    surface = load_columns(meshes.surfaces, meshes.first_triangle[lod_index] + triangle)
    a = _project_vertex(camera, instance, shape[0], shape[1], shape[2])
    b = _project_vertex(camera, instance, shape[3], shape[4], shape[5])
    c = _project_vertex(camera, instance, shape[6], shape[7], shape[8])
    edge_a, edge_b, edge_c, determinant = _compute_edge_functions(a, b, c)
    red = green = blue = u = v = weight_sum = to_floats(0)
    for corner, edge in enumerate((edge_a, edge_b, edge_c)):
        weight = max(edge[0] + edge[1] * x + edge[2] * y, _MIN_DETERMINANT)
        normal = surface[3 * corner], surface[3 * corner + 1], surface[3 * corner + 2]
        lit_colour = _apply_lighting(instance, (shape[9], shape[10], shape[11]), shape[13], normal)
        red, green, blue = red + weight * lit_colour[0], green + weight * lit_colour[1], blue + weight * lit_colour[2]
        u += weight * surface[9 + 2 * corner]
        v += weight * surface[10 + 2 * corner]
        weight_sum += weight
    scale, texel, texture = 1 / weight_sum, to_ints(0xFFFFFF), meshes.texture[lod_index // len(CELL_SIZES)]
    if texture >= 0:
        # The ratio of the triangle's area in texels to its area in pixels.
        texels_per_pixel = shape[12] * compute_absolute(a[2] * b[2] * c[2]) / max(determinant, _MIN_DETERMINANT)
        texel = sample_texel(
            atlas.texels,
            gather(atlas.levels, texture * MIP_LEVEL_COUNT + compute_mip_level(texels_per_pixel)),
            u * scale,
            v * scale,
        )
    return (
        to_ints(red * scale * (texel & 255) + 0.5)
        | to_ints(green * scale * (texel >> 8 & 255) + 0.5) << 8
        | to_ints(blue * scale * (texel >> 16) + 0.5) << 16
    )
