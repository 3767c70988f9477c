"""From a sentence's token vectors to the goal that it asks for, and from that goal to an embedding."""

import torch
from torch import Tensor, nn

from lgrl.goals.goal_schema import NO_GOAL, GoalSchema
from lgrl.networks.self_attention import SelfAttentionLayer

_WIDTH, _LAYERS = 128, 2
_EMBEDDER_WIDTH = 256
MIN_GOAL_PROBABILITY = 0.1  # a higher value rejects more unrelated sentences, and also more indirect requests


class GoalParser(nn.Module):
    """Classifies a sentence's pattern and the value of each field. The pattern counts as field 0."""

    def __init__(self, token_width: int, schema: GoalSchema) -> None:
        super().__init__()
        self.input = nn.Linear(token_width, _WIDTH)
        nn.init.normal_(self.input.weight)  # token vectors have length 1
        self.layers, self.norm = (
            nn.Sequential(*(SelfAttentionLayer(_WIDTH) for _ in range(_LAYERS))),
            nn.LayerNorm(_WIDTH),
        )
        self.gates = nn.Linear(_WIDTH, len(schema.class_features))
        self.heads = nn.ModuleList(_ClassVectors(features, _WIDTH, 0.02) for features in schema.class_features)

    def forward(self, tokens: Tensor, mask: Tensor) -> list[Tensor]:
        """`tokens` is [sentence, token, width], and `mask` is 0 for padding. Returns each field's logits."""
        positions = torch.arange(tokens.shape[1], dtype=tokens.dtype)
        states, offsets = self.input(tokens), positions - positions[:, None]
        for layer in self.layers:
            states = layer(states, mask, offsets)
        states = self.norm(states)
        pooled = ((self.gates(states) - 1).sigmoid() * mask[..., None]).mT @ states
        return [pooled[:, field] @ head().T for field, head in enumerate(self.heads)]


class _ClassVectors(nn.Module):
    """A class's vector is the sum of its features' vectors, so "red box" shares what is learned about "red"."""

    features: Tensor

    def __init__(self, class_features: list[list[int]], width: int, deviation: float) -> None:
        super().__init__()
        longest = max(map(len, class_features))
        rows = [[feature + 1 for feature in features] + [0] * (longest - len(features)) for features in class_features]
        self.register_buffer("features", torch.tensor(rows), persistent=False)
        self.vectors = nn.Parameter(deviation * torch.randn(int(self.features.max()) + 1, width))

    def forward(self) -> Tensor:
        return (nn.functional.embedding(self.features, self.vectors) * (self.features > 0)[..., None]).sum(dim=1)


class GoalEmbedder(nn.Module):
    """Maps a label, which has a class for each field, to a goal embedding."""

    field_masks: Tensor

    def __init__(self, schema: GoalSchema, size: int) -> None:
        super().__init__()
        self.register_buffer("field_masks", torch.tensor(schema.field_masks, dtype=torch.float32), persistent=False)
        self.inputs = nn.ModuleList(_ClassVectors(features, _EMBEDDER_WIDTH, 0.1) for features in schema.class_features)
        self.hidden = nn.Sequential(nn.SiLU(), nn.Linear(_EMBEDDER_WIDTH, _EMBEDDER_WIDTH), nn.SiLU())
        self.output = nn.Linear(2 * _EMBEDDER_WIDTH, size)

    def forward(self, labels: Tensor) -> Tensor:
        """`labels` is [goal, field]. The fields that a pattern lacks are ignored."""
        vectors = [nn.functional.embedding(labels[:, field], table()) for field, table in enumerate(self.inputs)]
        summed = (torch.stack(vectors, dim=1) * self.field_masks[labels[:, 0]][..., None]).sum(dim=1)
        return self.output(torch.cat([summed, self.hidden(summed)], dim=-1))


def select_labels(logits: list[Tensor], field_masks: Tensor) -> tuple[Tensor, Tensor]:
    """Return each sentence's most probable goal as a label, [sentence, field], and that goal's probability.

    Below `MIN_GOAL_PROBABILITY`, the label's pattern is `NO_GOAL`.
    """
    pattern_probabilities, *value_probabilities = (field_logits.softmax(dim=-1) for field_logits in logits)
    maxima = [probabilities.max(dim=-1) for probabilities in (pattern_probabilities[:, 1:], *value_probabilities)]
    pattern, probabilities = maxima[0].indices + 1, torch.stack([maximum.values for maximum in maxima], dim=1)
    probability = (probabilities.log() * field_masks[pattern]).sum(dim=1).exp()
    pattern = torch.where(probability < MIN_GOAL_PROBABILITY, NO_GOAL, pattern)
    return torch.stack([pattern, *(maximum.indices for maximum in maxima[1:])], dim=1), probability
