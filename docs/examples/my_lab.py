"""A method, an encoder and a network part from outside lgrl."""

import zlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from lgrl.data import Steps
from lgrl.goals import GoalEncoder
from lgrl.methods import Host, Method
from lgrl.networks import Memory


class InverseDynamics(Method):
    """Guesses each action from the frames before and after it."""

    def __init__(self, weight: float = 0.1) -> None:
        super().__init__()
        self.weight = weight

    def setup(self, host: Host) -> None:
        self.host = host  # not host.network itself, which would become one of this module's layers
        size = host.network.vision.size
        self.guess = nn.Sequential(nn.Linear(2 * size, 64), nn.ReLU(), nn.Linear(64, len(host.task.actions)))

    def loss(self, steps: Steps, features: Tensor) -> Tensor:
        guess = self.guess(torch.cat([features, self.host.network.vision(steps.next_image)], dim=-1))
        if self.host.task.continuous:
            errors = (guess - steps.action).square().mean(dim=-1)
        else:
            errors = nn.functional.cross_entropy(guess.transpose(1, 2), steps.action, reduction="none")
        loss = steps.mean(errors)
        self.metrics.add("loss", loss)
        return self.weight * loss


class Trigrams(GoalEncoder):
    """Counts runs of three letters, so words that are spelled alike are close."""

    def __init__(self, size: int = 256) -> None:
        self.size = size

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        vectors = np.zeros((len(texts), self.size))
        for row, text in enumerate(f" {text.lower()} " for text in texts):
            for start in range(len(text) - 2):
                vectors[row, zlib.crc32(text[start : start + 3].encode()) % self.size] += 1
        return vectors


class Gru(Memory):
    """A GRU in the LSTM's place."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.cell, self.size, self.state_size = nn.GRUCell(inputs, size), size, size

    def step(self, inputs: Tensor, is_init: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        state = self.cell(inputs, state * ~is_init[:, None])
        return state, state


class WindowAttention(Memory):
    """Attends to the last `window` steps of the episode. The state holds their tokens, each followed by a 1."""

    def __init__(self, inputs: int, size: int, window: int = 8) -> None:
        super().__init__()
        self.embed, self.size, self.window, self.state_size = nn.Linear(inputs, size), size, window, window * (size + 1)

    def compute_attention(self, inputs: Tensor, is_init: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        window, past = self.window, state.unflatten(1, (self.window, -1))
        tokens = torch.cat([past[..., :-1], self.embed(inputs)], dim=1)
        episodes = torch.cat([past[..., -1] - 1, is_init.cumsum(1)], dim=1)  # -1 where the state has no token
        times = torch.arange(tokens.shape[1], device=tokens.device)
        ages = times[window:, None] - times
        is_visible = (episodes[:, window:, None] == episodes[:, None]) & (ages >= 0) & (ages <= window)
        outputs = nn.functional.scaled_dot_product_attention(tokens[:, window:], tokens, tokens, is_visible)
        is_current = (episodes == episodes[:, -1:])[..., None]
        return outputs, torch.cat([tokens, is_current], dim=-1)[:, -window:].flatten(1)

    def forward(self, inputs: Tensor, is_init: Tensor, state: Tensor) -> Tensor:
        return self.compute_attention(inputs, is_init, state)[0]

    def step(self, inputs: Tensor, is_init: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        outputs, state = self.compute_attention(inputs[:, None], is_init[:, None], state)
        return outputs[:, 0], state
