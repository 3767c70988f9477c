"""Scores a step: its reward, the mission's progress, and the end of the episode. Every back end calls this."""

import math

import numpy as np

from lgrl.envs.navigation.compiling import compiled, rule
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.rules.arrival import check_arrival, fails_at_wrong_object, find_wrong_object, is_target_room
from lgrl.envs.navigation.rules.distances import compute_current_distance
from lgrl.envs.navigation.rules.fields import UNREACHABLE
from lgrl.envs.navigation.rules.geometry import find_room
from lgrl.envs.navigation.rules.params import EnvParams
from lgrl.envs.navigation.rules.progress import (
    FAILED,
    INTERACTION_TARGET,
    LAST_X,
    LAST_Z,
    PATH_LENGTH,
    PENDING,
    PREVIOUS_X,
    PREVIOUS_Z,
    SATISFIED,
    MissionState,
)
from lgrl.envs.navigation.rules.reset import reset_exploration
from lgrl.envs.navigation.rules.subgoals import ACTION, GO_TO, MAX_SUBGOALS, NO_SUBGOAL, has_object, is_interaction
from lgrl.envs.navigation.state import FORWARD, INTERACT, STOP, EnvState
from lgrl.envs.simulator import NO_INDEX


@rule
def _record_position(missions: MissionState, env: int, x: float, z: float) -> bool:
    """Return True if the position has changed."""
    history = missions.position_history[env]
    from_x, from_z = history[LAST_X], history[LAST_Z]
    history[PREVIOUS_X], history[PREVIOUS_Z], history[LAST_X], history[LAST_Z] = from_x, from_z, x, z
    history[PATH_LENGTH] += math.hypot(x - from_x, z - from_z)
    return x != from_x or z != from_z


@rule
def _record_visit(params: EnvParams, state: EnvState, plans: FloorPlans, missions: MissionState, env: int) -> float:
    """Mark the agent's cell and room as visited, and return the exploration reward."""
    x, z, reward = state.pose[env, 0], state.pose[env, 1], 0.0
    room = find_room(state, plans, env, x, z, params.room_inset)
    if room != NO_INDEX and not missions.visited_rooms[env, room]:
        missions.visited_rooms[env, room], reward = True, params.rewards.new_room
    reward += params.rewards.new_cell * (not missions.visited_cells[env, int(x), int(z)])
    missions.visited_cells[env, int(x), int(z)] = True
    room, subgoal = find_room(state, plans, env, x, z, 0.0), missions.subgoals[env, missions.subgoal_index[env]]
    missions.target_room_steps[env] += room != NO_INDEX and is_target_room(state, env, subgoal, room)
    return reward


@rule
def _update_distance(params: EnvParams, state: EnvState, plans: FloorPlans, missions: MissionState, env: int) -> float:
    """Return the decrease in the distance to the current subgoal."""
    distance = compute_current_distance(params, state, plans, missions, env, state.pose[env, 0], state.pose[env, 1])
    if not distance < UNREACHABLE:  # a step can pass between two corners, into a region that the grid does not cover
        return 0.0
    decrease, missions.distance[env] = missions.distance[env] - distance, distance
    return decrease


@rule
def check_subgoal(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    env: int,
    action: int,
    x: float,
    z: float,
    heading: float,
) -> tuple[int, int]:
    """Return the current subgoal's status if `action` led to this pose, and the slot that decided it or NO_INDEX."""
    subgoal = missions.subgoals[env, missions.subgoal_index[env]]
    slot = missions.interactions[env, INTERACTION_TARGET]
    if slot != NO_INDEX:
        return SATISFIED if is_interaction(subgoal) and has_object(subgoal, slot) else FAILED, slot
    if is_interaction(subgoal):
        return FAILED if action == STOP else PENDING, NO_INDEX
    if subgoal[ACTION] == GO_TO or action == STOP:
        has_arrived, slot = check_arrival(params, state, plans, env, subgoal, x, z, heading)
        if has_arrived:
            return SATISFIED, slot
    if action == STOP or fails_at_wrong_object(params, subgoal):
        slot = find_wrong_object(params, state, plans, missions, env, x, z, heading)
        if action == STOP or slot != NO_INDEX:
            return FAILED, slot
    return PENDING, NO_INDEX


@rule
def score_step(
    params: EnvParams, state: EnvState, plans: FloorPlans, missions: MissionState, env: int, action: int
) -> tuple[float, bool, bool, bool]:
    """Return the reward, terminated, truncated, and whether a subgoal other than the last was satisfied."""
    rewards, x, z, heading = params.rewards, state.pose[env, 0], state.pose[env, 1], state.pose[env, 2]
    missions.step_count[env] += 1
    is_collision = not _record_position(missions, env, x, z) and action == FORWARD
    has_interacted, held_slot = missions.interactions[env, INTERACTION_TARGET] != NO_INDEX, state.held_objects[env]
    is_collision |= action == INTERACT and not has_interacted
    if held_slot != NO_INDEX:
        state.object_poses[env, held_slot, 0], state.object_poses[env, held_slot, 1] = x, z
    exploration_reward = _record_visit(params, state, plans, missions, env) if missions.visited_cells.size > 0 else 0.0
    reward = rewards.step + (exploration_reward + rewards.collision * is_collision)
    if rewards.per_metre:
        reward += rewards.per_metre * _update_distance(params, state, plans, missions, env)

    index = missions.subgoal_index[env]
    status, slot = check_subgoal(params, state, plans, missions, env, action, x, z, heading)
    is_last = index + 1 == MAX_SUBGOALS or missions.subgoals[env, index + 1, ACTION] == NO_SUBGOAL
    missions.reached_objects[env, index], missions.outcome[env] = (
        slot,
        status if is_last or status == FAILED else PENDING,
    )
    if status == SATISFIED and is_last:
        return reward + rewards.success, True, False, False
    if status == FAILED:
        return reward + (0.0 if math.isnan(rewards.wrong_object) else rewards.wrong_object), True, False, False
    if status == SATISFIED:
        missions.subgoal_index[env], reward = index + 1, reward + rewards.subgoal
        _update_distance(params, state, plans, missions, env)
        if has_interacted:  # the search for the next target may have to cross visited rooms
            reset_exploration(state, plans, missions, env)
    is_timeout = missions.step_count[env] >= params.max_steps
    if is_timeout and not math.isnan(rewards.timeout):
        return reward + rewards.timeout, True, False, status == SATISFIED
    return reward, False, is_timeout, status == SATISFIED


@compiled
def score_steps(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    env_indices: np.ndarray,
    actions: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Return the four results of `score_step` and `success` as arrays."""
    count = len(env_indices)
    reward, terminated, truncated = np.empty(count), np.empty(count, np.bool_), np.empty(count, np.bool_)
    advanced, success = np.empty(count, np.bool_), np.empty(count, np.bool_)
    for index, env in enumerate(env_indices):
        result = score_step(params, state, plans, missions, env, actions[index])
        reward[index], terminated[index], truncated[index], advanced[index] = result
        success[index] = missions.outcome[env] == SATISFIED
    return reward, terminated, truncated, advanced, success
