"""A trained agent that acts in one Gymnasium environment."""

import logging
from typing import Any

import numpy as np
import torch
from gymnasium import Env

from lgrl.data.policy import GreedyActor, convert_to_observation
from lgrl.envs.episodes import Actor
from lgrl.envs.task import Task, validate_instruction
from lgrl.errors import UserError
from lgrl.training.build import Run
from lgrl.training.scoring import describe_training_signals

_logger = logging.getLogger("lgrl")


def _describe_interface(task: Task) -> str:
    inputs = [f"{key} {'×'.join(map(str, space.shape))}" for key, space in task.observation_space.items()]
    return f"{', '.join([*inputs, *['a mission'] * task.has_missions])}, and the actions {', '.join(task.actions)}"


class TrainedAgent:
    """Call `reset` at the start of each episode, and `act` at each step. `module` is the LightningModule."""

    def __init__(self, run: Run, name: str) -> None:
        self.module, self.task, self.name = run.agent, run.task, name
        vocabulary = run.agent.missions.vectors.vocabulary if run.agent.missions else ()
        self.goals = list(run.task.goals or dict.fromkeys(map(run.task.get_instruction_goal, vocabulary)))
        self._logged_sentences: set[str] = set()
        run.task.close()  # the caller steps the environment, so no workers are needed
        self.reset()

    def make_env(self) -> Env[Any, Any]:
        """Returns the environment that the agent was trained in, with the same goals and observations."""
        return self.task.make_env()

    def create_actor(self, task: Task) -> Actor:
        """Returns the batched actor that gives the run's own scores, or raises `UserError` if `task` does not fit."""
        expected, actual = map(_describe_interface, (self.task, task))
        if expected != actual:
            raise UserError(f"This agent takes {expected}. The task has {actual}.")
        return GreedyActor(self.module)

    def describe_training(self) -> dict[str, Any]:
        return describe_training_signals(self.module)

    def reset(self) -> None:
        self._memory, self._action, self._is_init = (
            self.module.create_initial_memory(1),
            self.task.make_zero_actions(1),
            True,
        )

    @torch.no_grad()
    def act(self, observation: Any) -> Any:
        """Returns the greedy action. The mission may be any sentence that the run's encoder can encode."""
        task = self.task
        try:
            parsed_observation = task.convert_observation(observation)
        except (KeyError, TypeError, IndexError) as error:
            keys = [*task.observation_space, *["mission"] * task.has_missions]
            raise UserError(f"An observation must be a dictionary with: {', '.join(keys)}.") from error
        arrays = {"last_action": self._action, "is_init": np.array([self._is_init])}
        for key, space in task.observation_space.items():
            values = np.asarray(parsed_observation[key])
            if values.shape != space.shape or (values.dtype == np.uint8) != (space.dtype == np.uint8):
                raise UserError(
                    f"This agent takes its {key} as {space.dtype} of shape {space.shape}, not {values.dtype} "
                    f"{values.shape}. agent.make_env() gives its own environment."
                )
            arrays[key] = values[None].astype(space.dtype)
        if task.has_missions:
            arrays["mission"] = np.array([self._log_replacement(parsed_observation["mission"])], object)
        action, self._memory = self.module.act(convert_to_observation(arrays, self.module.missions), self._memory)
        self._action, self._is_init = action.numpy(), False
        return task.convert_action(self._action[0].copy())

    def _log_replacement(self, sentence: str) -> str:
        if not isinstance(sentence, str):
            raise UserError(f"This agent takes its mission as text, not {type(sentence).__name__}.")
        if (instruction := self.given(sentence)) != sentence and sentence not in self._logged_sentences:
            self._logged_sentences.add(sentence)
            ranking = self.module.require_missions().rank_instructions(sentence)
            nearest_goals = ", ".join(f"{goal} {cosine:.2f}" for goal, _, cosine in ranking[:2])
            _logger.warning(
                "The agent is given %r in place of %r. The nearest goals' cosines: %s.",
                instruction,
                sentence,
                nearest_goals,
            )
        return sentence

    def given(self, sentence: str) -> str:
        """Returns the instruction that the policy receives when the mission is `sentence`."""
        return self.module.require_missions().resolve_instruction(sentence)

    def nearest(self, sentence: str) -> tuple[str, float]:
        """Returns the trained goal with the instruction nearest to `sentence`, and their cosine."""
        goal, _, cosine = self.module.require_missions().rank_instructions(sentence)[0]
        return goal, cosine

    def interpret(self, sentence: str) -> tuple[str | None, float]:
        """Returns the goal that an aligned agent reads in `sentence`, or None, and the best goal's probability."""
        if (encoder := self.module.require_missions().aligned_encoder) is None:
            raise UserError("This agent is not aligned, so it does not interpret sentences. Run lgrl align on it.")
        goal, probability, _ = encoder.interpret_texts([validate_instruction(sentence)])[0]
        return goal, probability
