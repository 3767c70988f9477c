"""Scores the latest step again, with each object in turn as the goal."""

import math

import numpy as np

from lgrl.envs.navigation.compiling import compiled, rule
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.rules.arrival import is_at_object
from lgrl.envs.navigation.rules.distances import compute_current_distance, compute_object_distance
from lgrl.envs.navigation.rules.params import EnvParams
from lgrl.envs.navigation.rules.progress import (
    FAILED,
    HELD_OBJECT_SOURCE,
    INTERACTION_TARGET,
    PREVIOUS_X,
    PREVIOUS_Z,
    MissionState,
)
from lgrl.envs.navigation.rules.subgoals import ACTION, GO_TO, PICK_UP, has_object, is_interaction
from lgrl.envs.navigation.state import EnvState
from lgrl.envs.simulator import NO_INDEX


@rule
def _visit_new_object(params: EnvParams, state: EnvState, plans: FloorPlans, missions: MissionState, env: int) -> int:
    """Return an unvisited object, other than a target, at which the agent has arrived, and mark it as visited."""
    subgoal, pose = missions.subgoals[env, missions.subgoal_index[env]], state.pose[env]
    for slot in range(state.mesh_ids.shape[1]):
        is_new = not (has_object(subgoal, slot) or missions.visited_objects[env, slot])
        if is_new and is_at_object(params, state, plans, env, slot, pose[0], pose[1], pose[2]):
            missions.visited_objects[env, slot] = True
            return slot
    return NO_INDEX


@rule
def relabel_step(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    env: int,
    reward: float,
    object_rewards: np.ndarray,
) -> int:
    """Fill `object_rewards`, and return the slot of a non-target object that the step reached, or NO_INDEX.

    Where wrong objects are not penalised, the relabelled rewards have no exploration or collision terms. Up to and
    including a pick-up, the reward for a receptacle is `reward`, since a relabelled mission has the same pick-up.
    """
    rewards, index, x, z = params.rewards, missions.subgoal_index[env], state.pose[env, 0], state.pose[env, 1]
    from_x, from_z = missions.position_history[env, PREVIOUS_X], missions.position_history[env, PREVIOUS_Z]
    has_moved, has_penalty = x != from_x or z != from_z, not math.isnan(rewards.wrong_object)
    has_distance_term = has_moved and rewards.per_metre != 0
    base_reward = reward if has_penalty else rewards.step
    if has_penalty and has_distance_term:
        before = compute_current_distance(params, state, plans, missions, env, from_x, from_z)
        after = compute_current_distance(params, state, plans, missions, env, x, z)
        base_reward -= rewards.per_metre * (before - after)
    subgoal, target = missions.subgoals[env, index], missions.interactions[env, INTERACTION_TARGET]
    is_pick_up = target != NO_INDEX and target == state.held_objects[env]
    for slot in range(object_rewards.shape[0]):
        if slot < plans.footprint_count and (is_pick_up or subgoal[ACTION] == PICK_UP):
            object_rewards[slot] = reward
            continue
        decrease = 0.0
        if has_distance_term:
            decrease = compute_object_distance(params, state, plans, env, slot, from_x, from_z)
            decrease -= compute_object_distance(params, state, plans, env, slot, x, z)
        object_rewards[slot] = base_reward + rewards.per_metre * decrease

    slot = missions.reached_objects[env, index] if missions.outcome[env] == FAILED else NO_INDEX
    if target != NO_INDEX and (not is_interaction(subgoal) or target == missions.interactions[env, HELD_OBJECT_SOURCE]):
        return NO_INDEX  # no mission asks to put an object back, and a sampler relabels only its own subgoal actions
    if slot == NO_INDEX and has_moved and not has_penalty and subgoal[ACTION] == GO_TO:
        slot = _visit_new_object(params, state, plans, missions, env)
    if slot != NO_INDEX:
        object_rewards[slot] += rewards.success - (rewards.wrong_object if has_penalty else 0.0)
    return slot


@compiled
def relabel_steps(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    env_indices: np.ndarray,
    reward: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    count = len(env_indices)
    slots, object_rewards = np.empty(count, np.int64), np.empty((count, state.mesh_ids.shape[1]), np.float32)
    for index, env in enumerate(env_indices):
        slots[index] = relabel_step(params, state, plans, missions, env, reward[index], object_rewards[index])
    return slots, object_rewards
