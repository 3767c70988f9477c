"""The feature extractor. It never sees the instruction, so goal labels cannot leak through it."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from lgrl.errors import UserError, require_positive
from lgrl.networks.columns import Columns
from lgrl.networks.frame_norm import FrameNorm
from lgrl.networks.keypoints import Keypoints
from lgrl.networks.observation import ObservationEncoder
from lgrl.networks.precision import autocast_bfloat16

Normalisation = Literal["layer", "batch", "frame"]


def standardise_frames(image: Tensor) -> Tensor:
    """Normalises each frame of `image`, [frame, height, width, channel], to zero mean colour and unit variance."""
    _, height, width, channels = image.shape
    rows = image.flatten(2).float()  # whole rows, since torch is slow along a last dimension of 3
    mean = rows.sum(dim=1).unflatten(1, (width, channels)).sum(dim=1) / (height * width)
    centred = rows - mean.repeat(1, width)[:, None]
    return nn.functional.rms_norm(centred, centred.shape[1:], eps=1.0).view(image.shape)


class Vision(ObservationEncoder):
    def __init__(
        self,
        space: spaces.Box,
        convolutions: Sequence[tuple[int, int, int]],
        features: int | None,
        normalisation: Normalisation,
        keypoints: bool,
        bfloat16: bool = False,
        columns: int | None = None,
        cells: bool = False,
        standardise: bool = False,
    ) -> None:
        super().__init__()
        self._learns_in_bfloat16, self._standardises = bfloat16, standardise
        self.is_batch_invariant = normalisation == "layer"
        layers: list[nn.Module] = []
        height, width, channels = space.shape
        # Every level of 0 to 255 stays exact in bfloat16, also after its scaling. Other bounded values get that range.
        low, high = (0, 256) if space.dtype == np.uint8 else (float(space.low.min()), float(space.high.max()))
        self._scale = 4 / (high - low) if 0 < high - low < 1e30 else 1.0
        self._shift = torch.tensor(-2.0 - low * self._scale if 0 < high - low < 1e30 else 0.0)
        for out_channels, kernel, stride in convolutions:
            require_positive(channels=out_channels, kernel=kernel, stride=stride)
            padding = max(kernel - stride + 1, 0) // 2
            layers.append(nn.Conv2d(channels, out_channels, kernel, stride, padding))
            if normalisation != "layer":
                layers.append((nn.BatchNorm2d if normalisation == "batch" else FrameNorm)(out_channels))
            layers.append(nn.ReLU(inplace=normalisation != "frame"))  # in place on a view, its gradient is copied
            height, width = ((side + 2 * padding - kernel) // stride + 1 for side in (height, width))
            channels = out_channels
            if min(height, width) < 1:
                raise UserError(f"network.convolutions leave nothing of a frame of {space.shape[0]}×{space.shape[1]}.")
        # Keypoints take the last maps as they are: the softmax is their non-linearity.
        self.convolutions = nn.Sequential(*(layers[:-1] if keypoints else layers))
        self.pool: nn.Module = Keypoints(height, width) if keypoints else nn.Flatten()
        pooled_size = (2 if keypoints else height * width) * channels
        if columns is not None:
            self.pool = Columns(height, width, channels, columns, cells)
            pooled_size = self.pool.count * columns
            self.map_shape = (self.pool.count, columns) if features is None else None
            self.map_rows = self.pool.count // width
        self.projection: nn.Module = nn.Identity()
        if features is not None:
            norm = nn.LayerNorm(features) if normalisation == "layer" else nn.Identity()
            self.projection = nn.Sequential(nn.Linear(pooled_size, features), norm, nn.ReLU())
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.orthogonal_(layer.weight, nn.init.calculate_gain("relu"))
                assert layer.bias is not None
                nn.init.zeros_(layer.bias)
        self.size = pooled_size if features is None else features

    def _scale_pixels(self, image: Tensor, dtype: torch.dtype) -> Tensor:
        if self._standardises:
            return standardise_frames(image).to(dtype)
        pixels = image.to(dtype)
        # Converting uint8 made a copy, so that can be scaled in place.
        return torch.add(self._shift, pixels, alpha=self._scale, out=pixels if image.dtype == torch.uint8 else None)

    def forward(self, image: Tensor) -> Tensor:
        """Maps [..., height, width, channel] to [..., features]."""
        with autocast_bfloat16(
            self._learns_in_bfloat16 and (self.training or image.dim() > 4), image
        ) as autocast_context:
            pixels = self._scale_pixels(image.flatten(0, -4), torch.bfloat16 if autocast_context else torch.float32)
            # Frames stay channels-last in memory throughout, which is both free and the fastest on a CPU.
            pixels = pixels.permute(0, 3, 1, 2)
            for layer in self.convolutions:
                if isinstance(layer, FrameNorm):
                    layer.uses_batch_statistics = self.training and image.dim() == 4  # a policy learns from sequences
            maps = self.convolutions(pixels).permute(0, 2, 3, 1)
            return self.projection(self.pool(maps).unflatten(0, image.shape[:-3])).float()
