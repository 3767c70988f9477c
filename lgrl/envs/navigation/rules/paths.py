"""The length of the shortest path to a subgoal, and its end point, from which the next subgoal is measured."""

import math

import numpy as np

from lgrl.envs.navigation.compiling import compiled
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.rules.distances import compute_distance, get_arrival_distance
from lgrl.envs.navigation.rules.params import EnvParams
from lgrl.envs.navigation.state import EnvState

_DESCENT_STEP, _DIRECTION_COUNT = 0.1, 16


@compiled
def trace_path(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    env: int,
    subgoal: np.ndarray,
    field: np.ndarray,
    x: float,
    z: float,
) -> tuple[float, float, float]:
    """Return the path's length, and the x and z at which steepest descent on the distance ends."""
    distance = compute_distance(params, state, plans, env, subgoal, field, x, z)
    length, has_improved = max(distance - get_arrival_distance(params), 0.0), True
    while has_improved and distance > get_arrival_distance(params):
        from_x, from_z, has_improved = x, z, False
        for direction in range(_DIRECTION_COUNT):
            angle = 2 * math.pi * direction / _DIRECTION_COUNT
            to_x, to_z = from_x + _DESCENT_STEP * math.cos(angle), from_z + _DESCENT_STEP * math.sin(angle)
            candidate = compute_distance(params, state, plans, env, subgoal, field, to_x, to_z)
            if candidate < distance - 1e-6:
                x, z, distance, has_improved = to_x, to_z, candidate, True
    return length, x, z
