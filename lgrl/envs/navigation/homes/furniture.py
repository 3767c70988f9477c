"""The triangles of each kind of object. They stand on the origin, with their front towards +z."""

from functools import lru_cache

import numpy as np
from PIL import ImageColor
from scipy.spatial.transform import Rotation

from lgrl.envs.navigation.homes.catalogue import Kind, Part
from lgrl.envs.navigation.mesh_loading import Mesh, centre_on_floor, create_flat_mesh, load_mesh
from lgrl.envs.navigation.scene import Appearance
from lgrl.envs.navigation.shapes import create_cube, revolve_profile
from lgrl.errors import UserError

_SIDE_COUNT, _MIN_SIDE_COUNT, _THIN_DIAMETER = (
    8,
    5,
    0.1,
)  # a cylinder that is thinner than this, in metres, has the minimum
_STAND_HEIGHT, _STAND_RIM, _STAND_COLOUR = 0.6, 0.06, (0.5, 0.48, 0.45)
_ARC = np.linspace(0, np.pi, 5)
_RING = [(0.5, 0), (0.5, 1), (0.4, 1), (0.4, 0), (0.5, 0)]
_AXES = {
    "rod": [1, 2, 0],
    "disc": [2, 0, 1],
    "ring": [2, 0, 1],
}  # these permute the axis of revolution from y to x or z


def parse_colour(colour: str) -> tuple[float, ...]:
    return tuple(value / 255 for value in ImageColor.getrgb(colour)[:3])


def _create_unit_primitive(part: Part) -> np.ndarray:
    """Return the triangles of the part's shape, scaled to the cube from -0.5 to 0.5."""
    side_count = _MIN_SIDE_COUNT if sorted(part.size)[1] < _THIN_DIAMETER else _SIDE_COUNT
    if part.shape == "box":
        corners = create_cube(part.top)
    elif part.shape == "ball":
        corners = revolve_profile(side_count, list(zip(np.sin(_ARC).round(6) / 2, (1 - np.cos(_ARC)) / 2, strict=True)))
    elif part.shape == "ring":
        corners = revolve_profile(_SIDE_COUNT + 2, _RING)
    else:
        corners = revolve_profile(side_count, [(0, 0), (0.5, 0), (part.top / 2, 1), (0, 1)])
    return (corners - [0, 0.5, 0])[..., _AXES.get(part.shape, [0, 1, 2])]


def _triangulate_part(part: Part) -> np.ndarray:
    corners = (
        _create_unit_primitive(part) * part.size @ Rotation.from_euler("xyz", part.turn, degrees=True).as_matrix().T
    )
    corners += np.add(part.at, [0, part.size[1] / 2, 0])
    for axis in part.mirror or "":
        corners = np.concatenate([corners, corners[:, ::-1] * np.where(np.array(list("xyz")) == axis, -1, 1)])
    return corners


def _merge_meshes(meshes: list[Mesh]) -> Mesh:
    corners, colours, tinted = (
        np.concatenate([getattr(mesh, key) for mesh in meshes]) for key in ("corners", "colours", "tinted")
    )
    return create_flat_mesh(corners, colours, tinted)


@lru_cache(maxsize=512)
def _build_parts_mesh(parts: tuple[Part, ...]) -> Mesh:
    """Cached, as this is most of the time that creating a task takes."""
    return _merge_meshes(
        [
            create_flat_mesh(_triangulate_part(part), parse_colour(part.colour or "white"), not part.colour)
            for part in parts
        ]
    )


def build_furniture_mesh(name: str, kind: Kind) -> Mesh:
    if kind.mesh:
        mesh = load_mesh(Appearance.model_construct(mesh=kind.mesh, height=kind.height, up=kind.up))
        if mesh.texture:
            raise UserError(f"objects.{name}.mesh: MiniWorld's textured meshes cannot furnish homes. Give a file.")
        mesh = create_flat_mesh(mesh.corners, mesh.colours)
    else:
        mesh = _build_parts_mesh(kind.parts)
    stand_height = _STAND_HEIGHT * (kind.on_stand and not kind.portable)
    mesh = mesh._replace(corners=centre_on_floor(mesh.corners) * kind.scale + np.array([0, stand_height, 0]))
    if stand_height:
        width, _, depth = np.ptp(mesh.corners, axis=(0, 1)) + 2 * _STAND_RIM
        mesh = _merge_meshes([mesh, create_flat_mesh(create_cube() * [width, stand_height, depth], _STAND_COLOUR)])
    # Faces on the floor can never be seen.
    is_visible = (mesh.corners[..., 1].max(axis=1) > 1e-6) | (mesh.normals[:, 0, 1] > 0)
    return create_flat_mesh(mesh.corners[is_visible], mesh.colours[is_visible], mesh.tinted[is_visible])
