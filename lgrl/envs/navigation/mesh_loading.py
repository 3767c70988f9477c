"""Loads the triangles of an `Appearance` from a MiniWorld mesh, a user's asset or a built-in shape."""

import io
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lgrl.envs import user_assets
from lgrl.envs.navigation import shapes, simplify
from lgrl.envs.navigation.assets import BOX_COLOURS, BOX_PREFIX, MESH_DIRECTORY
from lgrl.envs.navigation.scene import Appearance

_WHITE = 1.0, 1.0, 1.0
_MIN_HEIGHT_RATIO = 0.05  # of height to longest side. A flatter mesh would be scaled to fill the scene


class Mesh(NamedTuple):
    """A triangle list. `corners`, `normals` and `uvs` are [triangle, corner, ...]."""

    corners: np.ndarray
    normals: np.ndarray
    uvs: np.ndarray
    colours: np.ndarray  # [triangle, rgb]
    tinted: np.ndarray  # [triangle]: whether an instance's own tint multiplies its colour
    texture: Path | None = None
    source: Appearance | None = None  # set if MiniWorld can load this mesh natively


def create_flat_mesh(
    corners: np.ndarray, colours: np.ndarray | tuple[float, ...], tinted: np.ndarray | bool = False
) -> Mesh:
    """Return a flat-shaded mesh without degenerate triangles. `corners` are anticlockwise from outside."""
    normals = simplify.compute_normals(corners)
    has_area = (lengths := np.linalg.norm(normals, axis=1)) > 1e-9
    return Mesh(
        corners=corners[has_area],
        normals=(normals[has_area] / lengths[has_area, None])[:, None].repeat(3, axis=1),
        uvs=np.zeros((has_area.sum(), 3, 2)),
        colours=np.broadcast_to(colours, (len(corners), 3))[has_area],
        tinted=np.broadcast_to(tinted, len(corners))[has_area],
    )


def centre_on_floor(corners: np.ndarray) -> np.ndarray:
    """Return `corners` translated to a minimum y of 0, with their bounding box centred in x and z."""
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    return corners - [(low[0] + high[0]) / 2, low[1], (low[2] + high[2]) / 2]


@cache
def load_mesh(appearance: Appearance) -> Mesh:
    if appearance.mesh is None:
        assert appearance.shape and appearance.colour
        return create_flat_mesh(
            shapes.create_shape_triangles(appearance.shape, appearance.height), shapes.COLOURS[appearance.colour]
        )
    if user_assets.is_name(appearance.mesh):
        triangles = np.load(io.BytesIO(user_assets.get_content(appearance.mesh)), allow_pickle=False).astype(float)
        corners = triangles[:, :3, [0, 2, 1]] * [1, 1, -1] if appearance.up == "z" else triangles[:, :3]
        corners = centre_on_floor(corners)
        # Make the mesh double-sided, as files may have open surfaces and inconsistent winding.
        corners = (
            np.concatenate([corners, corners[:, ::-1]])
            * appearance.height
            / max(corners[..., 1].max(), _MIN_HEIGHT_RATIO)
        )
        return create_flat_mesh(corners, np.tile(triangles[:, 3], (2, 1)))
    if appearance.mesh.startswith(BOX_PREFIX):
        corners = shapes.create_cube() * appearance.height
        return create_flat_mesh(corners, BOX_COLOURS[appearance.mesh.removeprefix(BOX_PREFIX)])._replace(
            source=appearance
        )
    mesh = _read_miniworld_mesh(MESH_DIRECTORY / f"{appearance.mesh}.obj")
    # MiniWorld centres on the minimum of the three corners' maxima, and does not renormalise scaled normals.
    low, high = mesh.corners.min(axis=(0, 1)), mesh.corners.max(axis=0).min(axis=0)
    corners = mesh.corners - [(low[0] + high[0]) / 2, low[1], (low[2] + high[2]) / 2]
    scale = appearance.height / corners[..., 1].max()
    return mesh._replace(corners=corners * scale, normals=mesh.normals / scale, source=appearance)


def _read_miniworld_mesh(path: Path) -> Mesh:
    """Read `path` as MiniWorld does: the MTL and PNG files with its stem override its own references."""
    from trimesh.exchange.obj import load_obj

    library, texture = path.with_suffix(".mtl"), path.with_suffix(".png")
    materials = {"library": library.read_bytes() if library.exists() else b""}
    parts = []
    for surface in load_obj(io.BytesIO(b"mtllib library\n" + path.read_bytes()), materials)["geometry"].values():
        faces, visual = surface["faces"], surface["visual"]
        colour, uvs = (visual.material.kwargs.get("kd", _WHITE), visual.uv) if visual else (_WHITE, None)
        uvs = np.zeros((len(faces), 3, 2)) if uvs is None else uvs[faces]
        parts.append(
            (surface["vertices"][faces], surface["vertex_normals"][faces], uvs, np.tile(colour, (len(faces), 1)))
        )
    corners, normals, uvs, colours = map(np.concatenate, zip(*parts, strict=True))
    return Mesh(corners, normals, uvs, colours, np.zeros(len(corners), bool), texture if texture.exists() else None)
