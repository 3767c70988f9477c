"""Each environment's mission, and the progress of its episode."""

import math
from typing import NamedTuple

import numpy as np

from lgrl.envs.navigation.rules.subgoals import MAX_SUBGOALS, SUBGOAL_SIZE
from lgrl.envs.navigation.state import EnvState
from lgrl.envs.simulator import NO_INDEX

FIELD_SPACING = 0.2  # metres between the points of `MissionState.fields`
LAST_X, LAST_Z, PATH_LENGTH, PREVIOUS_X, PREVIOUS_Z = range(5)
INTERACTION_TARGET, HELD_OBJECT_SOURCE = range(2)
PENDING, SATISFIED, FAILED = range(3)  # the status of a subgoal or a mission


class MissionState(NamedTuple):
    subgoals: np.ndarray  # [env, MAX_SUBGOALS, SUBGOAL_SIZE], with object masks over slots
    subgoal_index: np.ndarray  # [env]. It stays at the last subgoal after a success
    reached_objects: np.ndarray  # [env, subgoal]: the slot at which that subgoal succeeded or failed, or NO_INDEX
    outcome: np.ndarray  # [env]: the mission's status after the latest step
    interactions: np.ndarray  # [env, (the slot on which the latest step acted, the latest picked object's parent)]
    step_count: np.ndarray  # [env]
    target_room_steps: np.ndarray  # [env]: steps that ended in a room that is, or contains, a target
    distance: np.ndarray  # [env], to the current subgoal. Updated only if it is rewarded
    position_history: np.ndarray  # [env, (LAST_X, LAST_Z, PATH_LENGTH, PREVIOUS_X, PREVIOUS_Z)]
    fields: np.ndarray  # [subgoal, env, x, z]: walking distance, infinite off the floor. Unused pages stay unmapped
    visited_cells: np.ndarray  # [env, x, z], one for each square metre
    visited_rooms: np.ndarray  # [env, room]
    visited_objects: np.ndarray  # [env, slot], for hindsight


def create_mission_state(state: EnvState, max_rooms: int, extent: tuple[float, float] | None = None) -> MissionState:
    """`extent` is the floor's size along x and z, for worlds that use EPISODE_FIELD or reward exploration."""
    num_envs, slot_count = state.mesh_ids.shape
    field_shape = [math.ceil(side / FIELD_SPACING) + 1 for side in extent] if extent else (0, 0)
    return MissionState(
        subgoals=np.zeros((num_envs, MAX_SUBGOALS, SUBGOAL_SIZE), np.int64),
        subgoal_index=np.zeros(num_envs, np.int64),
        reached_objects=np.full((num_envs, MAX_SUBGOALS), NO_INDEX),
        outcome=np.full(num_envs, PENDING),
        interactions=np.full((num_envs, 2), NO_INDEX),
        step_count=np.zeros(num_envs, np.int64),
        target_room_steps=np.zeros(num_envs, np.int64),
        distance=np.zeros(num_envs),
        position_history=np.zeros((num_envs, 5)),
        fields=np.zeros((MAX_SUBGOALS, num_envs, *field_shape), np.float32),
        visited_cells=np.zeros((num_envs, *map(math.ceil, extent or (0, 0))), bool),
        visited_rooms=np.zeros((num_envs, max_rooms), bool),
        visited_objects=np.zeros((num_envs, slot_count), bool),
    )
