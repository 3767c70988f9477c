"""The distance from a point to an object or a subgoal."""

import math

import numpy as np

from lgrl.envs.navigation.compiling import rule
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.rules.fields import read_field
from lgrl.envs.navigation.rules.geometry import compute_box_distance, get_plan_index
from lgrl.envs.navigation.rules.params import EPISODE_FIELD, NEAREST_CELL, STATIC_FIELDS, WITHIN_RADIUS, EnvParams
from lgrl.envs.navigation.rules.progress import MissionState
from lgrl.envs.navigation.rules.subgoals import has_any_room, has_object, has_room
from lgrl.envs.navigation.state import EnvState
from lgrl.envs.navigation.walking import SPACING


@rule
def get_arrival_distance(params: EnvParams) -> float:
    """Return the value of `compute_distance` at the edge of the arrival region. Scenes measure to objects' centres."""
    return params.reach if params.arrival == WITHIN_RADIUS else 0.0


@rule
def _interpolate_static_field(params: EnvParams, index: int, x: float, z: float) -> float:
    field, u, v = params.static_fields[index], (x - params.origin_x) / SPACING, (z - params.origin_z) / SPACING
    i, j = min(int(u), field.shape[0] - 2), min(int(v), field.shape[1] - 2)
    u, v = u - i, v - j
    near = (1 - v) * field[i, j] + v * field[i, j + 1]
    far = (1 - v) * field[i + 1, j] + v * field[i + 1, j + 1]
    return (1 - u) * near + u * far


@rule
def compute_object_distance(
    params: EnvParams, state: EnvState, plans: FloorPlans, env: int, slot: int, x: float, z: float
) -> float:
    """Return the walking distance if the object has a static field, and otherwise the straight one."""
    if params.distance == STATIC_FIELDS:
        return _interpolate_static_field(params, slot, x, z)
    if slot < plans.footprint_count:
        return compute_box_distance(plans.obstacles[env], slot, x, z)
    return math.hypot(x - state.object_poses[env, slot, 0], z - state.object_poses[env, slot, 1])


@rule
def _compute_room_distance(
    params: EnvParams, state: EnvState, plans: FloorPlans, env: int, room: int, x: float, z: float
) -> float:
    if params.distance == STATIC_FIELDS:
        return _interpolate_static_field(params, state.mesh_ids.shape[1] + room, x, z)
    bounds, inset = plans.bounds[get_plan_index(plans, env), room], params.room_inset
    dx = max(bounds[0] + inset - x, x - bounds[1] + inset, 0.0)
    return math.hypot(dx, max(bounds[2] + inset - z, z - bounds[3] + inset, 0.0))


@rule
def compute_distance(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    env: int,
    subgoal: np.ndarray,
    field: np.ndarray,
    x: float,
    z: float,
) -> float:
    """Return the distance to the subgoal's nearest target. `field` is read for EPISODE_FIELD and NEAREST_CELL."""
    if params.distance == EPISODE_FIELD:
        return read_field(field, x, z)
    if params.distance == NEAREST_CELL:
        i, j = round((x - params.origin_x) / SPACING), round((z - params.origin_z) / SPACING)
        return field[min(i, field.shape[0] - 1), min(j, field.shape[1] - 1)]
    distance = math.inf
    for slot in range(state.mesh_ids.shape[1]):
        if has_object(subgoal, slot):
            distance = min(distance, compute_object_distance(params, state, plans, env, slot, x, z))
    for room in range(state.room_counts[env] if has_any_room(subgoal) else 0):
        if has_room(subgoal, room):
            room_distance = _compute_room_distance(params, state, plans, env, room, x, z)
            distance = min(distance, room_distance + get_arrival_distance(params))
    return distance


@rule
def compute_current_distance(
    params: EnvParams, state: EnvState, plans: FloorPlans, missions: MissionState, env: int, x: float, z: float
) -> float:
    index = missions.subgoal_index[env]
    return compute_distance(params, state, plans, env, missions.subgoals[env, index], missions.fields[index, env], x, z)
