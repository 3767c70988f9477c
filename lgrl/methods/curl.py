"""Contrastive unsupervised representations (Srinivas et al., 2020)."""

import copy

import torch
from torch import Tensor, nn

from lgrl.data import Steps
from lgrl.errors import require_fraction, require_not_negative, require_positive
from lgrl.methods.method import Host, Method
from lgrl.methods.rad import apply_random_shift
from lgrl.networks.averaging import soft_update_params


def compute_info_nce_loss(queries: Tensor, bilinear: Tensor, keys: Tensor) -> Tensor:
    """Returns the cross-entropy of identifying each query's own key among `keys`."""
    return nn.functional.cross_entropy(queries @ bilinear @ keys.T, torch.arange(len(keys), device=keys.device))


class Curl(Method):
    """Two crops of a frame must match: one through the feature extractor, one through its momentum copy.

    Args:
        weight: The loss's weight, relative to the agent's loss.
        frames: How many of each batch's frames are contrasted.
        shift: The maximum offset of a crop, in pixels.
        tau: The Polyak averaging coefficient of the copy.
    """

    def __init__(self, weight: float = 0.05, frames: int = 64, shift: int = 4, tau: float = 0.05) -> None:
        super().__init__()
        require_not_negative(weight=weight, shift=shift)
        require_positive(frames=frames)
        require_fraction(tau=tau)
        self.weight, self.frames, self.shift, self.tau = weight, frames, shift, tau

    def setup(self, host: Host) -> None:
        self._host = host
        size = host.network.vision.size
        self.key_encoder = copy.deepcopy(host.network.vision).requires_grad_(False)
        self.bilinear = nn.Parameter(torch.eye(size) / size**0.5)

    def loss(self, steps: Steps, features: Tensor) -> Tensor:
        image = steps.image[steps.sample_indices(self.frames)]
        queries = self._host.network.vision(apply_random_shift(image, self.shift))
        loss = compute_info_nce_loss(queries, self.bilinear, self.key_encoder(apply_random_shift(image, self.shift)))
        self.metrics.add("loss", loss)
        return self.weight * loss

    def after_update(self) -> None:
        soft_update_params(self.key_encoder, self._host.network.vision, self.tau)
