"""Sentence vectors from sentence-transformers."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from lgrl.errors import UserError
from lgrl.goals.encoder import GoalEncoder
from lgrl.goals.sentence_model import load_model
from lgrl.goals.words import split_words

# Instructions that differ in one word have close vectors, so their common component is subtracted: the mean
# of these templates with these nouns. Stored agents depend on it, so the lists must never change.
_TEMPLATES = ("Get the {}", "Go to the {}", "Reach the {}")
_NOUNS = (
    *("apple", "bicycle", "book", "bottle", "candle", "clock", "coat", "dog", "flower", "guitar", "hammer"),
    *("ladder", "letter", "phone", "rock", "rope", "shoe", "spoon", "truck", "window"),
)


class SentenceEncoder(GoalEncoder):
    """A sentence-transformers model, which has an open vocabulary.

    Args:
        model: Its name on huggingface.co, or its directory.
        in_context: Compute token vectors in one pass over the sentence, instead of encoding each word separately.
            That costs one forward pass per new sentence, instead of one per new word.
    """

    def __init__(self, model: str = "sentence-transformers/all-MiniLM-L6-v2", in_context: bool = False) -> None:
        self.model, self.in_context = model, in_context

    @property
    def space(self) -> str:
        return self.model

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        return np.array([_embed_text(self.model, text)[0] for text in texts])

    def encode_tokens(self, texts: Sequence[str]) -> list[np.ndarray]:
        return list(map(self._encode_tokens, texts))

    def _encode_tokens(self, text: str) -> np.ndarray:
        if self.in_context and (token_vectors := _embed_text(self.model, text)[1]) is not None:
            return token_vectors
        return np.array([_embed_word(self.model, word) for word in split_words(text) or [text]])

    def exceeds_token_limit(self, text: str) -> bool:
        return _exceeds_token_limit(self.model, text)

    def centre(self) -> np.ndarray:
        return _compute_centre(self.model)


@lru_cache(maxsize=1024)  # `encode` and `encode_tokens` share one forward pass
def _embed_text(model: str, text: str) -> tuple[np.ndarray, np.ndarray | None]:
    """Returns the pooled vector and the token vectors, which are None for a static-embedding model.

    Texts are not batched, as rounding would depend on the batch, and resuming would not be exact.
    """
    chunks = _split_text(model, text)
    outputs = [load_model(model).encode([chunk], output_value=None, show_progress_bar=False)[0] for chunk in chunks]
    pooled = np.mean([output["sentence_embedding"].float().numpy() for output in outputs], axis=0)
    if not pooled.any():
        raise UserError(f"{model} has no vector for any token of {text!r}.")
    if "token_embeddings" not in outputs[0]:
        return pooled, None
    return pooled, np.concatenate([output["token_embeddings"].float().numpy() for output in outputs])


def _exceeds_token_limit(model: str, text: str) -> bool:
    """The limit includes the special tokens and the model's default prompt."""
    transformer = load_model(model)
    if transformer.max_seq_length in (None, math.inf):
        return False
    prompt = transformer.prompts.get(transformer.default_prompt_name)
    features = transformer.preprocess(
        [text], prompt, processing_kwargs={"text": {"truncation": False, "verbose": False}}
    )
    return bool(features["input_ids"].numel() > transformer.max_seq_length)


def _split_text(model: str, text: str) -> list[str]:
    """Halve `text`, between words if it has several, until each chunk is within the model's token limit."""
    if not _exceeds_token_limit(model, text):
        return [text]
    units, separator = (words, " ") if len(words := text.split()) > 1 else (list(text), "")
    if len(units) < 2:
        raise UserError(f"The max_seq_length of {model}, {load_model(model).max_seq_length}, is too low for {text!r}.")
    halves = units[: len(units) // 2], units[len(units) // 2 :]
    return [chunk for half in halves for chunk in _split_text(model, separator.join(half))]


@lru_cache(maxsize=1 << 16)
def _embed_word(model: str, word: str) -> np.ndarray:
    return _embed_text(model, word)[0]


@cache
def _compute_centre(model: str) -> np.ndarray:
    sentences = [template.format(noun) for template in _TEMPLATES for noun in _NOUNS]
    return load_model(model).encode(sentences, show_progress_bar=False).mean(axis=0)
