"""The base classes of observation encoders, and the default encoder for a key that is not an image."""

import math
from collections.abc import Mapping

from gymnasium import spaces
from torch import Tensor, nn

from lgrl.errors import UserError

# The task's observation keys, the encoded mission, `last_action` and `is_init`. All share their leading dimensions:
# [environment] or [sequence, step].
Observation = Mapping[str, Tensor]

_GAIN = 3.0  # so that a few values are not dominated by the many image features


class ObservationEncoder(nn.Module):
    """Maps [..., *space.shape] to [..., size]. It is instantiated as `cls(space, **settings)`."""

    size: int
    is_batch_invariant = False  # whether concatenating batches leaves each one's output unchanged
    map_shape: tuple[int, int] | None = None  # (positions, channels), if its output is a flattened feature map
    map_rows = 1  # of those positions, which are in row-major order


class FeatureMapEncoder(ObservationEncoder):
    """An image encoder that FiLM can modulate. Pass `__init__` the shape of what `compute_feature_map` returns."""

    def __init__(self, height: int, width: int, channels: int) -> None:
        super().__init__()
        self._expected_shape = height, width, channels
        self.map_shape, self.size = (height * width, channels), height * width * channels
        self.map_rows = height

    def compute_feature_map(self, images: Tensor) -> Tensor:
        """Maps [frame, *space.shape] to [frame, height, width, channels]."""
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        maps = self.compute_feature_map(images.reshape(-1, *images.shape[-3:]))
        if maps.shape[1:] != self._expected_shape:
            raise UserError(
                f"{type(self).__name__}.compute_feature_map must return (height, width, channels) = "
                f"{self._expected_shape} for each frame, got {tuple(maps.shape[1:])}."
            )
        return maps.reshape(*images.shape[:-3], self.size)


class FlattenEncoder(ObservationEncoder):
    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        self.size, self._dimensions = math.prod(space.shape), len(space.shape)

    def forward(self, values: Tensor) -> Tensor:
        return _GAIN * (values.flatten(-self._dimensions) if self._dimensions else values[..., None])
