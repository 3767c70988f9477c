"""The normalisation of Kim et al.'s network."""

from typing import Any

import torch
from torch import Tensor, nn


class _PerFrameNorm(torch.autograd.Function):
    """Normalises [frame, position, channel] over positions. torch's `group_norm` is six times slower in this layout."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
        centred = inputs - inputs.mean(dim=1, keepdim=True)
        inverse_std = ((centred * centred).mean(dim=1, keepdim=True) + eps).rsqrt()
        context.save_for_backward(centred, inverse_std, weight)
        return torch.addcmul(bias, centred, inverse_std * weight)

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        centred, inverse_std, weight = context.saved_tensors
        grad_weight, grad_bias = (
            (grad_output * centred).sum(dim=1, keepdim=True) * inverse_std,
            grad_output.sum(dim=1, keepdim=True),
        )
        scale = inverse_std * weight
        mean_scale = -scale / centred.shape[1]
        grad_input = torch.addcmul(mean_scale * grad_bias, centred, mean_scale * inverse_std * grad_weight).addcmul_(
            grad_output, scale
        )
        return grad_input, grad_weight.sum(dim=(0, 1)), grad_bias.sum(dim=(0, 1)), None


class FrameNorm(nn.BatchNorm2d):
    """Batch norm without running statistics, as in an A3C worker, whose batch is the one frame that it acts on.

    So the policy's frames are normalised individually. Only a batch of stored frames sets `uses_batch_statistics`.
    """

    uses_batch_statistics = False

    def __init__(self, channels: int) -> None:
        super().__init__(channels, track_running_stats=False)

    def forward(self, maps: Tensor) -> Tensor:
        if self.uses_batch_statistics:
            return super().forward(maps)
        flattened = maps.permute(0, 2, 3, 1).flatten(1, 2).to(self.weight.dtype)
        normalised: Tensor = _PerFrameNorm.apply(flattened, self.weight, self.bias, self.eps)
        return normalised.unflatten(1, maps.shape[2:]).permute(0, 3, 1, 2)
