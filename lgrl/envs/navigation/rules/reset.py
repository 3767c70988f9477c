"""Loads missions into environments whose worlds have just been generated."""

import numpy as np

from lgrl.envs.navigation.compiling import compiled, rule
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.rules.distances import compute_distance
from lgrl.envs.navigation.rules.fields import UNREACHABLE, FieldBuffers, fill_field
from lgrl.envs.navigation.rules.geometry import DOORWAY_INSET, find_room
from lgrl.envs.navigation.rules.params import EPISODE_FIELD, EnvParams
from lgrl.envs.navigation.rules.progress import LAST_X, LAST_Z, PATH_LENGTH, PENDING, MissionState
from lgrl.envs.navigation.rules.subgoals import (
    ACTION,
    MAX_SUBGOALS,
    NO_SUBGOAL,
    OBJECT_MASK,
    ROOM_MASK,
    SUBGOAL_SIZE,
    has_object,
)
from lgrl.envs.navigation.state import INACTIVE_POSITION, EnvState
from lgrl.envs.simulator import NO_INDEX


@rule
def _load_subgoal(state: EnvState, env: int, source: np.ndarray, subgoal: np.ndarray) -> bool:
    """Copy `source`, whose object indices count only the objects that are present, to `subgoal`, which has slots.

    Return True if that changes the targets of `subgoal`.
    """
    subgoal[ACTION], has_changed, object_index = source[ACTION], False, 0
    for word in range(OBJECT_MASK, SUBGOAL_SIZE):
        mask, first_slot = 0 if word < ROOM_MASK else source[word], 64 * (word - OBJECT_MASK)
        for slot in range(first_slot, min(first_slot + 64, state.mesh_ids.shape[1])):
            if state.object_poses[env, slot, 0] != INACTIVE_POSITION:
                mask |= has_object(source, object_index) << (slot & 63)
                object_index += 1
        has_changed |= mask != subgoal[word]
        subgoal[word] = mask
    return has_changed


@rule
def reset_exploration(state: EnvState, plans: FloorPlans, missions: MissionState, env: int) -> None:
    """Mark only the agent's cell and room as visited."""
    if missions.visited_cells.size > 0:
        x, z = state.pose[env, 0], state.pose[env, 1]
        missions.visited_cells[env], missions.visited_rooms[env] = False, False
        missions.visited_cells[env, int(x), int(z)] = True
        missions.visited_rooms[env, find_room(state, plans, env, x, z, DOORWAY_INSET)] = True


@rule
def _reset_progress(state: EnvState, plans: FloorPlans, missions: MissionState, env: int) -> None:
    x, z, history = state.pose[env, 0], state.pose[env, 1], missions.position_history[env]
    history[LAST_X], history[LAST_Z], history[PATH_LENGTH] = x, z, 0.0
    missions.subgoal_index[env] = missions.step_count[env] = missions.target_room_steps[env] = 0
    missions.reached_objects[env], missions.outcome[env], missions.visited_objects[env] = NO_INDEX, PENDING, False
    missions.interactions[env] = NO_INDEX
    reset_exploration(state, plans, missions, env)


@rule
def load_mission(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    buffers: FieldBuffers,
    env: int,
    new_subgoals: np.ndarray,
) -> bool:
    """Return True if every subgoal is reachable from the start.

    With EPISODE_FIELD, the generator has zeroed each subgoal or filled its field, which is reused for equal targets.
    """
    _reset_progress(state, plans, missions, env)
    is_reachable, x, z = True, state.pose[env, 0], state.pose[env, 1]
    for index in range(MAX_SUBGOALS):
        subgoal, field = missions.subgoals[env, index], missions.fields[index, env]
        if new_subgoals[index, ACTION] == NO_SUBGOAL:
            subgoal[ACTION] = NO_SUBGOAL
            break
        if _load_subgoal(state, env, new_subgoals[index], subgoal) and params.distance == EPISODE_FIELD:
            fill_field(params, state, plans, buffers, env, subgoal, field)
        distance = compute_distance(params, state, plans, env, subgoal, field, x, z)
        is_reachable &= distance < UNREACHABLE
        if index == 0:
            missions.distance[env] = distance
    return is_reachable


@compiled
def load_missions(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    buffers: FieldBuffers,
    env_indices: np.ndarray,
    new_subgoals: np.ndarray,
) -> np.ndarray:
    """Return the result of `load_mission` for each of `env_indices`."""
    is_reachable = np.empty(len(env_indices), np.bool_)
    for index, env in enumerate(env_indices):
        is_reachable[index] = load_mission(params, state, plans, missions, buffers, env, new_subgoals[index])
    return is_reachable
