"""The base class of goal encoders."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np


class GoalEncoder(ABC):
    """Maps text to vectors. Load models lazily: an encoder is also instantiated just to validate a config."""

    has_meaning = True  # whether the cosine of two vectors measures semantic similarity

    @property
    def space(self) -> str:
        """The embedding space's name, for messages and checkpoints."""
        return type(self).__name__

    def prepare(self, targets: Mapping[str, str]) -> None:  # noqa: B027  (optional)
        """Called before `encode`. `targets` maps each goal that the task lists to its instruction."""

    @abstractmethod
    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Returns one pooled vector for each text. Raises `UserError` for text that it cannot encode."""

    def encode_tokens(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Returns [token, width] for each text, as wide as `encode`. By default, encodes each word separately."""
        return [self.encode(text.split() or [text]) for text in texts]

    def exceeds_token_limit(self, text: str) -> bool:
        """Return True if the model cannot read `text` in one pass."""
        return False

    def centre(self) -> np.ndarray | float:
        """Returns the offset that is subtracted from pooled vectors.

        It must not depend on the goals, as more may be added.
        """
        return 0.0


def describe_load_error(error: Exception) -> str:
    """Return a model library's exception as one line."""
    return f"{type(error).__name__}: {textwrap.shorten(str(error), 400)}"
