"""The state that `TaskEnv` and `TaskVectorEnv` share: a simulator, its spaces, and its current observations."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from lgrl.envs.actions import validate_actions
from lgrl.envs.autoreset import assign_entries, sample_training_seeds
from lgrl.envs.episode_log import EpisodeLog, reset_simulator
from lgrl.envs.mission_space import MissionForm, MissionFormat
from lgrl.envs.reset_arguments import ResetOptions
from lgrl.envs.simulator import Arrays, Simulator
from lgrl.envs.task import Task
from lgrl.envs.task_pickle import dump_task, load_task
from lgrl.errors import UserError
from lgrl.goals import GoalEncoder

Observation = dict[str, Any]


class EnvBatch:
    """A simulator of `num_envs` environments that validates its calls, and can be deep-copied and pickled."""

    def __init__(self, task: Task, num_envs: int, mission: MissionForm, encoder: GoalEncoder | None) -> None:
        self.task, self.env_indices = task, np.arange(num_envs)
        self.mission_format = MissionFormat(task, mission, encoder)
        self.observation_space = spaces.Dict({**task.observation_space, "mission": self.mission_format.space})
        self.action_space = task.create_action_space()
        # The current missions and, if `_stores_steps`, observations. Callers get other arrays, which they may modify.
        self.latest: Arrays = {}
        self._stores_steps = False
        self._mission_form, self._encoder, self._log = mission, encoder, EpisodeLog(num_envs)

    @cached_property
    def simulator(self) -> Simulator:
        """Created on first use: AsyncVectorEnv builds one environment before any fork, which breaks OpenGL."""
        simulator = self.task.simulator(len(self.env_indices))
        if self.latest:  # this object is a copy of one that had been reset
            self._log.replay_episodes(simulator)
        return simulator

    def _get_mutable_state(self) -> dict[str, Any]:
        excluded_names = ("task", "mission_format", "simulator")
        return {name: value for name, value in vars(self).items() if name not in excluded_names}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Share the immutable task and mission format, and with them the decoded meshes and textures."""
        duplicate, state = object.__new__(type(self)), copy.deepcopy(self._get_mutable_state(), memo)
        vars(duplicate).update(state, task=self.task, mission_format=self.mission_format)
        return duplicate

    def __getstate__(self) -> dict[str, Any]:
        return self._get_mutable_state() | {"task": dump_task(self.task)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, task=load_task(state["task"]))
        self.mission_format = MissionFormat(self.task, self._mission_form, self._encoder)

    def reset(self, env_indices: np.ndarray, rngs: Sequence[np.random.Generator], options: ResetOptions) -> Arrays:
        """Start episodes and return their first observations. Environment i samples its seed from `rngs[i]`."""
        seeds = np.array([sample_training_seeds(rngs[index]) for index in env_indices.tolist()], np.int64)
        if options.episodes is not None:
            pairs = zip(seeds, options.episodes[env_indices], strict=True)
            seeds = np.array([seed if episode is None else episode for seed, episode in pairs], np.int64)
        # An empty array of dtype `object` is filled with None.
        goals = np.empty(len(env_indices), object) if options.goals is None else options.goals[env_indices]
        observation = reset_simulator(self.simulator, env_indices, seeds, goals)
        for position, text in enumerate(() if options.missions is None else options.missions[env_indices]):
            observation["mission"][position] = text or observation["mission"][position]
        self._log.record_reset(env_indices, seeds, goals)
        return {key: observation[key] for key in self.observation_space}

    def step(self, env_indices: np.ndarray, actions: np.ndarray) -> Arrays:
        if not self.latest:
            raise ResetNeeded("Call reset before step.")
        step = self.simulator.step(env_indices, actions)
        self._log.record_step(env_indices, actions)
        return step

    def validate_actions(self, actions: Any) -> np.ndarray:
        """Return a copy of `actions`, which the episode log can keep, or raise `ValueError`."""
        return validate_actions(self.task, actions, len(self.env_indices))

    def enable_step_storage(self) -> None:
        """Keep `latest` current after each later step. That costs a copy per step, which only some callers need.

        The arrays of earlier steps belong to the caller, so the first call recovers them by replaying the episodes.
        """
        if self.latest and not self._stores_steps:
            observation = self._log.replay_episodes(self.simulator)  # its missions may have other wordings
            self.store_reset(self.env_indices, {key: observation[key] for key in self.task.observation_space})
        self._stores_steps = True

    def store_reset(self, env_indices: np.ndarray, observation: Arrays) -> None:
        """Copy the result of `reset` to `latest`. The first call must cover all environments."""
        self.latest = self.latest or {key: np.empty_like(values, order="C") for key, values in observation.items()}
        assign_entries(self.latest, env_indices, observation)

    def copy_observation(self) -> Observation:
        return {
            key: self.mission_format(values) if key == "mission" else values.copy()
            for key, values in self.latest.items()
        }

    def store_observation(self, step: Arrays) -> Observation:
        """Return the observations in `step`, and copy them to `latest` if step storage is enabled."""
        observation: Observation = {}
        for key, stored_values in self.latest.items():
            if key == "mission":
                observation[key] = self.mission_format(stored_values)
            else:
                observation[key] = step[key]
                if self._stores_steps:
                    stored_values[...] = step[key]
        return observation

    def render_frames(self, render_size: tuple[int, int] | None) -> np.ndarray:
        if not self.latest:
            raise ResetNeeded("Call reset before render.")
        if render_size is None:
            self.enable_step_storage()
            return self.task.extract_rgb(self.latest["image"]).copy()
        if (frames := self.simulator.render_pictures(self.env_indices, render_size)) is None:
            raise UserError(f"Only navigation tasks support render_size, and this is {type(self.task).__name__}.")
        return frames

    def get_world_states(self) -> list[Any]:
        if not self.latest:
            raise ResetNeeded("Call reset before reading the world state.")
        states = list(map(self.simulator.get_world_state, self.env_indices.tolist()))
        if states[0] is None:
            raise UserError(f"Only navigation tasks have a WorldState, and this is {type(self.task).__name__}.")
        return states

    def get_expert_actions(self) -> np.ndarray:
        if not self.latest:
            raise ResetNeeded("Call reset before requesting the expert's action.")
        if "expert_action" not in self.task.privileged:
            raise UserError(f"{type(self.task).__name__} has no expert.")
        return self.simulator.expert_action(self.env_indices)

    def close(self) -> None:
        if "simulator" in vars(self):
            vars(self).pop("simulator").close()
        self.latest = {}
