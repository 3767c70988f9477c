"""A task as a single Gymnasium environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Env

from lgrl.envs.env_batch import EnvBatch, Observation
from lgrl.envs.mission_space import MissionForm
from lgrl.envs.reset_arguments import parse_options
from lgrl.envs.task import Task
from lgrl.errors import UserError, make_unknown_name_error
from lgrl.goals import GoalEncoder

METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 5}
_RENDER_SIDES = range(16, 2049)


def validate_render_mode(mode: str | None) -> str | None:
    if mode not in (None, *METADATA["render_modes"]):
        raise make_unknown_name_error("render_mode", str(mode), METADATA["render_modes"])
    return mode


def validate_render_size(size: Sequence[int] | None) -> tuple[int, int] | None:
    if size is not None and not (np.shape(size) == (2,) and all(side in _RENDER_SIDES for side in size)):
        raise UserError(
            f"render_size must be a height and a width, each {_RENDER_SIDES[0]} to {_RENDER_SIDES[-1]}, got {size}."
        )
    return None if size is None else (int(size[0]), int(size[1]))


def _remove_batch_axis(observation: Observation) -> Observation:
    return {key: values[0] for key, values in observation.items()}


class TaskEnv(Env[Observation, Any]):
    """At an episode's end, `info` has `is_success`, and `reached`, which is a target's name or None."""

    metadata = METADATA

    def __init__(
        self,
        task: Task,
        mission: MissionForm = "text",
        encoder: GoalEncoder | None = None,
        render_mode: str | None = None,
        render_size: tuple[int, int] | None = None,
    ) -> None:
        self.render_mode, self._render_size = validate_render_mode(render_mode), validate_render_size(render_size)
        self._batch = batch = EnvBatch(task, 1, mission, encoder)
        self.observation_space, self.action_space = batch.observation_space, batch.action_space
        self.vocabulary, self.action_names = batch.mission_format.vocabulary, task.actions

    @property
    def task(self) -> Task:
        return self._batch.task

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        batch, parsed_options = self._batch, parse_options(options, self.task, 1, is_vector=False)
        super().reset(seed=seed)
        batch.store_reset(batch.env_indices, batch.reset(batch.env_indices, [self.np_random], parsed_options))
        return _remove_batch_axis(batch.copy_observation()), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        batch, info = self._batch, {}
        step = batch.step(batch.env_indices, batch.validate_actions(np.asarray(action)[None]))
        reward, terminated, truncated, success = (
            step[key].item() for key in ("reward", "terminated", "truncated", "success")
        )
        if terminated or truncated:
            info = {"is_success": success, "reached": batch.simulator.achieved(batch.env_indices)[0] or None}
        return _remove_batch_axis(batch.store_observation(step)), reward, terminated, truncated, info

    def get_world_state(self) -> Any:
        """Return a navigation task's current `WorldState`. Later steps do not change it."""
        return self._batch.get_world_states()[0]

    def get_expert_action(self) -> Any:
        return self.task.convert_action(self._batch.get_expert_actions()[0])

    def render(self) -> Any:
        return self._batch.render_frames(self._render_size)[0] if self.render_mode else None

    def close(self) -> None:
        self._batch.close()
