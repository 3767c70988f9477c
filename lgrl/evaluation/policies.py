"""Adapts a caller's policy to `EpisodeSet.play`."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np

from lgrl.envs.actions import validate_actions
from lgrl.envs.episodes import Actor, TimeStep
from lgrl.envs.mission_space import MissionForm, MissionFormat
from lgrl.envs.task import Task
from lgrl.errors import UserError
from lgrl.goals import GoalEncoder

_ACTION_PUNCTUATION = " \t\r\n.!'\"`*"  # that a language model may put around an action's name


@runtime_checkable
class RunPolicy(Protocol):
    """A run's agent, which reads the simulator's arrays as it does in the run's own scores."""

    name: str
    task: Task

    def create_actor(self, task: Task) -> Actor: ...

    def describe_training(self) -> dict[str, Any]: ...


class PolicyAdapter:
    """Gives a policy the observations of the Gymnasium environments, and validates its actions."""

    def __init__(
        self,
        policy: Any,
        task: Task,
        mission: MissionForm = "text",
        encoder: GoalEncoder | None = None,
        text_actions: bool = False,
    ) -> None:
        if isinstance(policy, type):
            raise UserError(f"policy must be an instance, such as {policy.__name__}(), not a class.")
        self.is_batched = hasattr(policy, "act_batch")
        if not (self.is_batched or hasattr(policy, "act") or callable(policy)):
            raise UserError(
                f"policy must be a function, or have the method act or act_batch. {type(policy).__name__} has neither."
            )
        if text_actions and task.continuous:
            raise UserError("text_actions needs discrete actions, and this task's are continuous.")
        if mission == "tokens" and not task.get_covering_missions():
            raise UserError('This environment has no fixed vocabulary, so mission must be "text" or "vector".')
        self._policy, self._task, self._text_actions = policy, task, text_actions
        self._format_missions: Callable[[np.ndarray], Any] = (
            tuple if mission == "text" else MissionFormat(task, mission, encoder)
        )
        self._action_indices = {name.casefold(): index for index, name in enumerate(task.actions)}

    def create_actor(self) -> Actor:
        """Return an actor for one call of `play`. Unless `is_batched`, that call must have one environment."""
        if not self.is_batched:
            return self._select_single_action
        batch: dict[str, np.ndarray] = {}

        def select_actions(time_step: TimeStep) -> np.ndarray:
            """The batch keeps its size: an environment with no episode left repeats its last observation."""
            if not batch:
                self._reset_policy()
                batch.update({key: values.copy() for key, values in time_step.observation.items()})
            batch["is_init"][:] = False
            for key, values in time_step.observation.items():
                batch[key][time_step.env_indices] = values
            actions = self._policy.act_batch(self._format_observations(batch), batch["is_init"].copy())
            return self._parse_actions(actions, len(batch["is_init"]))[time_step.env_indices]

        return select_actions

    def _select_single_action(self, time_step: TimeStep) -> np.ndarray:
        if time_step.observation["is_init"][0]:
            self._reset_policy()
        observation = {key: values[0] for key, values in self._format_observations(time_step.observation).items()}
        return self._parse_actions([getattr(self._policy, "act", self._policy)(observation)], 1)

    def _reset_policy(self) -> None:
        if reset := getattr(self._policy, "reset", None):
            reset()

    def _format_observations(self, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
        observations: dict[str, Any] = {key: arrays[key].copy() for key in self._task.observation_space}
        if "mission" in arrays:
            observations["mission"] = self._format_missions(arrays["mission"])
        if self._text_actions:
            observations["action_names"] = (self._task.actions,) * len(arrays["is_init"])
        return observations

    def _parse_actions(self, actions: Any, count: int) -> np.ndarray:
        if not self._task.continuous and isinstance(actions, list | tuple | np.ndarray) and _has_text(actions):
            actions = [self._parse_action_name(action) if isinstance(action, str) else action for action in actions]
        return validate_actions(self._task, actions, count).astype(self._task.make_zero_actions(0).dtype)

    def _parse_action_name(self, text: str) -> int | str:
        """An unknown name is returned unchanged, for `validate_actions` to report."""
        return self._action_indices.get(text.strip(_ACTION_PUNCTUATION).casefold(), text)


def _has_text(actions: Any) -> bool:
    if isinstance(actions, np.ndarray):
        return actions.ndim == 1 and actions.dtype.kind in "OU"
    return any(isinstance(action, str) for action in actions)


def get_policy_name(policy: Any) -> str:
    return policy.name if isinstance(policy, RunPolicy) else getattr(policy, "__name__", type(policy).__name__)
