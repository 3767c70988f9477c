"""A task as a Gymnasium vector environment on one batched simulator."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from lgrl.envs.autoreset import apply_autoreset, assign_entries, get_done_mask, merge_step
from lgrl.envs.env_batch import EnvBatch, Observation
from lgrl.envs.gym_env import METADATA, validate_render_mode, validate_render_size
from lgrl.envs.mission_space import MissionForm
from lgrl.envs.reset_arguments import ResetOptions, parse_mask, parse_options, parse_seeds
from lgrl.envs.simulator import Arrays
from lgrl.envs.task import Task
from lgrl.errors import require_positive
from lgrl.goals import GoalEncoder

VectorStep = tuple[Observation, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]
_NO_OPTIONS = ResetOptions()


class TaskVectorEnv(VectorEnv):
    """Returns the same results as a SyncVectorEnv of `TaskEnv` instances, in each autoreset mode."""

    def __init__(
        self,
        task: Task,
        num_envs: int,
        mission: MissionForm = "text",
        encoder: GoalEncoder | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP,
        render_size: tuple[int, int] | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        """`max_episode_steps` truncates as Gymnasium's `TimeLimit` does. As in `gymnasium.make`, -1 means None."""
        require_positive(num_envs=num_envs)
        self.max_episode_steps = None if max_episode_steps == -1 else max_episode_steps
        if self.max_episode_steps is not None:
            require_positive(max_episode_steps=self.max_episode_steps)
        self.num_envs, self.render_mode = num_envs, validate_render_mode(render_mode)
        self.autoreset_mode, self._render_size = AutoresetMode(autoreset_mode), validate_render_size(render_size)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self._batch = batch = EnvBatch(task, num_envs, mission, encoder)
        self.single_observation_space, self.single_action_space = batch.observation_space, batch.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.vocabulary, self.action_names = batch.mission_format.vocabulary, task.actions
        self._rngs = [seeding.np_random()[0] for _ in range(num_envs)]
        self._needs_reset = np.zeros(num_envs, bool)
        self._step_counts = np.zeros(num_envs, np.int64)  # maintained only with `max_episode_steps`

    @property
    def task(self) -> Task:
        return self._batch.task

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """An integer `seed` expands to `seed`, `seed + 1`, and so on. `np_random` gets the first environment's seed."""
        batch, seeds = self._batch, parse_seeds(seed, self.num_envs)
        parsed_options = parse_options(options, self.task, self.num_envs, is_vector=True)
        super().reset(seed=seeds[0])
        is_partial = parsed_options.reset_mask is not None and batch.latest
        if is_partial:
            batch.enable_step_storage()
        env_indices = batch.env_indices[parsed_options.reset_mask] if is_partial else batch.env_indices
        for env_index in env_indices.tolist():
            if seeds[env_index] is not None:
                self._rngs[env_index] = seeding.np_random(seeds[env_index])[0]
        batch.store_reset(env_indices, self._start_episodes(env_indices, parsed_options))
        self._needs_reset[env_indices] = False
        return batch.copy_observation(), {}

    def _start_episodes(self, env_indices: np.ndarray, options: ResetOptions = _NO_OPTIONS) -> Arrays:
        observation = self._batch.reset(env_indices, self._rngs, options)
        if self.max_episode_steps is not None:
            self._step_counts[env_indices] = 0
        return observation

    def step(self, actions: Any, step_mask: Any = None) -> VectorStep:
        """Where `step_mask` is False, an environment is unchanged, and returns its observation with a reward of 0."""
        batch, actions = self._batch, self._batch.validate_actions(actions)
        reset_mask = idle_mask = self._needs_reset
        if step_mask is not None:
            step_mask = parse_mask("step_mask", step_mask, self.num_envs)
            batch.enable_step_storage()
            reset_mask, idle_mask = self._needs_reset & step_mask, self._needs_reset | ~step_mask
        reset_indices = batch.env_indices[reset_mask]
        if len(reset_indices) and self.autoreset_mode == AutoresetMode.DISABLED:
            raise ResetNeeded(f"The episodes of environments {reset_indices.tolist()} have ended. Reset them first.")
        if len(reset_indices) or step_mask is not None:
            step = self._step_subset(batch.env_indices[~idle_mask], actions, step_mask)
        else:
            step = batch.step(batch.env_indices, actions)
        if self.max_episode_steps is not None:
            self._step_counts += ~idle_mask
            step["truncated"] |= ~idle_mask & (self._step_counts >= self.max_episode_steps)

        # Resets write the new missions to `batch.latest`, and the other observations to `step`.
        info: dict[str, Any] = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP:
            apply_autoreset(batch.latest, step, self._start_episodes, partial(self._add_final_entries, info, step))
        else:
            if np.count_nonzero(done := get_done_mask(step)):
                info = self._make_final_info(step["success"], done)
            self._needs_reset = done if step_mask is None else done | (self._needs_reset & ~step_mask)
            if len(reset_indices):  # these episodes ended in an earlier step
                assign_entries(merge_step(batch.latest, step), reset_indices, self._start_episodes(reset_indices))
        return batch.store_observation(step), step["reward"], step["terminated"], step["truncated"], info

    def _step_subset(self, env_indices: np.ndarray, actions: np.ndarray, step_mask: np.ndarray | None) -> Arrays:
        """Return full batches. The observations of environments that are about to reset are uninitialised."""
        latest, step = self._batch.latest, {}
        for key, values in self._batch.step(env_indices, actions[env_indices]).items():
            if key not in latest:
                step[key] = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
            else:
                step[key] = np.empty_like(latest[key]) if step_mask is None else latest[key].copy()
            step[key][env_indices] = values
        return step

    def _make_final_info(self, success: np.ndarray, done: np.ndarray) -> dict[str, Any]:
        reached = self._batch.simulator.achieved(self._batch.env_indices)
        reached[~done | (reached == "")] = None
        return {"is_success": success, "_is_success": done.copy(), "reached": reached, "_reached": done.copy()}

    def _add_final_entries(self, info: dict[str, Any], step: Arrays, env_indices: np.ndarray, final: Arrays) -> None:
        """Add `final_obs` and `final_info` to `info`. `final` has the final observations of `env_indices`."""
        final["mission"] = self._batch.mission_format(final["mission"])
        observations, done = np.empty(self.num_envs, object), get_done_mask(step)
        for index, env_index in enumerate(env_indices.tolist()):
            observations[env_index] = {key: values[index] for key, values in final.items()}
        final_info = self._make_final_info(step["success"], done)
        info.update(final_obs=observations, _final_obs=done, final_info=final_info, _final_info=done.copy())

    def get_world_states(self) -> list[Any]:
        """Return each environment's current `WorldState`. Later steps do not change them."""
        return self._batch.get_world_states()

    def get_expert_actions(self) -> np.ndarray:
        return self._batch.get_expert_actions()

    def render(self) -> Any:
        return tuple(self._batch.render_frames(self._render_size)) if self.render_mode else None

    def close_extras(self, **_: Any) -> None:
        self._batch.close()
