"""Packs meshes for ray casting, each with a bounding volume hierarchy that is traversed without a stack."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lgrl.envs.navigation.batched.textures import TEXELS_PER_METRE, Atlas
from lgrl.envs.navigation.mesh_loading import Mesh
from lgrl.envs.navigation.simplify import compute_normals

NEXT_NODE, FIRST_TRIANGLE, END_TRIANGLE = range(3)  # the columns of `MeshTrees.links`
COLOUR, IS_TINTED, TEXEL_DENSITY, NORMALS, UVS = 0, 3, 4, 5, 14  # the columns of `MeshTrees.materials`
_MAX_LEAF_TRIANGLES = 6
_BOX_MARGIN = 1e-4  # metres, so that rounding cannot make a ray miss the box of a flat node


class MeshTrees(NamedTuple):
    """The nodes are in depth-first order, so a ray that hits a node's box continues with the following node."""

    roots: Any  # [mesh_id]
    textures: Any  # [mesh_id]: an index into the atlas, or -1
    boxes: Any  # [node, (low x, y, z, high x, y, z)]
    links: Any  # [node, (the node after its subtree, and its own range of triangles, which is empty unless a leaf)]
    planes: Any  # [triangle, 12]: the affine map from a point to its distance from the plane, and two barycentrics
    materials: Any  # [triangle, 20]


def pack_mesh_trees(meshes: Sequence[Mesh], texture_ids: np.ndarray, atlas: Atlas) -> MeshTrees:
    roots, boxes, links, planes, materials = [], list[np.ndarray](), list[list[int]](), [], []
    triangle_count = 0
    for mesh, texture_id in zip(meshes, texture_ids, strict=True):
        normals = compute_normals(mesh.corners)
        double_areas = np.linalg.norm(normals, axis=1)
        roots.append(len(boxes))
        extents = np.hstack([mesh.corners.min(axis=1) - _BOX_MARGIN, mesh.corners.max(axis=1) + _BOX_MARGIN])
        order = _append_subtree(extents, np.flatnonzero(double_areas > 1e-12), triangle_count, boxes, links)
        triangle_count += len(order)

        corners, uvs, double_areas = mesh.corners[order], mesh.uvs[order], double_areas[order]
        basis = normals[order] / double_areas[:, None], corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
        inverse = np.linalg.inv(np.stack(basis, axis=-1))
        planes.append(np.concatenate([inverse, -inverse @ corners[:, 0, :, None]], axis=-1).reshape(-1, 12))
        texel_count = TEXELS_PER_METRE**2 / atlas.repeats[texture_id].prod()
        density = texel_count * abs(np.linalg.det(uvs[:, 1:] - uvs[:, :1])) / double_areas
        vertex_columns = mesh.normals[order].reshape(-1, 9), uvs.reshape(-1, 6)
        materials.append(np.column_stack([mesh.colours[order], mesh.tinted[order], density, *vertex_columns]))
    return MeshTrees(
        roots=np.array(roots, np.int32),
        textures=texture_ids.astype(np.int32),
        boxes=np.array(boxes, np.float32),
        links=np.array(links, np.int32),
        planes=np.concatenate(planes, dtype=np.float32),
        materials=np.concatenate(materials, dtype=np.float32),
    )


def _append_subtree(
    extents: np.ndarray, triangles: np.ndarray, first_triangle: int, boxes: list[np.ndarray], links: list[list[int]]
) -> np.ndarray:
    """Append the nodes over `triangles`, whose boxes are `extents[triangles]`. Return those in their leaves' order."""
    own_extents, link = extents[triangles], [0, first_triangle, first_triangle]
    boxes.append(np.concatenate([own_extents[:, :3].min(axis=0), own_extents[:, 3:].max(axis=0)]))
    links.append(link)
    if len(triangles) <= _MAX_LEAF_TRIANGLES:
        link[END_TRIANGLE] += len(triangles)
    else:
        centres = own_extents[:, :3] + own_extents[:, 3:]
        order = centres[:, np.ptp(centres, axis=0).argmax()].argsort(kind="stable")
        split = _find_split(own_extents[order])
        left = _append_subtree(extents, triangles[order[:split]], first_triangle, boxes, links)
        right = _append_subtree(extents, triangles[order[split:]], first_triangle + split, boxes, links)
        triangles = np.concatenate([left, right])
    link[NEXT_NODE] = len(boxes)
    return triangles


def _find_split(extents: np.ndarray) -> int:
    """The surface area heuristic. Each side keeps an eighth of `extents`, which bounds the depth of the tree."""

    def compute_prefix_costs(rows: np.ndarray) -> np.ndarray:
        sides = np.maximum.accumulate(rows[:, 3:]) - np.minimum.accumulate(rows[:, :3])
        return (sides * sides[:, [1, 2, 0]]).sum(axis=1) * np.arange(1, len(rows) + 1)

    costs, margin = compute_prefix_costs(extents)[:-1] + compute_prefix_costs(extents[::-1])[-2::-1], len(extents) // 8
    return 1 + margin + int(costs[margin : len(costs) - margin].argmin())
