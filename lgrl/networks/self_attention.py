"""A transformer layer for sentences."""

import math

import torch
from torch import Tensor, nn

_HEADS = 4


class SelfAttentionLayer(nn.Module):
    """A convolution, then self-attention. Positions are relative, so a sentence can have any length."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.convolution = nn.Sequential(nn.Linear(3 * width, width), nn.ReLU(), nn.Linear(width, width))
        self.projection, self.output = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.direction_weights = nn.Parameter(torch.tensor([2.0, -2.0]).repeat(_HEADS // 2).view(-1, 1, 1))
        self.distance_weights = nn.Parameter(torch.tensor([1.5, 0.0]).repeat_interleave(_HEADS // 2).view(-1, 1, 1))

    def forward(self, states: Tensor, mask: Tensor, offsets: Tensor) -> Tensor:
        """`states` is [sentence, token, width], `mask` is 0 for padding, and `offsets` is [token, token]."""
        padded = nn.functional.pad(self.norms[0](states) * mask[..., None], (0, 0, 1, 1))
        states = states + self.convolution(torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], dim=-1))
        query, key, value = self.projection(self.norms[1](states)).unflatten(-1, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        bias = self.direction_weights * offsets.sign() - self.distance_weights * offsets.abs().log1p()
        scores = query @ key.mT / math.sqrt(query.shape[-1]) + bias + 1e4 * (mask[:, None, None] - 1)
        return states + self.output((scores.softmax(dim=-1) @ value).transpose(1, 2).flatten(2))
