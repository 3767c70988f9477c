"""GACE's discriminator without a list of goals: it matches goal states against missions."""

import math

import torch
from torch import Tensor, nn

from lgrl.data import Steps
from lgrl.methods.goal_storage import GoalStateFinder
from lgrl.methods.method import Host
from lgrl.networks import Observation
from lgrl.networks.shapes import find_unique

_TARGET_MEAN_SCORE = 2.0  # for the log of the mean of the scores' exponentials


class MatchPooling(nn.Module):
    """Pools the fusion's match scores over the positions of a frame. GDAN's query is the unpooled scores."""

    def __init__(self, targets: int, positions: int) -> None:
        super().__init__()
        self.query, self.query_size = nn.Identity(), targets * positions
        self.position_logits = nn.Parameter(-2 * torch.linspace(-1, 1, positions) ** 2)  # most goals are straight ahead

    def forward(self, match_scores: Tensor) -> Tensor:
        return (match_scores + self.position_logits.log_softmax(dim=0)).logsumexp(dim=-1)


def compute_contrastive_loss(scores: Tensor) -> Tensor:
    """A symmetric cross-entropy on [frame, mission], whose diagonal holds the true pairs.

    That is invariant to a shift of all scores. The policy reads them, so a second term fixes their mean.
    """
    labels = torch.arange(len(scores), device=scores.device)
    mean_score = scores.logsumexp((0, 1)) - math.log(scores.numel())
    cross_entropy = nn.functional.cross_entropy(scores, labels) + nn.functional.cross_entropy(scores.T, labels)
    return cross_entropy / 2 + 0.1 * (mean_score - _TARGET_MEAN_SCORE).square()


class ContrastiveGoalLoss:
    """A goal state's label is [mission id, is_subgoal], where a subgoal is what had to be reached before the goal."""

    def __init__(self, host: Host, match_shape: tuple[int, int], offset: int, approach: int) -> None:
        self._host, self.discriminator = host, MatchPooling(*match_shape)
        self.offset = approach if host.task.walks else offset

    def find_goal_states(self, steps: Steps, finder: GoalStateFinder) -> tuple[Tensor, Tensor, Tensor]:
        """Returns frames, their labels, and the mask of those to store."""
        reached = (steps.success | steps.get("subgoal", steps.success)) & steps.valid
        if self._host.task.walks:
            states = finder.select_approach_frames(steps.image, steps.is_init, steps.action, reached)
        else:
            states = finder.select_final_frames(steps.image, steps.next_image, steps.is_init, reached)
        labels = torch.stack([steps.mission_id, (~steps.success).long()], dim=-1)
        return states.frames, labels.flatten(0, 1)[states.step_indices], states.valid

    def get_mission_ids(self, labels: Tensor) -> Tensor:
        return labels.view(-1, 2)[:, 0]

    def _compute_scores(self, features: Tensor, labels: Tensor) -> Tensor:
        """Returns [frame, label]. Each distinct label is scored once."""
        _, mission_ranks = find_unique(labels[:, 0])
        indices, inverse = find_unique(2 * mission_ranks + labels[:, 1])
        mission_ids, is_subgoal = labels[indices].unbind(dim=1)
        goals = self._host.agent.embed(mission_ids)  # type: ignore[operator]
        scores = self._host.network.fusion.compute_match_scores(features, goals)
        return self.discriminator(torch.where(is_subgoal[:, None] > 0, scores[:, :, -1], scores[:, :, 0]))[:, inverse]

    def compute_accuracy(self, features: Tensor, labels: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        """Returns, for each frame and label, whether its true label scores at least as high, and the valid pairs."""
        scores = self._compute_scores(features, labels)
        return scores.diagonal()[:, None] >= scores, valid[:, None] & valid

    def compute_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        return compute_contrastive_loss(self._compute_scores(features, labels))

    def compute_goal_score(self, features: Tensor, goal: Tensor, observation: Observation) -> Tensor:
        network = self._host.network
        goals, inverse = network.embed_distinct_missions(observation)
        scores = network.fusion.compute_match_scores(features, goals)
        return self.discriminator(scores[torch.arange(len(inverse), device=inverse.device), inverse, 0])
