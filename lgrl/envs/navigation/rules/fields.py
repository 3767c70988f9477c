"""Computes a subgoal's walking distance field, in worlds whose floor plan changes each episode."""

import math
from typing import NamedTuple

import numpy as np

from lgrl.envs.navigation.compiling import rule
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.rules.arrival import is_in_view_range, is_target_room
from lgrl.envs.navigation.rules.geometry import compute_box_distance
from lgrl.envs.navigation.rules.params import EnvParams
from lgrl.envs.navigation.rules.progress import FIELD_SPACING
from lgrl.envs.navigation.rules.subgoals import has_object, has_room
from lgrl.envs.navigation.state import EnvState

UNREACHABLE = 1e5  # a distance that is at least this large means that there is no path
_SOURCE_MARGIN = 0.12  # by which source points are inside the arrival region, as the agent stands between points
# With the knight's moves, a grid path is at most 3% longer than the true one.
_MOVES = np.array([(i, j) for i in range(-2, 3) for j in range(-2, 3) if math.gcd(i, j) == 1])
_MOVE_LENGTHS = (FIELD_SPACING * np.hypot(*_MOVES.T)).astype(np.float32)


class FieldBuffers(NamedTuple):
    """The working memory of `fill_field`. A simulator's environments share it."""

    is_free: np.ndarray  # [x, z], with two points of padding on each side, so that no move leaves the array
    is_queued: np.ndarray  # [x, z]. All False between calls
    queue: np.ndarray  # [index, (i, j)], a ring buffer


def create_field_buffers(x_count: int, z_count: int) -> FieldBuffers:
    return FieldBuffers(
        is_free=np.zeros((x_count + 4, z_count + 4), bool),
        is_queued=np.zeros((x_count, z_count), bool),
        queue=np.zeros((x_count * z_count + 1, 2), np.int32),
    )


@rule
def _get_index_range(low: float, high: float, count: int) -> tuple[int, int]:
    """Return the range of grid indices whose coordinates are from `low` to `high`."""
    return max(math.ceil(low / FIELD_SPACING), 0), min(math.floor(high / FIELD_SPACING) + 1, count)


@rule
def _mark_free_points(cells: np.ndarray, boxes: np.ndarray, clearance: float, free: np.ndarray) -> None:
    x_count, z_count = free.shape[0] - 4, free.shape[1] - 4
    for i in range(x_count):
        for j in range(z_count):
            free[i + 2, j + 2] = False
    for cell in range(len(cells)):
        for i in range(*_get_index_range(cells[cell, 0], cells[cell, 1], x_count)):
            for j in range(*_get_index_range(cells[cell, 2], cells[cell, 3], z_count)):
                free[i + 2, j + 2] = True
    for box in range(len(boxes)):
        for i in range(*_get_index_range(boxes[box, 0] - clearance, boxes[box, 2] + clearance, x_count)):
            for j in range(*_get_index_range(boxes[box, 1] - clearance, boxes[box, 3] + clearance, z_count)):
                free[i + 2, j + 2] &= (
                    compute_box_distance(boxes, box, i * FIELD_SPACING, j * FIELD_SPACING) >= clearance
                )


@rule
def fill_field(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    buffers: FieldBuffers,
    env: int,
    subgoal: np.ndarray,
    field: np.ndarray,
) -> None:
    """Bellman-Ford with a queue, which on a grid visits few points twice."""
    cells, (x_count, z_count) = plans.bounds[env], field.shape
    (free, is_queued, queue), head, tail = buffers, 0, 0
    _mark_free_points(cells, plans.obstacles[env], params.physics.radius + 0.02, free)
    for i in range(x_count):
        for j in range(z_count):
            field[i, j] = np.inf
    for room in range(state.room_counts[env]):
        if not is_target_room(state, env, subgoal, room):
            continue
        inset = (params.room_inset + _SOURCE_MARGIN) * has_room(subgoal, room)
        for i in range(*_get_index_range(cells[room, 0] + inset, cells[room, 1] - inset, x_count)):
            for j in range(*_get_index_range(cells[room, 2] + inset, cells[room, 3] - inset, z_count)):
                is_source, x, z = has_room(subgoal, room), i * FIELD_SPACING, j * FIELD_SPACING
                for slot in range(state.mesh_ids.shape[1] if free[i + 2, j + 2] else 0):
                    if state.object_rooms[env, slot] == room and has_object(subgoal, slot):
                        is_source |= is_in_view_range(params, state, plans, env, slot, x, z, _SOURCE_MARGIN)
                if is_source and free[i + 2, j + 2]:
                    field[i, j], queue[tail, 0], queue[tail, 1], is_queued[i, j], tail = 0, i, j, True, tail + 1
    while head != tail:
        i, j, head = queue[head, 0], queue[head, 1], (head + 1) % len(queue)
        is_queued[i, j] = False
        for move in range(len(_MOVES)):
            to_i, to_j, distance = i + _MOVES[move, 0], j + _MOVES[move, 1], field[i, j] + _MOVE_LENGTHS[move]
            is_open = free[to_i + 2, to_j + 2] and free[(i + to_i) // 2 + 2, (j + to_j) // 2 + 2]
            if is_open and distance < field[to_i, to_j] - 1e-4:
                field[to_i, to_j] = distance
                if not is_queued[to_i, to_j]:
                    queue[tail, 0], queue[tail, 1], is_queued[to_i, to_j] = to_i, to_j, True
                    tail = (tail + 1) % len(queue)


@rule
def read_field(field: np.ndarray, x: float, z: float) -> float:
    """Return the distance via the best of the 16 nearest grid points. A wall's far side is outside that window."""
    distance = UNREACHABLE
    for i in range(*_get_index_range(x - 2 * FIELD_SPACING, x + 2 * FIELD_SPACING, field.shape[0])):
        for j in range(*_get_index_range(z - 2 * FIELD_SPACING, z + 2 * FIELD_SPACING, field.shape[1])):
            offset = math.sqrt((x - i * FIELD_SPACING) ** 2 + (z - j * FIELD_SPACING) ** 2)
            distance = min(distance, field[i, j] + offset)
    return distance
