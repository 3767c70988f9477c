"""Grounding: supervises the match between words and pixels with the simulator's labels of what is in view."""

from functools import cached_property

import torch
from torch import Tensor, nn

from lgrl.data import Steps
from lgrl.envs.simulator import SURROUNDING
from lgrl.errors import UserError, require_not_negative, require_positive
from lgrl.methods.method import Host, Method

_PRIOR_LOGIT = -4.0  # added to each score, since few goals are in a given column and the scores start near 0


def create_label_table(column_count: int) -> Tensor:
    """Returns each column's label for each value of `visible_goals`, from -1 to SURROUNDING.

    A position's label is shared linearly between the two nearest columns' centres.
    """
    centres = torch.arange(column_count) + 0.5
    positions = ((torch.arange(SURROUNDING) + 0.5) * column_count / SURROUNDING).clamp(centres[0], centres[-1])
    labels = (1 - (positions[:, None] - centres).abs()).clamp(min=0)
    return torch.cat([torch.zeros(1, column_count), labels, torch.full((1, column_count), 0.5)])


class Grounding(Method):
    """The match scores learn in which column each training goal is, on every frame, and not only before a success.

    Args:
        weight: The loss's weight, relative to the agent's loss. It is summed over missions and columns.
        missions: How many of the task's instructions each update samples.
        status_weight: The weight of a second loss, by which the memory learns whether the current room has the
            target, and whether that is in reach.
    """

    privileged = ("visible_goals", "target_status")
    _label_table: Tensor

    def __init__(self, weight: float = 0.3, missions: int = 48, status_weight: float = 0.5) -> None:
        super().__init__()
        require_not_negative(weight=weight, status_weight=status_weight)
        require_positive(missions=missions)
        self.weight, self.missions, self.status_weight = weight, missions, status_weight

    def setup(self, host: Host) -> None:
        self._host, network = host, host.network
        if network.fusion.match_shape is None:
            raise UserError("Grounding trains match scores, which this fusion lacks. Use -c network/film.")
        column_count = network.fusion.match_shape[1] // network.vision.map_rows
        self.register_buffer("_label_table", create_label_table(column_count), persistent=False)
        self.status_head = nn.Linear(network.memory.size, 2)

    @cached_property
    def _instructions(self) -> Tensor:
        """[instruction, (mission id, index in `task.goals`)]. The instruction table keeps these ids."""
        task, missions = self._host.task, self._host.missions
        assert missions is not None
        goal_indices = [index for index, goal in enumerate(task.goals) for _ in task.goal_instructions[goal]]
        texts = [text for goal in task.goals for text in task.goal_instructions[goal]]
        return torch.stack([torch.from_numpy(missions.add_texts(texts)), torch.tensor(goal_indices)], dim=1)

    def loss(self, steps: Steps, features: Tensor) -> Tensor:
        network, sampled = self._host.network, torch.randperm(len(self._instructions))[: self.missions]
        mission_ids, goal_indices = self._instructions[sampled].to(features.device).unbind(dim=1)
        goals = self._host.agent.embed(mission_ids)  # type: ignore[operator]
        scores = network.fusion.compute_match_scores(features.flatten(0, 1), goals)
        target_count = min(scores.shape[2], steps.visible_goals.shape[-1])
        scores = scores[:, :, :target_count]
        if network.vision.map_rows > 1:
            scores = scores.unflatten(-1, (network.vision.map_rows, -1)).logsumexp(dim=-2)
        positions = steps.visible_goals.flatten(0, 1).index_select(1, goal_indices)[..., :target_count]
        labels = nn.functional.embedding(positions.long() + 1, self._label_table)
        losses = nn.functional.binary_cross_entropy_with_logits(scores + _PRIOR_LOGIT, labels, reduction="none")
        self.metrics.add("loss", loss := steps.mean(losses.sum(dim=(1, 2, 3)).view(steps.shape)))
        return self.weight * loss

    def policy_loss(self, steps: Steps, output: Tensor) -> Tensor:
        logits = self.status_head(output[..., -self.status_head.in_features :])  # the memory's output is last
        labels = steps.target_status.float()
        losses = nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="none").sum(dim=-1)
        if (relabelled := steps.get("relabelled", None)) is not None:  # its labels were for another mission
            losses = losses * ~relabelled
        self.metrics.add("status_loss", loss := steps.mean(losses))
        return self.status_weight * loss
