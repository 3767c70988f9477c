"""Random network distillation (Burda et al., 2019): an intrinsic reward for frames unlike those seen so far."""

import torch
from torch import Tensor, nn

from lgrl.data import Steps
from lgrl.errors import require_not_negative, require_positive
from lgrl.methods.method import Host, Method
from lgrl.networks.vision import Vision

_CONVOLUTIONS = ((16, 4, 4), (16, 3, 2))
_FEATURE_COUNT = 64
_AVERAGING_RATE = 0.01  # of the mean error, for each batch


class Rnd(Method):
    """A predictor learns the output of a fixed random network. Its error on a step's next frame is the reward.

    Args:
        weight: The mean intrinsic reward of a step, in the task's units. Errors are divided by their running mean.
        frames: How many of each batch's frames the predictor learns from.
    """

    _error_moments: Tensor

    def __init__(self, weight: float = 0.02, frames: int = 64) -> None:
        super().__init__()
        require_not_negative(weight=weight)
        require_positive(frames=frames)
        self.weight, self.frames = weight, frames

    def setup(self, host: Host) -> None:
        def create_network() -> nn.Module:
            vision = Vision(host.task.observation_space["image"], _CONVOLUTIONS, _FEATURE_COUNT, "layer", False)
            return nn.Sequential(vision, nn.Linear(_FEATURE_COUNT, _FEATURE_COUNT))

        self.target, self.predictor = create_network().requires_grad_(False), create_network()
        # Running means of the error and of 1. Their ratio has no bias towards the initial zeros.
        self.register_buffer("_error_moments", torch.zeros(2))

    def _compute_errors(self, image: Tensor) -> Tensor:
        return (self.predictor(image) - self.target(image)).float().square().mean(dim=-1)

    def compute_intrinsic_reward(self, steps: Steps) -> Tensor:
        errors = self._compute_errors(steps.next_image)
        mean_error = steps.mean(errors)
        self._error_moments.lerp_(torch.stack([mean_error, torch.ones_like(mean_error)]), _AVERAGING_RATE)
        return self.weight * errors * self._error_moments[1] / self._error_moments[0].clamp(min=1e-12)

    def loss(self, steps: Steps, features: Tensor) -> Tensor:
        loss = self._compute_errors(steps.next_image[steps.sample_indices(self.frames)]).mean()
        self.metrics.add("loss", loss)
        return loss
