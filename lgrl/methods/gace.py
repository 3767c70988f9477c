"""Goal-aware cross-entropy (Kim et al., 2021): trains a discriminator to identify a goal state's goal."""

import math

import torch
from torch import Tensor

from lgrl.data import Steps
from lgrl.errors import UserError, require_not_negative, require_positive
from lgrl.methods.goal_classes import ClassificationGoalLoss
from lgrl.methods.goal_matching import ContrastiveGoalLoss
from lgrl.methods.goal_storage import GoalStateFinder, GoalStorage
from lgrl.methods.method import Host, Method
from lgrl.networks import Observation
from lgrl.networks.shapes import resolve_size, select_indices
from lgrl.resumable import State

_MAX_SCORED_FRAMES = 192  # of each rollout's goal states, for the accuracy


class Gace(Method):
    """Adds the goal discriminator's cross-entropy to the loss, from when the storage can fill a batch.

    If the network's fusion computes match scores, as FiLM does, the discriminator matches a goal state against
    missions. Otherwise it has a class for each goal, as published.

    Args:
        weight: The loss's weight, relative to the agent's mean loss per step.
        batch_size: Goal states in each update.
        capacity: The maximum number of stored goal states.
        offset: How many steps before a success its frame is taken.
        freeze_at: The environment step at which the discriminator is frozen and the loss is switched off.
        approach: For matching in the navigation tasks, in place of `offset`: of this many steps before a success,
            a frame is stored if its action is the episode's last action, or is forward before a stop.
    """

    def __init__(
        self,
        weight: float = 0.1,
        batch_size: int = 50,
        capacity: int = 20_000,
        offset: int = 2,
        freeze_at: int | None = None,
        approach: int = 6,
    ) -> None:
        super().__init__()
        require_not_negative(weight=weight, offset=offset, freeze_at=freeze_at or 0)
        require_positive(batch_size=batch_size)
        if approach < 2:
            raise UserError(f"GACE excludes an approach's last step, so approach must be at least 2, got {approach}.")
        if capacity < batch_size:
            raise UserError(f"GACE's capacity must be at least its batch_size ({batch_size}), got {capacity}.")
        self.weight, self.batch_size, self.capacity = weight, batch_size, capacity
        self.freeze_at, self.offset, self.approach = freeze_at, offset, approach

    def setup(self, host: Host) -> None:
        task, self._host = host.task, host
        if not task.has_missions:
            raise UserError("GACE learns which goal a frame shows, and this environment has no missions.")
        self.storage = GoalStorage(self.capacity, task.image_size)
        match_shape = host.network.fusion.match_shape
        self._goal_loss = (
            ContrastiveGoalLoss(host, match_shape, self.offset, self.approach)
            if match_shape
            else ClassificationGoalLoss(host, self, self.offset)
        )
        self.discriminator, self._finder = self._goal_loss.discriminator, GoalStateFinder(self._goal_loss.offset)

    def compute_goal_score(self, image: Tensor, goal: Tensor, observation: Observation) -> Tensor:
        return self._goal_loss.compute_goal_score(self._host.network.vision(image), goal, observation)

    @property
    def is_capturable(self) -> bool:  # type: ignore[override]
        return self.freeze_at is None

    @property
    def is_frozen(self) -> bool:
        return self.freeze_at is not None and self.env_steps >= self.freeze_at

    def get_mission_ids(self) -> Tensor:
        return self._goal_loss.get_mission_ids(self.storage.labels)

    def experience(self) -> State:
        assert self._host.missions is not None
        texts = self._host.missions.get_texts(self.get_mission_ids().unique().tolist())
        return {"storage": self.storage.state_dict(), "history": self._finder.history, "missions": texts}

    def recall(self, experience: State) -> None:
        assert self._host.missions is not None
        self.storage.load_state_dict(experience["storage"])
        self._finder.history = experience["history"]
        self._host.missions.add_texts(experience["missions"])

    def experience_bytes(self) -> int:
        return self.capacity * math.prod(self._host.task.observation_space["image"].shape)

    @torch.no_grad()
    def observe(self, steps: Steps) -> None:
        if self.is_frozen:
            self.discriminator.requires_grad_(False)
        frames, labels, valid = self._goal_loss.find_goal_states(steps, self._finder)
        self._log_accuracy(frames, labels, valid)  # on goal states that have not been trained on
        self.storage.add(frames, labels, valid)

    def _log_accuracy(self, frames: Tensor, labels: Tensor, valid: Tensor) -> None:
        """Scores evenly spaced valid frames, at most `_MAX_SCORED_FRAMES`."""
        stride = (valid.sum() - 1).clamp(min=0) // _MAX_SCORED_FRAMES + 1
        indices, is_scored = select_indices(valid & ((valid.cumsum(0) - 1) % stride == 0), _MAX_SCORED_FRAMES)
        if len(indices):
            features = self._host.network.vision(frames.index_select(0, indices))
            self.metrics.add("accuracy", *self._goal_loss.compute_accuracy(features, labels[indices], is_scored))

    def observe_relabelled(self, episodes: Steps) -> None:
        self.storage.add(*self._goal_loss.find_goal_states(episodes, GoalStateFinder(self._goal_loss.offset)))

    def extra_frames(self) -> Tensor | None:
        self._has_full_batch = self.storage.size >= self.batch_size
        if self.is_frozen or not resolve_size(self._has_full_batch * self.batch_size, self.batch_size):
            return None
        frames, self._labels = self.storage.sample(self.batch_size)
        return frames

    def extra_frames_loss(self, features: Tensor) -> Tensor:
        loss = self._goal_loss.compute_loss(features, self._labels.to(features.device))
        self.metrics.add("loss", loss, self._has_full_batch)
        return self.weight * loss * self._has_full_batch
