"""Normalises and caches the instruction vectors that a network reads."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from lgrl.errors import UserError
from lgrl.goals.encoder import GoalEncoder

MAX_CACHE_BYTES = 128 << 20  # for pooled and for token vectors, excluding the vocabulary
_MAX_COMPARED_INSTRUCTIONS = 200  # to check that two encoders have the same embedding space

Vectors = dict[str, np.ndarray]  # by text


class _LruCache:
    """Evicts the least recently used vectors above `MAX_CACHE_BYTES`, except for those in `pinned`."""

    def __init__(self, encode: Callable[[list[str]], Sequence[np.ndarray] | np.ndarray], pinned: Vectors) -> None:
        self._encode, self.pinned = encode, dict(pinned)
        self._recent: OrderedDict[str, np.ndarray] = OrderedDict()
        self._byte_count = 0

    def __contains__(self, text: str) -> bool:
        return text in self.pinned or text in self._recent

    def get(self, texts: Sequence[str]) -> list[np.ndarray]:
        pinned, recent = self.pinned, self._recent
        if missing_texts := [text for text in dict.fromkeys(texts) if text not in self]:
            for text, vector in zip(missing_texts, self._encode(missing_texts), strict=True):
                recent[text] = vector.copy()  # a view would keep its whole batch in memory
                self._byte_count += vector.nbytes
        vectors = [pinned[text] if text in pinned else recent[text] for text in texts]
        for text in texts:
            if text in recent:
                recent.move_to_end(text)
        while self._byte_count > MAX_CACHE_BYTES:
            self._byte_count -= recent.popitem(last=False)[1].nbytes
        return vectors

    def pin(self, texts: Sequence[str]) -> None:
        self.pinned |= dict(zip(texts, self.get(texts), strict=True))


class GoalVectors:
    """A cache of centred pooled vectors and of token vectors, all with unit norm.

    The vocabulary is the set of instructions whose vectors are saved in checkpoints, so that they need no encoder.
    """

    def __init__(
        self,
        space: str,
        encoder: Callable[[], GoalEncoder] | None,
        vocabulary: Vectors | None = None,
        token_vocabulary: Vectors | None = None,
    ) -> None:
        """`encoder` is a factory, which is called only for text that is not cached."""
        self.space, self.encoder = space, encoder
        self._pooled_cache = _LruCache(
            lambda texts: _encode_pooled(self._require_encoder(texts), texts), vocabulary or {}
        )
        self._token_cache = _LruCache(
            lambda texts: _encode_tokens(self._require_encoder(texts), texts), token_vocabulary or {}
        )
        self.checkpoint_texts = frozenset(vocabulary or ())  # the vocabulary as it was loaded

    def __deepcopy__(self, _: Any) -> GoalVectors:
        """Copies of a network, such as a target network, share the cache."""
        return self

    def _require_encoder(self, texts: list[str]) -> GoalEncoder:
        if self.encoder is None:
            raise UserError(f"There is no encoder for the new instruction {texts[0]!r}.")
        return self.encoder()

    @property
    def vocabulary(self) -> Vectors:
        return self._pooled_cache.pinned

    @property
    def token_vocabulary(self) -> Vectors:
        return self._token_cache.pinned

    @property
    def width(self) -> int:
        return len(next(iter(self.vocabulary.values())))

    def get_pooled_vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Returns [text, width]."""
        return np.array(self._pooled_cache.get(texts))

    def get_token_vectors(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Returns [token, width] for each text."""
        return self._token_cache.get(texts)

    def add_to_vocabulary(self, texts: Sequence[str], with_tokens: bool = False) -> None:
        """Pins the pooled vectors of `texts`, and their token vectors if `with_tokens`."""
        self._pooled_cache.pin(texts)
        if with_tokens:
            self._token_cache.pin(texts)

    def require_same_space(self, encoder: GoalEncoder, targets: Mapping[str, str], owner: str) -> None:
        """Raises `UserError` unless `encoder` reproduces the vocabulary's vectors. `owner` names the run.

        It compares vectors, as names and widths can agree while spaces differ, and the reverse. Text over the encoder's
        token limit is skipped, as a checkpoint may hold the vector of the truncated text.
        """
        encoder.prepare(targets)
        texts = list(self.vocabulary)[:_MAX_COMPARED_INSTRUCTIONS]
        try:
            is_compared = [not encoder.exceeds_token_limit(text) for text in texts]
            actual = _encode_pooled(encoder, texts)
        except UserError as error:
            raise UserError(f"The encoder cannot encode the instructions of {owner}. {error}") from error
        expected = self.get_pooled_vectors(texts)
        if actual.shape != expected.shape or not np.allclose(actual[is_compared], expected[is_compared], atol=1e-3):
            raise UserError(
                f"{owner} was trained on vectors from {self.space}, and {encoder.space} gives other vectors "
                "for the same instructions. Use the encoder that it was trained with."
            )


def _encode_pooled(encoder: GoalEncoder, texts: Sequence[str]) -> np.ndarray:
    vectors = np.asarray(encoder.encode(texts), np.float32) - encoder.centre()
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    if invalid_texts := [text for text, norm in zip(texts, norms[:, 0], strict=True) if not 0 < norm < np.inf]:
        raise UserError(f"{encoder.space} gives no usable vector for: {', '.join(invalid_texts)}.")
    return (vectors / norms).astype(np.float32)


def _encode_tokens(encoder: GoalEncoder, texts: Sequence[str]) -> list[np.ndarray]:
    token_vectors = []
    for text, tokens in zip(texts, encoder.encode_tokens(texts), strict=True):
        norms = np.linalg.norm(tokens, axis=1, keepdims=True)
        if not (norms.any() and np.isfinite(norms).all()):
            raise UserError(f"{encoder.space} gives no usable vector for: {text}.")
        is_token = norms[:, 0] > 0  # a zero vector is padding
        token_vectors.append((tokens[is_token] / norms[is_token]).astype(np.float32))
    return token_vectors


def encode_goals(encoder: GoalEncoder, targets: Mapping[str, str], goals: Sequence[str]) -> GoalVectors:
    """Returns a `GoalVectors` whose vocabulary is the instructions that `targets` maps `goals` to."""
    encoder.prepare(targets)
    vectors = GoalVectors(encoder.space, lambda: encoder)
    vectors.add_to_vocabulary([targets[goal] for goal in goals])
    return vectors
