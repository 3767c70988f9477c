"""Fusion on a feature map: the goal scales and shifts each channel (FiLM, Perez et al., 2018)."""

import torch
from torch import Tensor, nn

from lgrl.networks.fusion import Fusion

_SLOT_CHANNELS = 8  # output channels of each slot at each position. The first is the slot's logit
_OFFSET_GAIN = 4.0  # so that `offset_logits` learns as fast as the weight matrices do


class Film(Fusion):
    """Its weights are shared between the positions of the feature map.

    A position's slot logit is linear in the goal, so each word adds its own term. With four slots, a position matches
    the goal if it has what the first describes, has what the second describes nearby, and lacks what the third
    describes. The fourth describes a subgoal to reach first. The output ends with the softplus of the match logits.
    """

    offsets: Tensor

    def __init__(self, positions: int, channels: int, goal_size: int, slots: int, size: int, bypass: int = 0) -> None:
        """`bypass` channels of each position are not modulated, as walls and doors do not depend on the goal."""
        super().__init__()
        self.positions, self.slots = positions, slots
        self.match_shape = (1 if slots == 1 else 2), positions
        self._match_size = self.match_shape[0] * positions
        self.film, self.mix = nn.Linear(goal_size // slots, 2 * channels), nn.Linear(channels, _SLOT_CHANNELS)
        self.bypass = nn.Linear(channels, bypass) if bypass else None
        input_size = positions * (slots * (_SLOT_CHANNELS - 1) + bypass) + self._match_size
        self.project = nn.Sequential(nn.Linear(input_size, size), nn.LayerNorm(size), nn.ReLU())
        self.size = size + self._match_size
        if slots > 1:
            # One for each offset between two positions, and a last one for a neighbour that is out of view.
            self.offset_logits = nn.Parameter(torch.zeros(2 * positions))
            indices = torch.arange(positions)
            self.register_buffer("offsets", indices[:, None] - indices + positions - 1, persistent=False)

    def _compute_scale_and_shift(self, goal: Tensor) -> tuple[Tensor, Tensor]:
        scale, shift = self.film(goal.unflatten(-1, (self.slots, -1))).chunk(2, dim=-1)
        return 1 + scale, shift

    def _combine_slots(self, slot_logits: Tensor) -> Tensor:
        """Maps [..., slot, position] to match logits, [..., target, position]."""
        if self.slots == 1:
            return slot_logits
        goal, neighbour, excluded, subgoal = slot_logits.float().unbind(-2)
        # A log-sum-exp over the neighbour's positions, as a matrix product.
        maximum = neighbour.detach().amax(dim=-1, keepdim=True).clamp(min=0)
        offset_logits = _OFFSET_GAIN * self.offset_logits
        in_view = (neighbour - maximum).exp() @ offset_logits[self.offsets].exp() / self.positions
        nearby = (in_view + (offset_logits[-1] - 1 - maximum).exp()).log() + maximum
        return torch.stack([goal + nearby - nn.functional.softplus(excluded - 2), subgoal], dim=-2)

    def compute_match_scores(self, features: Tensor, goals: Tensor) -> Tensor:
        (scale, shift), weight = self._compute_scale_and_shift(goals), self.mix.weight[0]
        slot_logits = torch.einsum("fxc,gsc->fgsx", features.unflatten(-1, (self.positions, -1)), scale * weight)
        return self._combine_slots(slot_logits + (shift @ weight + self.mix.bias[0])[..., None])

    def get_query_features(self, features: Tensor, fused: Tensor) -> Tensor:
        return fused[..., -self._match_size :]

    def get_encoder_layers(self) -> list[nn.Module]:
        return [self.film, self.mix]

    def forward(self, features: Tensor, goal: Tensor) -> Tensor:
        scale, shift = (values[..., None, :] for values in self._compute_scale_and_shift(goal))
        maps = self.mix(torch.addcmul(shift, features.unflatten(-1, (1, self.positions, -1)), scale))
        matches = nn.functional.softplus(self._combine_slots(maps[..., 0])).flatten(-2)
        bypassed = [self.bypass(features.unflatten(-1, (self.positions, -1))).flatten(-2)] if self.bypass else []
        inputs = torch.cat([maps[..., 1:].relu().flatten(-3), matches, *bypassed], dim=-1)
        return torch.cat([self.project(inputs), matches], dim=-1)
