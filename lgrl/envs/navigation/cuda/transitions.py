"""The kernels that step environments with the CPU's own rules, and that reset them from a pool of episodes."""

from typing import Any, NamedTuple

from lgrl.envs.navigation.compiling import rule
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.motion import move_agent
from lgrl.envs.navigation.rules.geometry import get_plan_index
from lgrl.envs.navigation.rules.hindsight import relabel_step
from lgrl.envs.navigation.rules.interaction import apply_interaction
from lgrl.envs.navigation.rules.params import EnvParams
from lgrl.envs.navigation.rules.progress import SATISFIED, MissionState
from lgrl.envs.navigation.rules.rewards import score_step
from lgrl.envs.navigation.state import EnvState

FLAG_NAMES = ("terminated", "truncated", "subgoal", "success")
COPY_THREADS = 1024  # for each environment


class StepArguments(NamedTuple):
    params: EnvParams
    state: EnvState
    plans: FloorPlans
    missions: MissionState
    action_ids: Any  # [action index]
    has_hindsight: bool
    mask: Any  # [env]. An environment that it excludes is unchanged, and gets a reward of 0 and no flag
    actions: Any  # [env]: action indices
    rewards: Any  # [env]
    flags: Any  # [FLAG_NAMES, env]
    relabelled_slots: Any  # [env]: the result of `relabel_step`
    object_rewards: Any  # [env, slot]


@rule
def step_env(env: int, _: int, arguments: StepArguments) -> None:
    params, state, plans, missions = arguments.params, arguments.state, arguments.plans, arguments.missions
    flags, reward, terminated, truncated, has_advanced = arguments.flags, 0.0, False, False, False
    if arguments.mask[env]:
        action, obstacles = arguments.action_ids[arguments.actions[env]], plans.obstacles[get_plan_index(plans, env)]
        apply_interaction(params, state, plans, missions, env, action)
        move_agent(params.physics, obstacles, state.object_poses[env], state.pose[env], action)
        reward, terminated, truncated, has_advanced = score_step(params, state, plans, missions, env, action)
        if arguments.has_hindsight:
            object_rewards = arguments.object_rewards[env]
            arguments.relabelled_slots[env] = relabel_step(params, state, plans, missions, env, reward, object_rewards)
    arguments.rewards[env], flags[0, env], flags[1, env], flags[2, env] = reward, terminated, truncated, has_advanced
    flags[3, env] = terminated and missions.outcome[env] == SATISFIED


class CopyArguments(NamedTuple):
    buffer: Any  # bytes, which hold several arrays whose first axis is the row
    layout: Any  # [array, (its offset in `buffer`, the bytes in one of its rows)]
    mask: Any  # [env]
    source_rows: Any  # [env]


@rule
def copy_row(env: int, thread: int, arguments: CopyArguments) -> None:
    """In each array, overwrite the row `env` with its source row."""
    buffer, layout = arguments.buffer, arguments.layout
    for array in range(layout.shape[0] if arguments.mask[env] else 0):
        offset, row_size = layout[array, 0], layout[array, 1]
        destination, source = offset + env * row_size, offset + arguments.source_rows[env] * row_size
        for index in range(thread, row_size, COPY_THREADS):
            buffer[destination + index] = buffer[source + index]
