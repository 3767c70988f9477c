"""Detects different missions that an encoder maps to the same vector, which no agent could distinguish."""

from collections import OrderedDict

import numpy as np

from lgrl.goals.words import split_words

MAX_MISSIONS = 10_000  # the most recent ones, with which a new mission is compared
_PROJECTION_COUNT = 8  # random projections, which are compared instead of the full vectors
_TOLERANCE = 1e-5
_ARTICLES = frozenset({"a", "an", "the", "please"})


class CollisionDetector:
    """Its memory use and its time per mission are independent of the number of missions."""

    def __init__(self) -> None:
        self._buckets: dict[int, dict[str, tuple[str, np.ndarray]]] = {}  # each text's goal and projections
        self._bucket_by_text: OrderedDict[str, int] = OrderedDict()  # the least recently added first
        self._directions = np.zeros((0, _PROJECTION_COUNT))

    def add(self, text: str, goal: str, vectors: np.ndarray) -> str | None:
        """Records a mission and its pooled or token `vectors`. Returns the text of a colliding mission, or None."""
        if text in self._bucket_by_text:
            self._remove_mission(text)
        if len(self._directions) < vectors.size:  # the seed is fixed, so the existing rows do not change
            self._directions = np.random.default_rng(0).normal(size=(2 * vectors.size, _PROJECTION_COUNT))
        projections = vectors.ravel() @ self._directions[: vectors.size]
        bucket, colliding_text = round(projections[0] / _TOLERANCE), None
        for offset in (-1, 0, 1):
            for other_text, (other_goal, other_projections) in self._buckets.get(bucket + offset, {}).items():
                is_close = abs(projections - other_projections).max() < _TOLERANCE
                if other_goal != goal and is_close and _normalise_mission(other_text) != _normalise_mission(text):
                    colliding_text = other_text
        self._buckets.setdefault(bucket, {})[text] = goal, projections
        self._bucket_by_text[text] = bucket
        if len(self._bucket_by_text) > MAX_MISSIONS:
            self._remove_mission(next(iter(self._bucket_by_text)))
        return colliding_text

    def _remove_mission(self, text: str) -> None:
        bucket = self._bucket_by_text.pop(text)
        del self._buckets[bucket][text]
        if not self._buckets[bucket]:
            del self._buckets[bucket]


def _normalise_mission(text: str) -> list[str]:
    """Returns the words of `text`, ignoring case, punctuation and articles."""
    return [word for word in split_words(text) if word not in _ARTICLES]
