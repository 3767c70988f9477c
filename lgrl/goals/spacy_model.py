"""Word vectors from a spaCy model."""

import shlex
import sys
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lgrl.errors import UserError
from lgrl.goals.encoder import describe_load_error
from lgrl.goals.words import WordEncoder


class SpacyEncoder(WordEncoder):
    """spaCy's word vectors.

    Args:
        model: An installed spaCy model with word vectors, or its directory.
    """

    suggested_encoders = "-c encoder/sentence"

    def __init__(self, model: str = "en_core_web_lg") -> None:
        self.model = model

    @property
    def space(self) -> str:
        return f"spaCy's {self.model}"

    def look_up_vectors(self, words: Collection[str]) -> dict[str, np.ndarray]:
        vocabulary = _load_vocabulary(self.model)
        return {word: np.array(vocabulary.get_vector(word)) for word in words if vocabulary.has_vector(word)}


@cache
def _load_vocabulary(model: str) -> Any:
    import spacy

    try:
        vocabulary = spacy.load(model, config={"nlp": {"pipeline": [], "disabled": []}}).vocab
    except Exception as error:  # each file format's library has its own exception types
        if spacy.util.is_package(model) or Path(model).exists():
            raise UserError(f"The spaCy model {model} cannot be loaded. {describe_load_error(error)}") from error
        raise UserError(
            f"The spaCy model {model} is not installed. "
            f"Run: {shlex.join([sys.executable, '-m', 'spacy', 'download', model])}"
        ) from error
    if not vocabulary.vectors.size:
        raise UserError(f"The spaCy model {model} has no word vectors. Use one that has, such as en_core_web_lg.")
    return vocabulary
