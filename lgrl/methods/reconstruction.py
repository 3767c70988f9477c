"""The baselines that reconstruct frames from the feature extractor's output: an autoencoder and a VAE."""

import math

import torch
from torch import Tensor, nn

from lgrl.data import Steps
from lgrl.errors import require_not_negative, require_positive
from lgrl.methods.method import Host, Method


class Decoder(nn.Module):
    """Maps latent codes to frames, [n, height, width, channel], in the range -0.5 to 0.5."""

    def __init__(self, code: int, shape: tuple[int, ...]) -> None:
        super().__init__()
        *self.image_size, channels = shape
        grid = [math.ceil(side / 8) for side in self.image_size]
        self.layers = nn.Sequential(
            nn.Linear(code, 32 * grid[0] * grid[1]),
            nn.ReLU(),
            nn.Unflatten(1, (32, grid[0], grid[1])),
            nn.ConvTranspose2d(32, 32, 4, 2, 1),
            nn.ReLU(),
            nn.ConvTranspose2d(32, channels, 4, 4),
        )

    def forward(self, code: Tensor) -> Tensor:
        return self.layers(code)[..., : self.image_size[0], : self.image_size[1]].permute(0, 2, 3, 1)


def compute_pixel_error(reconstruction: Tensor, image: Tensor) -> Tensor:
    """Returns the mean squared error, with `image` scaled to the decoder's range."""
    return nn.functional.mse_loss(reconstruction.float(), image / 255 - 0.5)


def compute_kl_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Returns the KL divergence from the unit Gaussian, summed over a code and averaged over codes."""
    return (mean.square() + log_variance.exp() - 1 - log_variance).sum(dim=-1).mean() / 2


class _Reconstruction(Method):
    def __init__(self, weight: float, frames: int) -> None:
        super().__init__()
        require_not_negative(weight=weight)
        require_positive(frames=frames)
        self.weight, self.frames = weight, frames

    def compute_reconstruction_loss(self, features: Tensor, image: Tensor) -> Tensor:
        raise NotImplementedError

    def loss(self, steps: Steps, features: Tensor) -> Tensor:
        indices = steps.sample_indices(self.frames)
        loss = self.compute_reconstruction_loss(features[indices], steps.image[indices])
        self.metrics.add("loss", loss)
        return self.weight * loss


class Autoencoder(_Reconstruction):
    """The regularised autoencoder of SAC+AE (Yarats et al., 2021).

    Args:
        weight: The loss's weight, relative to the agent's loss.
        frames: How many of each batch's frames are reconstructed.
        code_penalty: Weight of half the features' squared norm.
    """

    def __init__(self, weight: float = 1.0, frames: int = 64, code_penalty: float = 1e-6) -> None:
        super().__init__(weight, frames)
        require_not_negative(code_penalty=code_penalty)
        self.code_penalty = code_penalty

    def setup(self, host: Host) -> None:
        self.decoder = Decoder(host.network.vision.size, host.task.observation_space["image"].shape)

    def compute_reconstruction_loss(self, features: Tensor, image: Tensor) -> Tensor:
        return (
            compute_pixel_error(self.decoder(features), image)
            + self.code_penalty * features.square().sum(-1).mean() / 2
        )


class Vae(_Reconstruction):
    """A variational autoencoder on top of the features.

    Args:
        weight: The loss's weight, relative to the agent's loss.
        frames: How many of each batch's frames are reconstructed.
        code: Width of the latent code.
        beta: Weight of the KL term, relative to a frame's summed squared error.
    """

    def __init__(self, weight: float = 1.0, frames: int = 64, code: int = 32, beta: float = 0.1) -> None:
        super().__init__(weight, frames)
        require_positive(code=code)
        require_not_negative(beta=beta)
        self.code, self.beta = code, beta

    def setup(self, host: Host) -> None:
        self.posterior = nn.Linear(host.network.vision.size, 2 * self.code)
        self.decoder = Decoder(self.code, host.task.observation_space["image"].shape)

    def compute_reconstruction_loss(self, features: Tensor, image: Tensor) -> Tensor:
        mean, log_variance = self.posterior(features).chunk(2, dim=-1)
        code = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        return (
            compute_pixel_error(self.decoder(code), image)
            + self.beta * compute_kl_divergence(mean, log_variance) / image[0].numel()
        )
