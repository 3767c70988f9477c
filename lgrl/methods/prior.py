"""A trained agent from which another learns new goals, and the goal lookups that transfer and the curricula share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from lgrl.data import Missions
from lgrl.data.policy import Policy
from lgrl.envs.task import Task
from lgrl.errors import UserError, make_unknown_name_error
from lgrl.goals import GoalEncoder
from lgrl.goals.similarity import compute_cosines


@dataclass(frozen=True)
class Prior:
    """`policy` reads the instruction vectors that were stored with its run, whatever encoder the learner has."""

    name: str
    task: Task
    policy: Policy
    weights: dict[str, Tensor]
    mastered: Sequence[str]

    @property
    def missions(self) -> Missions:
        assert self.policy.missions is not None
        return self.policy.missions

    def require_compatible_task(self, task: Task) -> None:
        """Raises `UserError` unless `task` lists its goals, and has the prior's observations and actions."""
        if not (self.task.targets and task.targets):
            raise UserError(
                f"To learn from {self.name}, both tasks must list their goals, but an environment samples its own."
            )
        prior_shapes, shapes = (
            {key: space.shape for key, space in spaces.items()}
            for spaces in (self.task.observation_space, task.observation_space)
        )
        if not prior_shapes.items() <= shapes.items() or self.task.actions != task.actions:
            raise UserError(
                f"{self.name} takes the observations {prior_shapes} and the actions {self.task.actions}, "
                f"but this task has {shapes} and {task.actions}."
            )

    def require_mastered_goals(self) -> None:
        if not self.mastered:
            raise UserError(
                f"{self.name} has mastered none of its goals, so it cannot be --prior. Train it for longer."
            )

    def resolve_mastered_goal(self, name: str) -> str:
        """Returns the mastered goal that `name` matches, ignoring case and surrounding whitespace."""
        is_target = name.strip().casefold() in map(str.casefold, self.task.targets)
        goal = self.task.resolve_goal(name) if is_target else name
        if goal not in self.mastered:
            raise make_unknown_name_error(f"mastered goal of {self.name}:", name, self.mastered)
        return goal

    def copy_weights_to(self, learner: nn.Module, encoder: GoalEncoder) -> None:
        """Loads the prior's weights into `learner`, whose `encoder` must have the prior's vector space."""
        self.missions.vectors.require_same_space(encoder, self.task.targets, self.name)

        def get_core_shapes(weights: dict[str, Tensor]) -> dict[str, torch.Size]:
            return {name: value.shape for name, value in weights.items() if name.startswith(("network.", "head."))}

        learner_weights = learner.state_dict()
        if type(learner) is not type(self.policy) or get_core_shapes(learner_weights) != get_core_shapes(self.weights):
            raise UserError(f"To start from the weights of {self.name}, use its agent, network and methods.")
        matching_weights = {
            name: value
            for name, value in self.weights.items()
            if name in learner_weights and learner_weights[name].shape == value.shape
        }
        learner.load_state_dict(matching_weights, strict=False)


def get_goal_vectors(missions: Missions, goals: Sequence[str]) -> Tensor:
    """Returns the pooled vector of each goal's instruction."""
    return missions.get_pooled_vectors([missions.task.targets[goal] for goal in goals])


def get_goal_mission_ids(missions: Missions, goals: Sequence[str]) -> Tensor:
    """Returns the mission id of each goal's instruction, which is added to the table if it is missing."""
    return torch.from_numpy(missions.add_texts([missions.task.targets[goal] for goal in goals]))


def compute_goal_cosines(
    encoder: GoalEncoder, goals: Sequence[str], candidates: Sequence[str], goal_key: str
) -> np.ndarray:
    """Returns the cosines, [goal, candidate], by which each of `goals` gets its nearest known goal.

    `goal_key` is the dotted setting that names such a goal instead, for the error if `encoder` has no similarity.
    """
    if not encoder.has_meaning:
        raise UserError(
            f"{encoder.space} vectors have no nearest goal. Name one with --{goal_key}, or compare goals "
            f"by another encoder with --{goal_key.rpartition('.')[0]}.similarity encoder/vectors."
        )
    return compute_cosines(encoder, goals, candidates)
