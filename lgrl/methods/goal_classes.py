"""GACE's discriminator as it was published, with a class for each goal."""

import torch
from torch import Tensor, nn

from lgrl.data import Steps
from lgrl.methods.goal_storage import GoalStateFinder
from lgrl.methods.method import Host, Method
from lgrl.networks import Observation
from lgrl.networks.shapes import find_unique

_NO_CLASS = -1


class Discriminator(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.query = nn.Sequential(nn.Linear(features, features), nn.ReLU())
        self.classify = nn.Linear(features, classes)
        self.query_size = features

    def forward(self, features: Tensor) -> Tensor:
        return self.classify(self.query(features))


def gace_loss(vision: nn.Module, discriminator: nn.Module, frames: Tensor, labels: Tensor) -> Tensor:
    return nn.functional.cross_entropy(discriminator(vision(frames)), labels)


class ClassificationGoalLoss:
    """A goal state's label is its goal's class. The buffer `class_goals` of `owner` maps classes to goal ids."""

    def __init__(self, host: Host, owner: Method, offset: int) -> None:
        task, self._vision, self._owner, self.offset = host.task, host.network.vision, owner, offset
        # A class for every target, so that the weights are compatible with any choice of goals.
        self.discriminator = Discriminator(self._vision.size, len(task.targets) or task.max_missions)
        # Generated goals get their classes in the order in which they are reached, which would differ between ranks.
        owner.needs_one_device = self._assigns_classes = not task.targets
        if self._assigns_classes:
            owner.register_buffer("class_goals", torch.zeros(task.max_missions, dtype=torch.int64))

    def _get_classes(self, goal_ids: Tensor) -> Tensor:
        if not self._assigns_classes:
            return goal_ids
        has_class, classes = (goal_ids[:, None] == self._owner.get_buffer("class_goals")).max(dim=1)
        return torch.where(has_class, classes, _NO_CLASS)

    def _assign_classes(self, goal_ids: Tensor, valid: Tensor) -> None:
        """Gives the free classes to the goals that have none, in order of first occurrence."""
        class_goals = self._owner.get_buffer("class_goals")
        first_indices, inverse = find_unique(goal_ids)
        is_first = first_indices[inverse] == torch.arange(len(goal_ids), device=goal_ids.device)
        is_new = valid & is_first & (self._get_classes(goal_ids) == _NO_CLASS)
        classes = class_goals.count_nonzero() + is_new.cumsum(0) - 1
        is_assigned = is_new & (classes < len(class_goals))
        class_goals.index_add_(0, classes * is_assigned, goal_ids * is_assigned)  # a free class holds 0

    def find_goal_states(self, steps: Steps, finder: GoalStateFinder) -> tuple[Tensor, Tensor, Tensor]:
        """Returns frames, their labels, and the mask of those to store."""
        frames, step_indices, valid = finder.select_final_frames(
            steps.image, steps.next_image, steps.is_init, steps.success
        )
        goal_ids = steps.goal.flatten()[step_indices]
        if self._assigns_classes:
            self._assign_classes(goal_ids, valid)
        classes = self._get_classes(goal_ids)
        if self._assigns_classes:
            self._owner.metrics.add("left_out", classes == _NO_CLASS, valid)
        return frames, classes, valid & (classes != _NO_CLASS)

    def get_mission_ids(self, labels: Tensor) -> Tensor:
        return labels[:0]

    def compute_accuracy(self, features: Tensor, labels: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        """Returns whether each prediction is correct, and the mask of those that count."""
        return self.discriminator(features).argmax(dim=1) == labels, valid

    def compute_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        return gace_loss(nn.Identity(), self.discriminator, features, labels)

    def compute_goal_score(self, features: Tensor, goal: Tensor, observation: Observation) -> Tensor:
        logits, classes = self.discriminator(features), self._get_classes(goal)
        return (logits.gather(1, classes.clamp(min=0)[:, None])[:, 0] - logits.mean(dim=1)) * (classes >= 0)
