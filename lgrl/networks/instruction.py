"""Instruction encoders, which map a mission's vectors to the goal embedding."""

import torch
from torch import Tensor, nn

from lgrl.errors import UserError
from lgrl.networks.observation import Observation


class InstructionEncoder(nn.Module):
    """Maps missions to embeddings, [mission, size].

    It is instantiated as `cls(width, size, **settings)`, where `width` is the width of the goal encoder's vectors.

    `forward` receives each distinct mission of a batch once: the pooled vectors as `mission`, [mission, width], or with
    `reads_tokens` the token vectors as `mission_tokens`, [mission, token, width], padded with zeros.
    """

    reads_tokens = False
    slots = 1  # or 4, if its output concatenates FiLM's four slots

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.size = size

    @property
    def linear(self) -> nn.Linear:
        """The layer that maps pooled vectors to embeddings, for methods that change only one goal's embedding."""
        raise UserError("Initialising a goal's embedding from another goal's needs --network.instruction pooled.")


class PooledInstruction(InstructionEncoder):
    def __init__(self, width: int, size: int) -> None:
        super().__init__(width, size)
        self.embed = nn.Linear(width, size, bias=False)
        nn.init.normal_(self.embed.weight)  # vectors have unit norm, so embeddings have unit variance

    @property
    def linear(self) -> nn.Linear:
        return self.embed

    def forward(self, observation: Observation) -> Tensor:
        return self.embed(observation["mission"])


class TokenInstruction(InstructionEncoder):
    """A GRU over the tokens, so that the embedding depends on their order."""

    reads_tokens = True

    def __init__(self, width: int, size: int) -> None:
        super().__init__(width, size)
        self.embed = nn.Linear(width, size, bias=False)
        nn.init.normal_(self.embed.weight)
        self.gru, self.norm = nn.GRU(size, size, batch_first=True), nn.LayerNorm(size)

    def forward(self, observation: Observation) -> Tensor:
        tokens = observation["mission_tokens"]
        outputs, _ = self.gru(self.embed(tokens))
        return self.norm(
            outputs[torch.arange(tokens.shape[0], device=tokens.device), tokens.any(dim=-1).sum(dim=-1) - 1]
        )


class SlotInstruction(InstructionEncoder):
    """Each of FiLM's four slots is a gated sum of word embeddings. A gate depends on the surrounding words.

    A word's embedding does not depend on its neighbours, so a new combination of words is a sum of known parts.
    """

    reads_tokens = True
    slots = 4
    decays: Tensor

    def __init__(self, width: int, size: int) -> None:
        super().__init__(width, self.slots * size)
        self.embed = nn.Linear(width, size, bias=False)
        # Small, so that directions outside the training words' span stay near zero, and a synonym is embedded as its
        # projection onto that span.
        nn.init.normal_(self.embed.weight, std=0.1)
        self.register_buffer("decays", torch.tensor([0.3, 0.85]), persistent=False)
        self.gates = nn.Sequential(nn.Linear(5 * size, size), nn.ReLU(), nn.Linear(size, self.slots))

    def forward(self, observation: Observation) -> Tensor:
        words = nn.functional.rms_norm(self.embed(observation["mission_tokens"]), [self.embed.out_features], eps=1e-4)
        positions = torch.arange(words.shape[1], device=words.device)
        preceding_weights = (self.decays[:, None, None] ** ((positions[:, None] - positions).abs() - 1)).tril(-1)
        # [token * direction * decay, token]
        context_weights = torch.cat([preceding_weights, preceding_weights.mT]).transpose(0, 1).flatten(0, 1)
        context = (context_weights @ words).view(*words.shape[:2], -1)
        gates = self.gates(torch.cat([words, context], dim=-1)).sigmoid()
        return nn.functional.rms_norm(gates.mT @ words, [words.shape[-1]]).flatten(1)


@torch.no_grad()
def alias_embedding(layer: nn.Linear, new_vectors: Tensor, source_vectors: Tensor, fixed_vectors: Tensor) -> None:
    """Updates `layer` to map `new_vectors` to the current embeddings of `source_vectors`.

    The embeddings of `fixed_vectors` do not change. It is the minimum-norm update, and is exact if the vectors are
    linearly independent.
    """
    vectors = torch.cat([fixed_vectors, new_vectors]).to(layer.weight)
    targets = layer(torch.cat([fixed_vectors, source_vectors]).to(layer.weight))
    layer.weight += (torch.linalg.pinv(vectors) @ (targets - layer(vectors))).T
