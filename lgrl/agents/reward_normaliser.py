"""Makes learning independent of the scale of a task's rewards."""

import torch
from torch import Tensor

from lgrl.envs.task import STANDARD_GOAL_REWARD
from lgrl.networks.precision import to_double
from lgrl.networks.shapes import assign_in_place


class RewardNormaliser:
    """Divides by the task's goal reward or, if it states none, by the largest absolute reward seen in training.

    Gymnasium's `NormalizeReward` divides by the returns' standard deviation. Under a sparse reward that depends on the
    success rate, so the agents' defaults would not transfer from the built-in tasks.
    """

    def __init__(self, goal_reward: float | None) -> None:
        self.goal_reward = goal_reward
        self.max_reward: float | Tensor = 0.0  # a tensor on the learner's device, once `update` has been called

    @property
    def is_identity(self) -> bool:
        return self.goal_reward == STANDARD_GOAL_REWARD

    @property
    def factor(self) -> float | Tensor:
        """The multiplier that gives the reference reward the size of the built-in tasks' goal reward."""
        if isinstance(self.max_reward, Tensor):
            return STANDARD_GOAL_REWARD / torch.where(self.max_reward > 0, self.max_reward, STANDARD_GOAL_REWARD)
        return STANDARD_GOAL_REWARD / (self.goal_reward or self.max_reward or STANDARD_GOAL_REWARD)

    def update(self, max_reward: Tensor) -> None:
        """Updates the running maximum, which is used if the task states no goal reward."""
        self.max_reward = assign_in_place(self.max_reward, to_double(max_reward).clamp(min=self.max_reward))
