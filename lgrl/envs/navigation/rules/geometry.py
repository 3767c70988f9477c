"""Predicates on points, rooms (x0, x1, z0, z1) and boxes (x0, z0, x1, z1)."""

import math

import numpy as np

from lgrl.envs.navigation.compiling import rule
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.state import EnvState
from lgrl.envs.simulator import NO_INDEX

DOORWAY_INSET = -0.11  # with which `find_room` assigns a point in a doorway to the nearer room


@rule
def get_plan_index(plans: FloorPlans, env: int) -> int:
    return env if plans.bounds.shape[0] > 1 else 0


@rule
def find_room(state: EnvState, plans: FloorPlans, env: int, x: float, z: float, inset: float) -> int:
    """Return the first room whose walls are at least `inset` from the point, or NO_INDEX."""
    cells = plans.bounds[get_plan_index(plans, env)]
    for room in range(state.room_counts[env]):
        if min(x - cells[room, 0], cells[room, 1] - x, z - cells[room, 2], cells[room, 3] - z) >= inset:
            return room
    return NO_INDEX


@rule
def compute_box_distance(boxes: np.ndarray, box: int, x: float, z: float) -> float:
    dx, dz = max(boxes[box, 0] - x, x - boxes[box, 2], 0.0), max(boxes[box, 1] - z, z - boxes[box, 3], 0.0)
    return math.sqrt(dx * dx + dz * dz)


@rule
def intersects_box(boxes: np.ndarray, box: int, x: float, z: float, dx: float, dz: float) -> bool:
    """Return True if the segment from (x, z) to (x + dx, z + dz) touches the box."""
    dx, dz = dx or 1e-12, dz or 1e-12
    west, east = (boxes[box, 0] - x) / dx, (boxes[box, 2] - x) / dx
    north, south = (boxes[box, 1] - z) / dz, (boxes[box, 3] - z) / dz
    return max(min(west, east), min(north, south), 0.0) <= min(max(west, east), max(north, south), 1.0)


@rule
def compute_bearing_cosine(x: float, z: float, heading: float, to_x: float, to_z: float) -> float:
    """Return the cosine of the angle between `heading` and the direction to (to_x, to_z)."""
    dx, dz = to_x - x, to_z - z
    return (dx * math.cos(heading) - dz * math.sin(heading)) / (math.hypot(dx, dz) + 1e-9)
