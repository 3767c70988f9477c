"""An instruction encoder and a fusion that have no grammar built in."""

import torch
from torch import Tensor, nn

from lgrl.networks.fusion import Fusion
from lgrl.networks.instruction import InstructionEncoder
from lgrl.networks.observation import Observation
from lgrl.networks.self_attention import SelfAttentionLayer

_WIDTH, _LAYER_COUNT, _QUERY_COUNT = 64, 2, 4
_MIXED_CHANNELS, _TARGET_COUNT = 32, 2


class TransformerInstruction(InstructionEncoder):
    """Self-attention over the tokens, which learned queries then pool."""

    reads_tokens = True

    def __init__(self, width: int, size: int) -> None:
        super().__init__(width, size)
        self.embed = nn.Linear(width, _WIDTH, bias=False)
        nn.init.normal_(self.embed.weight)  # token vectors have unit norm
        self.layers = nn.ModuleList(SelfAttentionLayer(_WIDTH) for _ in range(_LAYER_COUNT))
        self.norm, self.queries = nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, _QUERY_COUNT)
        self.output = nn.Sequential(nn.Linear(_QUERY_COUNT * _WIDTH, size), nn.LayerNorm(size))

    def forward(self, observation: Observation) -> Tensor:
        tokens = observation["mission_tokens"]
        mask, positions = tokens.any(dim=-1).float(), torch.arange(tokens.shape[1], device=tokens.device).float()
        states = self.embed(tokens)
        for layer in self.layers:
            states = layer(states, mask, positions - positions[:, None])
        states = self.norm(states)
        weights = (self.queries(states) + 1e4 * (mask[..., None] - 1)).softmax(dim=1)
        return self.output((weights.mT @ states).flatten(1))


class QueryFusion(Fusion):
    """The goal scales and shifts each position of a feature map, and gives queries that are matched with each one.

    The output ends with the softplus of those match logits.
    """

    def __init__(self, positions: int, channels: int, goal_size: int, size: int) -> None:
        super().__init__()
        self.match_shape, self._match_size = (_TARGET_COUNT, positions), _TARGET_COUNT * positions
        self._map_shape, self.size = (positions, channels), size + self._match_size
        self.film, self.query = nn.Linear(goal_size, 2 * channels), nn.Linear(goal_size, _TARGET_COUNT * channels)
        self.mix = nn.Linear(channels, _MIXED_CHANNELS)
        input_size = positions * _MIXED_CHANNELS + self._match_size
        self.project = nn.Sequential(nn.Linear(input_size, size), nn.LayerNorm(size), nn.ReLU())

    def _compute_queries(self, goal: Tensor) -> Tensor:
        return self.query(goal).unflatten(-1, (_TARGET_COUNT, -1)) / self._map_shape[1] ** 0.5

    def compute_match_scores(self, features: Tensor, goals: Tensor) -> Tensor:
        return torch.einsum("fxc,gtc->fgtx", features.unflatten(-1, self._map_shape), self._compute_queries(goals))

    def get_query_features(self, features: Tensor, fused: Tensor) -> Tensor:
        return fused[..., -self._match_size :]

    def get_encoder_layers(self) -> list[nn.Module]:
        return [self.film, self.query, self.mix]

    def forward(self, features: Tensor, goal: Tensor) -> Tensor:
        maps, (scale, shift) = features.unflatten(-1, self._map_shape), self.film(goal)[..., None, :].chunk(2, dim=-1)
        matches = nn.functional.softplus(self._compute_queries(goal) @ maps.mT).flatten(-2)
        mixed = self.mix(torch.addcmul(shift, maps, 1 + scale).relu()).relu().flatten(-2)
        return torch.cat([self.project(torch.cat([mixed, matches], dim=-1)), matches], dim=-1)
