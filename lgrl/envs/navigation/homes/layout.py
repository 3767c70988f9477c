"""Samples a floor plan: a rectangle is split into rooms, and doors join them."""

import math

import numpy as np

from lgrl.envs.navigation.compiling import compiled_helper
from lgrl.envs.navigation.floorplan import EAST, SOUTH, WEST, FloorPlans
from lgrl.envs.navigation.homes.params import MAX_ASPECT_RATIO, HomeParams
from lgrl.envs.navigation.sampling import sample_integer, sample_permutation, sample_uniform
from lgrl.envs.navigation.state import INACTIVE_POSITION

_HALF_WALL, _DOOR_WIDTH, _JAMB_WIDTH = 0.1, 1.4, 0.15
_MIN_ROOM_WIDTH = 0.68  # of `room_size`
_EXTRA_DOOR_PROBABILITY = 0.4  # of a door between rooms that are already connected
_ROOM_TEXTURE_PROBABILITY = 0.75  # that a texture is from the room's own kind, and not from a random kind


@compiled_helper
def _split_rooms(home_params: HomeParams, rng: np.ndarray, count: int, rooms: np.ndarray) -> bool:
    """Fill `rooms` by splitting rectangles across their longer sides. Return False if a room is too narrow."""
    side, stretch = home_params.room_size * math.sqrt(count), math.sqrt(sample_uniform(rng, 1.0, MAX_ASPECT_RATIO))
    rooms[0, 0], rooms[0, 1], rooms[0, 2], rooms[0, 3] = 0.0, side * stretch, 0.0, side / stretch
    leaf_counts, index = np.zeros(count, np.int64), 0
    leaf_counts[0] = count
    for new_room in range(1, count):
        while leaf_counts[index] == 1:
            index += 1
        axis = 0 if rooms[index, 1] - rooms[index, 0] >= rooms[index, 3] - rooms[index, 2] else 2
        first = (leaf_counts[index] + sample_integer(rng, 2)) // 2
        fraction = first / leaf_counts[index] + sample_uniform(rng, -0.07, 0.07)
        for edge in range(4):
            rooms[new_room, edge] = rooms[index, edge]
        rooms[new_room, axis] = rooms[index, axis] + fraction * (rooms[index, axis + 1] - rooms[index, axis])
        rooms[index, axis + 1] = rooms[new_room, axis]
        leaf_counts[index], leaf_counts[new_room] = first, leaf_counts[index] - first
    for room in range(count):
        for axis in (0, 2):
            if rooms[room, axis + 1] - rooms[room, axis] < _MIN_ROOM_WIDTH * home_params.room_size:
                return False
            rooms[room, axis] += _HALF_WALL
            rooms[room, axis + 1] -= _HALF_WALL
    return True


@compiled_helper
def _sample_doors(rng: np.ndarray, count: int, cells: np.ndarray, door_edges: np.ndarray) -> int:
    """Append doorways to `cells`: a random spanning tree and some more. Return their count, or -1 if no tree exists.

    `door_edges` gets each one's two rooms, in the order of the axis that it leads along, and that axis's first bound.
    """
    group, group_count, doors = np.arange(count), count, 0
    for pair in sample_permutation(rng, count * count * 2):
        before, after, axis = pair // 2 // count, pair // 2 % count, 2 * (pair % 2)
        along = 2 - axis
        low = max(cells[before, along], cells[after, along]) + _JAMB_WIDTH
        high = min(cells[before, along + 1], cells[after, along + 1]) - _JAMB_WIDTH - _DOOR_WIDTH
        if abs(cells[after, axis] - cells[before, axis + 1] - 2 * _HALF_WALL) > 1e-6 or high < low:
            continue
        first_group, second_group = group[before], group[after]
        if first_group != second_group:
            group_count -= 1
            for room in range(count):
                if group[room] == second_group:
                    group[room] = first_group
        elif sample_uniform(rng, 0.0, 1.0) > _EXTRA_DOOR_PROBABILITY or doors + group_count > len(door_edges):
            continue
        door = cells[count + doors]
        door[axis], door[axis + 1], door[along] = (
            cells[before, axis + 1],
            cells[after, axis],
            sample_uniform(rng, low, high),
        )
        door[along + 1] = door[along] + _DOOR_WIDTH
        door_edges[doors, 0], door_edges[doors, 1], door_edges[doors, 2] = before, after, axis
        doors += 1
    return doors if group_count == 1 else -1


@compiled_helper
def _build_walls(plans: FloorPlans, env: int, count: int, door_edges: np.ndarray) -> None:
    """Fill in each cell's openings, and the walls between them."""
    cells, openings, first, walls = (
        plans.bounds[env],
        plans.openings[env],
        plans.first_opening[env],
        plans.obstacles[env],
    )
    opening, wall = 0, plans.footprint_count
    for cell in range(len(cells)):
        for side in range(4 if cell < count + len(door_edges) else 0):
            axis, is_high = 0 if side in (EAST, WEST) else 2, side in (EAST, SOUTH)
            along, fixed = 2 - axis, cells[cell, axis + is_high]
            start, end = cells[cell, along], cells[cell, along + 1]
            while start < end:
                low, high, neighbour = end, end, -1  # the next opening
                for door in range(len(door_edges)):
                    doorway = count + door
                    is_on_side = door_edges[door, 2] == axis and cell in (doorway, door_edges[door, 1 - is_high])
                    if is_on_side and start <= cells[doorway, along] < low:
                        low, high = cells[doorway, along], cells[doorway, along + 1]
                        neighbour = door_edges[door, int(is_high)] if cell == doorway else doorway
                if start < low:
                    walls[wall, axis // 2], walls[wall, axis // 2 + 2] = fixed, fixed
                    walls[wall, along // 2], walls[wall, along // 2 + 2] = start, low
                    wall += 1
                if neighbour >= 0:
                    openings[opening, 0], openings[opening, 1] = side, low
                    openings[opening, 2], openings[opening, 3] = high, neighbour
                    opening += 1
                start = high
        first[cell + 1] = opening


@compiled_helper
def sample_floor_plan(home_params: HomeParams, rng: np.ndarray, plans: FloorPlans, env: int, kinds: np.ndarray) -> None:
    """Generate rooms of `kinds` with their doors and textures, and clear the footprints."""
    cells, count = plans.bounds[env], len(kinds)
    door_edges, doors = np.empty((len(cells) - home_params.max_rooms, 3), np.int64), -1
    while doors < 0:
        cells[:] = INACTIVE_POSITION
        doors = _sample_doors(rng, count, cells, door_edges) if _split_rooms(home_params, rng, count, cells) else -1
    plans.cell_counts[env], plans.obstacles[env] = count + doors, INACTIVE_POSITION
    _build_walls(plans, env, count, door_edges[:doors])
    for surface in range(3):
        for room in range(count):
            kind = (
                kinds[room]
                if sample_uniform(rng, 0.0, 1.0) < _ROOM_TEXTURE_PROBABILITY
                else sample_integer(rng, len(home_params.textures))
            )
            choice = sample_integer(rng, home_params.texture_counts[kind, surface])
            plans.textures[env, room, surface] = home_params.textures[kind, surface, choice]
        for door in range(doors):
            plans.textures[env, count + door, surface] = plans.textures[env, door_edges[door, 0], surface]
