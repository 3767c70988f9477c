"""A batch of external environments in a pool of workers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lgrl.envs.external.pool import EnvGroup, Pool
from lgrl.envs.external.worker import WorkerStep
from lgrl.envs.simulator import NO_INDEX, Arrays, Simulator
from lgrl.envs.task import ANY_GOAL, FIRST_TEST_SEED, FIRST_TRAINING_SEED, Task
from lgrl.errors import UserError


def to_env_seed(seed: int) -> int:
    """Map an episode seed to 31 bits, which many environments require. The splits' seed ranges stay disjoint."""
    if seed >= FIRST_TRAINING_SEED:
        return 2**30 + seed % 2**30
    return seed if seed < FIRST_TEST_SEED else 2**29 + seed - FIRST_TEST_SEED


class GymnasiumSimulator(Simulator):
    def __init__(self, task: Task, pool: Pool, num_envs: int, expert_class_path: str | None = None) -> None:
        self._expert_class_path, self._expert_actions = expert_class_path, np.full(num_envs, NO_INDEX)
        self._task, self._pool, self._envs = task, pool, EnvGroup(pool, num_envs)
        self._missions: list[str | None] = [None] * num_envs
        self._final_steps: dict[int, WorkerStep] = {}

    def _run_command(
        self, command: str, env_indices: np.ndarray, values: Sequence[Any]
    ) -> tuple[list[WorkerStep], Arrays]:
        name, self._expert_actions[env_indices] = self._pool.spec.env, NO_INDEX
        steps = self._envs.run_command(command, env_indices, values)
        for key, space in self._task.observation_space.items():
            if other_shapes := {np.shape(step.observation.get(key)) for step in steps} - {space.shape}:
                advice = " Set --task.image_size." if len(space.shape) == 3 else ""
                raise UserError(
                    f"The {key} of {name} varies in shape, from {space.shape} to {min(other_shapes)}.{advice}"
                )
        return steps, {key: np.stack([step.observation[key] for step in steps]) for key in self._task.observation_space}

    def reset(
        self, env_indices: np.ndarray, seeds: np.ndarray, goals: Sequence[str] | np.ndarray | None = None
    ) -> Arrays:
        if goals is not None:
            raise UserError(f"{self._pool.spec.env} samples its own goals, so a goal cannot be requested.")
        steps, observation = self._run_command("reset", env_indices, list(map(to_env_seed, seeds.tolist())))
        if not self._task.has_missions:
            return observation | {"goal": np.full(len(env_indices), ANY_GOAL, object)}
        missions = [step.observation["mission"] for step in steps]
        for env_index, mission in zip(env_indices, missions, strict=True):
            self._missions[env_index] = mission
        goals = list(map(self._task.get_instruction_goal, missions))
        return observation | {"goal": np.array(goals, object), "mission": np.array(missions, object)}

    def step(self, env_indices: np.ndarray, actions: np.ndarray) -> Arrays:
        steps, observation = self._run_command("step", env_indices, actions.tolist())
        for env_index, step in zip(env_indices.tolist(), steps, strict=True):
            if step.terminated or step.truncated:
                self._final_steps[env_index] = step
            elif step.observation.get("mission") != self._missions[env_index]:
                raise UserError(f"{self._pool.spec.env} changed its mission within an episode, which is not supported.")
        reward, terminated, truncated = map(np.array, zip(*(step[1:4] for step in steps), strict=True))
        success = np.array([bool(step.success) for step in steps])
        return observation | {
            "reward": reward,
            "terminated": terminated,
            "truncated": truncated & ~terminated,
            "success": success,
        }

    def expert_action(self, env_indices: np.ndarray) -> np.ndarray:
        """The expert has a state, so it is asked only once for each step."""
        if len(pending := env_indices[self._expert_actions[env_indices] == NO_INDEX]):
            class_paths = [self._expert_class_path] * len(pending)
            self._expert_actions[pending] = self._envs.run_command("select_expert_action", pending, class_paths)
        return self._expert_actions[env_indices]

    def report(self, env_indices: np.ndarray) -> Arrays:
        """Return whether each final `info` had the success key, and which of its keys had boolean values."""
        final_steps = [self._final_steps[env_index] for env_index in env_indices.tolist()]
        return {
            "signalled": np.array([step.success is not None for step in final_steps]),
            "info_keys": np.array([frozenset(step.info_keys) for step in final_steps], object),
        }

    def close(self) -> None:
        self._envs.close()
