"""The instruction encoder of an aligned agent: it gives one goal embedding for all wordings of a goal."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import batched
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from lgrl.goals import GoalEncoder
from lgrl.goals.goal_schema import GoalSchema
from lgrl.networks.goal_parser import GoalEmbedder, GoalParser, select_labels

_BATCH_SIZE = 64
_MAX_CACHED_TEXTS = 8192


class Interpretation(NamedTuple):
    goal: str | None  # None if the sentence asks for none of the task's goals
    probability: float  # of the most probable goal, also if that is too low to be chosen
    embedding: Tensor


class AlignedEncoder(nn.Module):
    """It stays on the CPU and outside the agent's weights, as it runs once for each sentence and RL never trains it."""

    def __init__(self, token_encoder: GoalEncoder, schema: GoalSchema, token_width: int, size: int) -> None:
        super().__init__()
        self.token_encoder, self.schema, self._sizes = token_encoder, schema, (token_width, size)
        self.parser, self.embedder = GoalParser(token_width, schema), GoalEmbedder(schema, size)
        self.provenance: dict[str, Any] = {}  # what it was trained on, for the run's summary
        self._cache: dict[str, Interpretation] = {}

    def to_checkpoint_entry(self) -> dict[str, Any]:
        architecture = {"schema": asdict(self.schema), "sizes": self._sizes}
        return architecture | {"weights": self.state_dict(), "provenance": self.provenance}

    @staticmethod
    def from_checkpoint_entry(content: dict[str, Any], token_encoder: GoalEncoder) -> AlignedEncoder:
        with torch.random.fork_rng([]):
            encoder = AlignedEncoder(token_encoder, GoalSchema(**content["schema"]), *content["sizes"])
        encoder.load_state_dict(content["weights"])
        encoder.provenance = content["provenance"]
        return encoder.requires_grad_(False)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        return self.embedder(self._parse_tokens(tokens, mask)[0])

    def _parse_tokens(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return select_labels(self.parser(tokens, mask), self.embedder.field_masks)

    def interpret_texts(self, texts: Sequence[str]) -> list[Interpretation]:
        if len(self._cache) > _MAX_CACHED_TEXTS:
            self._cache = {}
        new_texts = sorted(dict.fromkeys(text for text in texts if text not in self._cache), key=len)
        for batch in batched(new_texts, _BATCH_SIZE, strict=False):
            self._cache.update(zip(batch, self._interpret_batch(batch), strict=True))
        return [self._cache[text] for text in texts]

    @torch.inference_mode(False)
    @torch.no_grad()
    @torch.autocast("cpu", enabled=False)
    def _interpret_batch(self, texts: Sequence[str]) -> list[Interpretation]:
        tokens = nn.utils.rnn.pad_sequence(encode_unit_tokens(self.token_encoder, texts), batch_first=True)
        labels, probabilities = self._parse_tokens(tokens, tokens.any(dim=-1).float())
        goals = map(self.schema.to_goal_name, labels.tolist())
        return list(map(Interpretation, goals, probabilities.tolist(), self.embedder(labels), strict=True))


def encode_unit_tokens(encoder: GoalEncoder, texts: Sequence[str]) -> list[Tensor]:
    """Return [token, width] for each text, with vectors of length 1."""
    return [
        nn.functional.normalize(torch.as_tensor(tokens, dtype=torch.float32), dim=-1)
        for tokens in encoder.encode_tokens(texts)
    ]
