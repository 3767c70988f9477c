"""A scene's geometry: rectangular cells (rooms, then doorways), the openings between them, and walls."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lgrl.envs.navigation.scene import Door, Room, Scene
from lgrl.errors import UserError

EAST, NORTH, WEST, SOUTH = range(4)  # MiniWorld's order of a room's edges


class Opening(NamedTuple):
    side: int
    low: float
    high: float
    neighbour: int


@dataclass
class Cell:
    room: Room
    openings: list[Opening] = field(default_factory=list)


class FloorPlans(NamedTuple):
    """One plan for all environments, or one for each. Padding entries have coordinates far outside the plan."""

    cell_counts: np.ndarray  # [plan]
    bounds: np.ndarray  # [plan, cell, (x0, x1, z0, z1)]
    textures: np.ndarray  # [plan, cell, (wall, floor, ceiling)], into `RenderAssets.textures`
    first_opening: np.ndarray  # [plan, cell + 1]
    openings: np.ndarray  # [plan, opening, (side, low, high, neighbour)]
    obstacles: np.ndarray  # [plan, obstacle, (x0, z0, x1, z1)]: the objects' footprints, if any, and then the walls
    footprint_count: int


def build_floor_plan(scene: Scene, textures: Sequence[str]) -> FloorPlans:
    cells = list_cells(scene)
    return FloorPlans(
        cell_counts=np.array([len(cells)]),
        bounds=np.array([[(*cell.room.x, *cell.room.z) for cell in cells]], float),
        textures=np.array([[list(map(textures.index, cell.room.textures)) for cell in cells]]),
        first_opening=np.cumsum([0, *(len(cell.openings) for cell in cells)])[None],
        openings=np.array([opening for cell in cells for opening in cell.openings], float).reshape(1, -1, 4),
        obstacles=list_walls(scene)[None],
        footprint_count=0,
    )


def list_cells(scene: Scene) -> list[Cell]:
    cells = [Cell(room) for room in scene.rooms.values()]
    names = list(scene.rooms)
    for door in scene.doors:
        doorway, side = _create_doorway_cell(scene, door)
        opposite_side = (side + 2) % 4
        first, second = (names.index(name) for name in door.rooms)
        cells[first].openings.append(Opening(side, *door.span, len(cells)))
        cells[second].openings.append(Opening(opposite_side, *door.span, len(cells)))
        cells.append(Cell(doorway, [Opening(opposite_side, *door.span, first), Opening(side, *door.span, second)]))
    return cells


def _create_doorway_cell(scene: Scene, door: Door) -> tuple[Room, int]:
    """Return the cell between the door's rooms, with the first room's textures, and its side of that room."""
    first, second = (scene.rooms[name] for name in door.rooms)
    for side, normal_axis, wall_axis, gap in (
        (EAST, "x", "z", (first.x[1], second.x[0])),
        (WEST, "x", "z", (second.x[1], first.x[0])),
        (SOUTH, "z", "x", (first.z[1], second.z[0])),
        (NORTH, "z", "x", (second.z[1], first.z[0])),
    ):
        spans = (getattr(room, wall_axis) for room in (first, second))
        if gap[0] < gap[1] and all(low <= door.span[0] < door.span[1] <= high for low, high in spans):
            return first.model_copy(update={normal_axis: gap, wall_axis: door.span}), side
    raise UserError(
        f"the door between {' and '.join(door.rooms)} is not on two facing walls: both must cover its span, "
        f"{door.span[0]:g} to {door.span[1]:g}."
    )


def list_walls(scene: Scene) -> np.ndarray:
    """Return all wall segments as (x0, z0, x1, z1), with x0 <= x1 and z0 <= z1."""
    segments = []
    for cell in list_cells(scene):
        x, z = cell.room.x, cell.room.z
        for side, coordinate, span in ((EAST, x[1], z), (NORTH, z[0], x), (WEST, x[0], z), (SOUTH, z[1], x)):
            gaps = sorted((opening.low, opening.high) for opening in cell.openings if opening.side == side)
            ends = [span[0], *(end for gap in gaps for end in gap), span[1]]
            for low, high in zip(ends[::2], ends[1::2], strict=True):
                if low < high:
                    is_along_z = side in (EAST, WEST)
                    segments.append(
                        (coordinate, low, coordinate, high) if is_along_z else (low, coordinate, high, coordinate)
                    )
    return np.array(segments, dtype=np.float64)


def get_bounds(scene: Scene) -> tuple[float, float, float, float]:
    """Return the bounding box (x0, x1, z0, z1) of all rooms."""
    xs = [x for room in scene.rooms.values() for x in room.x]
    zs = [z for room in scene.rooms.values() for z in room.z]
    return min(xs), max(xs), min(zs), max(zs)
