"""Retains earlier goals while a new one is learned, at no cost in environment steps."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lgrl.data import Steps
from lgrl.errors import UserError, require_not_negative, require_positive
from lgrl.methods.method import Host, Method
from lgrl.methods.prior import get_goal_mission_ids, get_goal_vectors
from lgrl.resumable import State


class Distillation(Method):
    """Relabels each replayed sequence with an earlier goal, and regresses its Q-values on a frozen copy's.

    Args:
        weight: The weight of the squared error, relative to the agent's loss.
        boost: Multiplies each update of the new goal's embedding, while the earlier goals' stay fixed.
    """

    def __init__(self, weight: float = 0.5, boost: float = 5.0) -> None:
        super().__init__()
        require_not_negative(weight=weight)
        require_positive(boost=boost)
        self.weight, self.boost = weight, boost
        self._retained_ids = torch.zeros(0, dtype=torch.int64)  # the mission ids of the earlier goals

    def setup(self, host: Host) -> None:
        if host.missions is None:
            raise UserError("Distillation retains earlier goals, and this task has no missions.")
        self._host, self._missions = host, host.missions

    def on_stage_start(self, mastered: Sequence[str], new: str) -> None:
        network = self._host.network
        self._retained_ids = get_goal_mission_ids(self._missions, mastered)
        self._vectors = get_goal_vectors(self._missions, [*mastered, new]).to(network.goal_embedding.weight)
        self._pseudo_inverse = torch.linalg.pinv(self._vectors)
        self._embeddings = network.goal_embedding(self._vectors).detach()
        # In a tuple, so that neither becomes a submodule to be trained or saved.
        self._teacher = copy.deepcopy(network).eval(), copy.deepcopy(self._host.agent.get_submodule("head"))

    def get_mission_ids(self) -> Tensor:
        return self._retained_ids

    def on_review_start(self) -> None:
        """Ends distillation, so that the earlier goals can improve on the frozen copy."""
        self._retained_ids = self._retained_ids[:0]

    def training_state_dict(self) -> State:
        if not len(self._retained_ids):
            return {}
        return {"embeddings": self._embeddings, "teacher": [module.state_dict() for module in self._teacher]}

    def load_training_state_dict(self, state: State) -> None:
        """The curriculum is restored first, so `on_stage_start` has been called."""
        if state and len(self._retained_ids):
            self._embeddings = state["embeddings"].to(self._embeddings)
            for module, weights in zip(self._teacher, state["teacher"], strict=True):
                module.load_state_dict(weights)

    def loss(self, steps: Steps, features: Tensor) -> Tensor | None:
        if not (self.weight and len(self._retained_ids)):
            return None
        mission_ids = self._retained_ids[torch.randint(len(self._retained_ids), (len(features), 1))].to(features.device)
        relabelled = self._missions.encode_instructions(steps, mission_ids.expand(steps.batch_size), with_vectors=False)
        memory = steps.memory[:, 0]
        with torch.no_grad():
            network, head = self._teacher
            target = head(network(network.vision(steps.image), relabelled, memory))
        head = self._host.agent.get_submodule("head")
        loss = nn.functional.mse_loss(head(self._host.network(features, relabelled, memory)), target)
        self.metrics.add("loss", loss)
        return self.weight * loss

    @torch.no_grad()
    def after_update(self) -> None:
        """Similar words share the embedding's weights, so a step for the new goal would also move its neighbour."""
        if len(self._retained_ids):
            embed = self._host.network.goal_embedding
            embeddings = embed(self._vectors)
            self._embeddings[-1].lerp_(embeddings[-1], self.boost)
            embed.weight += (self._pseudo_inverse @ (self._embeddings - embeddings)).T
