"""Decides whether a pose has arrived at an object, a room or a subgoal."""

import math

import numpy as np

from lgrl.envs.navigation.compiling import rule
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.rules.geometry import (
    compute_bearing_cosine,
    compute_box_distance,
    find_room,
    get_plan_index,
    intersects_box,
)
from lgrl.envs.navigation.rules.params import IN_VIEW, EnvParams
from lgrl.envs.navigation.rules.progress import MissionState
from lgrl.envs.navigation.rules.subgoals import ACTION, GO_TO, has_any_room, has_object, has_room
from lgrl.envs.navigation.state import EnvState
from lgrl.envs.simulator import NO_INDEX

_MIN_BEARING_COSINE = math.cos(math.radians(30))
_MAX_VIEW_SLOPE = 0.55  # of the steepest downward line of sight that is in the frame
_PORTABLE_EXTRA_REACH = 0.5  # metres, as a portable object is measured from its centre, across its receptacle


@rule
def is_in_view_range(
    params: EnvParams, state: EnvState, plans: FloorPlans, env: int, slot: int, x: float, z: float, margin: float
) -> bool:
    """Return True if an object in the agent's room is within reach, and would be in view if the agent faced it.

    A low object leaves the frame early, so it is reached from farther away.
    """
    boxes, rooms, heights = plans.obstacles[env], state.object_rooms[env], state.object_heights[env]
    parent, top = state.object_parents[env, slot], state.object_elevations[env, slot] + heights[slot]
    if parent == NO_INDEX:
        half_width = min(boxes[slot, 2] - boxes[slot, 0], boxes[slot, 3] - boxes[slot, 1]) / 2
        dx, dz = (boxes[slot, 0] + boxes[slot, 2]) / 2 - x, (boxes[slot, 1] + boxes[slot, 3]) / 2 - z
        reach, distance = params.reach, compute_box_distance(boxes, slot, x, z)
    else:
        half_width, dx, dz = 0.0, state.object_poses[env, slot, 0] - x, state.object_poses[env, slot, 1] - z
        reach, distance = params.reach + _PORTABLE_EXTRA_REACH, math.sqrt(dx * dx + dz * dz)
    min_centre_distance = (params.eye_height - top) / _MAX_VIEW_SLOPE - half_width
    if distance >= max(reach, min_centre_distance - half_width + params.physics.step + 0.1) - margin:
        return False
    if math.hypot(dx, dz) < min_centre_distance + margin:
        return False
    for other in range(plans.footprint_count):
        if other == slot or rooms[other] != rooms[slot] or heights[other] <= min(top, params.eye_height):
            continue
        if other == parent:  # a part that is taller than the surface, such as a backrest, is taken to be at the back
            yaw = state.object_poses[env, parent, 2]
            if heights[parent] > top and dx * math.sin(yaw) + dz * math.cos(yaw) > 0:
                return False
        elif intersects_box(boxes, other, x, z, dx, dz):
            return False
    return True


@rule
def is_at_object(
    params: EnvParams, state: EnvState, plans: FloorPlans, env: int, slot: int, x: float, z: float, heading: float
) -> bool:
    to_x, to_z = state.object_poses[env, slot, 0], state.object_poses[env, slot, 1]
    if params.arrival == IN_VIEW:
        room = state.object_rooms[env, slot]
        if room == NO_INDEX or room != find_room(state, plans, env, x, z, 0.0):
            return False
        is_facing = compute_bearing_cosine(x, z, heading, to_x, to_z) >= _MIN_BEARING_COSINE
        return is_facing and is_in_view_range(params, state, plans, env, slot, x, z, 0.0)
    # The first test spares most calls of `hypot`.
    if max(abs(x - to_x), abs(z - to_z)) >= params.reach or math.hypot(x - to_x, z - to_z) >= params.reach:
        return False
    walls = plans.obstacles[get_plan_index(plans, env)]
    for wall in range(plans.footprint_count, walls.shape[0]):
        if intersects_box(walls, wall, x, z, to_x - x, to_z - z):
            return False
    return True


@rule
def check_arrival(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    env: int,
    subgoal: np.ndarray,
    x: float,
    z: float,
    heading: float,
) -> tuple[bool, int]:
    """Return whether the pose is at one of the subgoal's objects or rooms, and that object's slot or NO_INDEX."""
    for slot in range(state.mesh_ids.shape[1]):
        if has_object(subgoal, slot) and is_at_object(params, state, plans, env, slot, x, z, heading):
            return True, slot
    room = find_room(state, plans, env, x, z, params.room_inset) if has_any_room(subgoal) else NO_INDEX
    return room != NO_INDEX and has_room(subgoal, room), NO_INDEX


@rule
def find_wrong_object(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    env: int,
    x: float,
    z: float,
    heading: float,
) -> int:
    """Return the first object at the pose that is a target of neither the current subgoal nor an earlier one."""
    slot_count = state.mesh_ids.shape[1]
    for offset in range(slot_count):
        slot, is_target = (plans.footprint_count + offset) % slot_count, False  # an object before its receptacle
        for index in range(missions.subgoal_index[env] + 1):
            is_target |= has_object(missions.subgoals[env, index], slot)
        if not is_target and is_at_object(params, state, plans, env, slot, x, z, heading):
            return slot
    return NO_INDEX


@rule
def fails_at_wrong_object(params: EnvParams, subgoal: np.ndarray) -> bool:
    """Return True if arriving at a wrong object ends the episode. A `stop_at` is judged only when the agent stops."""
    return subgoal[ACTION] == GO_TO and not math.isnan(params.rewards.wrong_object)


@rule
def is_target_room(state: EnvState, env: int, subgoal: np.ndarray, room: int) -> bool:
    """Return True if `room` is one of the subgoal's rooms, or contains one of its objects."""
    is_target = has_room(subgoal, room)
    for slot in range(state.mesh_ids.shape[1]):
        is_target |= state.object_rooms[env, slot] == room and has_object(subgoal, slot)
    return is_target
