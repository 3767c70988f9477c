"""Goals as one-hot vectors: the baseline without language."""

from collections.abc import Mapping, Sequence

import numpy as np

from lgrl.errors import UserError
from lgrl.goals.encoder import GoalEncoder


class OneHotEncoder(GoalEncoder):
    """Has one dimension for each target of the task, including those that are not among the run's goals."""

    has_meaning = False

    def __init__(self) -> None:
        self._instructions: list[str] = []

    @property
    def space(self) -> str:
        return "one-hot"

    def prepare(self, targets: Mapping[str, str]) -> None:
        self._instructions = list(targets.values())

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        for text in texts:
            if text not in self._instructions:
                raise UserError(f"One-hot vectors exist only for the task's own instructions, not for {text!r}.")
        return np.eye(len(self._instructions), dtype=np.float32)[[self._instructions.index(text) for text in texts]]

    def encode_tokens(self, texts: Sequence[str]) -> list[np.ndarray]:
        return list(self.encode(texts)[:, None])
