"""The action `interact`: it picks up the portable object in reach, or puts the held one on the receptacle in reach."""

import math

import numpy as np

from lgrl.envs.navigation.compiling import compiled, rule
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.rules.arrival import check_arrival, is_at_object
from lgrl.envs.navigation.rules.geometry import compute_bearing_cosine
from lgrl.envs.navigation.rules.params import EnvParams
from lgrl.envs.navigation.rules.progress import HELD_OBJECT_SOURCE, INTERACTION_TARGET, MissionState
from lgrl.envs.navigation.rules.subgoals import has_object, is_interaction
from lgrl.envs.navigation.state import INTERACT, SURFACE_HEIGHT, EnvState
from lgrl.envs.simulator import NO_INDEX

_MAX_CLEARANCE = 0.5  # metres between the centres of two objects on one surface, beyond which more is no better


@rule
def find_interaction_target(
    params: EnvParams, state: EnvState, plans: FloorPlans, env: int, x: float, z: float, heading: float
) -> int:
    """Return the slot on which `interact` acts at this pose, or NO_INDEX. Of several, it is the most central one."""
    is_holding, target, max_cosine = state.held_objects[env] != NO_INDEX, NO_INDEX, 0.0
    for slot in range(state.mesh_ids.shape[1]):
        if state.surfaces[env, slot, SURFACE_HEIGHT] > 0 if is_holding else state.object_parents[env, slot] != NO_INDEX:
            to_x, to_z = state.object_poses[env, slot, 0], state.object_poses[env, slot, 1]
            cosine = compute_bearing_cosine(x, z, heading, to_x, to_z)
            if cosine > max_cosine and is_at_object(params, state, plans, env, slot, x, z, heading):
                target, max_cosine = slot, cosine
    return target


@rule
def can_satisfy_subgoal(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    env: int,
    subgoal: np.ndarray,
    x: float,
    z: float,
    heading: float,
) -> bool:
    """Return True if `subgoal` is satisfied at this pose, at once or by `stop` or `interact`."""
    if not is_interaction(subgoal):
        return check_arrival(params, state, plans, env, subgoal, x, z, heading)[0]
    slot = find_interaction_target(params, state, plans, env, x, z, heading)
    return slot != NO_INDEX and has_object(subgoal, slot)


@rule
def attach_object(state: EnvState, env: int, slot: int, parent: int, x: float, z: float, heading: float) -> None:
    """Stand the portable object `slot` on the receptacle `parent`."""
    state.object_parents[env, slot], state.object_rooms[env, slot] = parent, state.object_rooms[env, parent]
    state.object_elevations[env, slot] = state.surfaces[env, parent, SURFACE_HEIGHT]
    state.object_poses[env, slot, 0], state.object_poses[env, slot, 1], state.object_poses[env, slot, 2] = x, z, heading


@rule
def _find_free_position(state: EnvState, env: int, receptacle: int) -> tuple[float, float]:
    """Return the point of a 3×3 grid on the surface that is clearest of other objects, and then nearest the agent."""
    surface, poses = state.surfaces[env, receptacle], state.object_poses[env]
    best_x, best_z, best_score = 0.0, 0.0, -math.inf
    for point in range(9):
        x = surface[0] + (surface[2] - surface[0]) * (point // 3) / 2
        z = surface[1] + (surface[3] - surface[1]) * (point % 3) / 2
        clearance = _MAX_CLEARANCE
        for slot in range(poses.shape[0]):
            if state.object_parents[env, slot] == receptacle:
                clearance = min(clearance, math.hypot(x - poses[slot, 0], z - poses[slot, 1]))
        score = clearance - 0.01 * math.hypot(x - state.pose[env, 0], z - state.pose[env, 1])
        if score > best_score:
            best_x, best_z, best_score = x, z, score
    return best_x, best_z


@rule
def apply_interaction(
    params: EnvParams, state: EnvState, plans: FloorPlans, missions: MissionState, env: int, action: int
) -> None:
    """Move the object that `action` picks up or puts down, if any, and record its target for `score_step`."""
    pose, held_slot, slot = state.pose[env], state.held_objects[env], NO_INDEX
    if action == INTERACT:
        slot = find_interaction_target(params, state, plans, env, pose[0], pose[1], pose[2])
    missions.interactions[env, INTERACTION_TARGET] = slot
    if slot != NO_INDEX and held_slot == NO_INDEX:
        missions.interactions[env, HELD_OBJECT_SOURCE] = state.object_parents[env, slot]
        state.held_objects[env], state.object_parents[env, slot], state.object_rooms[env, slot] = (
            slot,
            NO_INDEX,
            NO_INDEX,
        )
    elif slot != NO_INDEX:
        x, z = _find_free_position(state, env, slot)
        attach_object(state, env, held_slot, slot, x, z, pose[2] - math.pi / 2)  # its front is towards the agent
        state.held_objects[env] = NO_INDEX


@compiled
def apply_interactions(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    env_indices: np.ndarray,
    actions: np.ndarray,
) -> None:
    for index, env in enumerate(env_indices):
        apply_interaction(params, state, plans, missions, env, actions[index])
