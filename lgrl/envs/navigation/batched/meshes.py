"""Packs meshes into the renderer's arrays, with coarser levels of detail for objects that cover few pixels."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lgrl.envs.navigation.batched.simd import LANES
from lgrl.envs.navigation.batched.textures import TEXELS_PER_METRE, Atlas
from lgrl.envs.navigation.mesh_loading import Mesh
from lgrl.envs.navigation.simplify import cluster_vertices, find_nondegenerate_triangles

# Level of detail (LOD) n clusters vertices in cells of CELL_SIZES[n] metres. LOD 0 is the original mesh.
CELL_SIZES = np.array([0, 0.035, 0.05, 0.07, 0.1, 0.14, 0.2, 0.28])
_MIN_SIMPLIFIED_TRIANGLES = 150  # in a smaller mesh, clustering saves little and loses thin parts


class PackedMeshes(NamedTuple):
    """All levels of detail of all meshes, concatenated."""

    shapes: np.ndarray  # [triangle, 16]: the corners, the colour, twice the area in texels, and 1 if it is tinted
    surfaces: np.ndarray  # [triangle, 16]: the corners' normals, then their uvs
    corners: np.ndarray  # [column, triangle]: `shapes` and the first normal, transposed for vector loads
    first_triangle: np.ndarray  # [mesh_id * len(CELL_SIZES) + LOD], followed by the total count
    radius: np.ndarray  # [mesh_id]
    texture: np.ndarray  # [mesh_id]: an index into the atlas, or -1
    is_flat: np.ndarray  # [mesh_id]: whether each triangle has a uniform colour


def pack_meshes(meshes: Sequence[Mesh], textures: Sequence[Path], atlas: Atlas) -> PackedMeshes:
    texture_ids = [textures.index(mesh.texture) if mesh.texture else -1 for mesh in meshes]
    shapes, surfaces = [], []
    for mesh, texture_id in zip(meshes, texture_ids, strict=True):
        texel_areas = (
            abs(np.linalg.det(mesh.uvs[:, 1:] - mesh.uvs[:, :1]))
            * TEXELS_PER_METRE**2
            / atlas.repeats[texture_id].prod()
        )
        for cell_size in CELL_SIZES:
            vertices, triangles = cluster_vertices(
                mesh.corners, cell_size if cell_size and len(texel_areas) > _MIN_SIMPLIFIED_TRIANGLES else 1e-4
            )
            triangle_indices = find_nondegenerate_triangles(triangles)
            shapes.append(
                _pack_rows(
                    vertices[triangles[triangle_indices]],
                    mesh.colours[triangle_indices],
                    texel_areas[triangle_indices],
                    mesh.tinted[triangle_indices],
                )
            )
            surfaces.append(_pack_rows(mesh.normals[triangle_indices], mesh.uvs[triangle_indices]))
    return PackedMeshes(
        shapes=np.concatenate(shapes),
        surfaces=np.concatenate(surfaces),
        corners=np.hstack([np.concatenate(shapes)[:, :14], np.concatenate(surfaces)[:, :3]]).T.copy(),
        first_triangle=np.cumsum([0, *map(len, shapes)]),
        radius=np.array([np.hypot(mesh.corners[..., 0], mesh.corners[..., 2]).max() for mesh in meshes]),
        texture=np.array(texture_ids),
        is_flat=np.array([not mesh.texture and (mesh.normals == mesh.normals[:, :1]).all() for mesh in meshes]),
    )


def _pack_rows(*parts: np.ndarray) -> np.ndarray:
    """Return `parts` as columns, zero-padded to multiples of LANES. Padding triangles have no area to render."""
    table = np.column_stack([part.reshape(len(part), math.prod(part.shape[1:])) for part in parts])
    return np.pad(table, ((0, -len(table) % LANES), (0, LANES - table.shape[1]))).astype(np.float32)
