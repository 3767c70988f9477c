"""A spatial softmax (Levine et al., 2016): the expected position of each channel's activation."""

import math
from typing import Any

import torch
from torch import Tensor, nn

_INVERSE_TEMPERATURE = 3.0  # so that a small object can dominate a channel's softmax at initialisation


class _SpatialSoftmax(torch.autograd.Function):
    """Operates on whole rows of the maps, since torch is slow along a last dimension of a few channels.

    Its analytic gradient takes a quarter of autograd's time on maps of this size.
    """

    @staticmethod
    def forward(context: Any, maps: Tensor, y_coordinates: Tensor, x_coordinates: Tensor) -> Tensor:
        rows, row_shape, gain = maps.flatten(2), maps.shape[2:], _INVERSE_TEMPERATURE / math.log(2)
        maximum = rows.amax(dim=1).unflatten(1, row_shape).amax(dim=1)
        weights = torch.add((-gain * maximum).repeat(1, len(x_coordinates))[:, None], rows, alpha=gain).exp2_()
        column_sums = (torch.stack([torch.ones_like(y_coordinates), y_coordinates]) @ weights).unflatten(2, row_shape)
        weight_sum, y_sum = column_sums.sum(dim=2).unbind(dim=1)
        positions = torch.stack([y_sum, x_coordinates @ column_sums[:, 0]], dim=1) / weight_sum[:, None]
        context.save_for_backward(weights.view(maps.shape), weight_sum, positions, y_coordinates, x_coordinates)
        return positions

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> tuple[Tensor, None, None]:
        """A cell's gradient is its softmax weight times its offset from the mean, dotted with `grad_output`."""
        weights, weight_sum, positions, y_coordinates, x_coordinates = context.saved_tensors
        grad_output = grad_output * (_INVERSE_TEMPERATURE / weight_sum[:, None])
        row_terms = grad_output[:, :1] * (y_coordinates[:, None] - positions[:, :1])
        column_terms = grad_output[:, 1:] * (x_coordinates[:, None] - positions[:, 1:])
        return (row_terms[:, :, None] + column_terms[:, None]).mul_(weights), None, None


class Keypoints(nn.Module):
    y_coordinates: Tensor
    x_coordinates: Tensor

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.register_buffer("y_coordinates", torch.linspace(-2, 2, height), persistent=False)
        self.register_buffer("x_coordinates", torch.linspace(-2, 2, width), persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        """Maps [frame, height, width, channel] to [frame, 2 * channels]."""
        with torch.autocast(maps.device.type, enabled=False):  # this softmax is several times slower in bfloat16
            positions: Tensor = _SpatialSoftmax.apply(
                maps.to(self.y_coordinates.dtype), self.y_coordinates, self.x_coordinates
            )
        return positions.flatten(1)
