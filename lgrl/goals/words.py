"""The base class of word-vector encoders, which average the vectors of a text's content words."""

import string
import unicodedata
from abc import abstractmethod
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from lgrl.errors import UserError
from lgrl.goals.encoder import GoalEncoder

# Excluded from the mean, so that "Get the shower" has exactly the vector of "shower".
COMMAND_WORDS = frozenset({"a", "an", "the", "to", "get", "go", "reach", "find", "fetch", "please"})


def normalise_text(text: str) -> str:
    """Returns `text` in lower case and in Unicode's NFC form."""
    return unicodedata.normalize("NFC", text).lower()


def split_words(text: str) -> list[str]:
    return [word for token in normalise_text(text).split() if (word := token.strip(string.punctuation))]


def extract_content_words(text: str) -> list[str]:
    """Returns the words of `text` that are not in `COMMAND_WORDS`, or all words if none would remain."""
    if not (words := split_words(text)):
        raise UserError(f"There is no word in {text!r}.")
    return [word for word in words if word not in COMMAND_WORDS] or words


class WordEncoder(GoalEncoder):
    suggested_encoders = "-c encoder/spacy or encoder/sentence"  # for the error message about an unknown word

    @abstractmethod
    def look_up_vectors(self, words: Collection[str]) -> dict[str, np.ndarray]:
        """Returns the vectors of the normalised `words`, omitting unknown ones."""

    @cached_property
    def _word_cache(self) -> dict[str, np.ndarray | None]:
        """None marks an unknown word. Each word is looked up once, as that may read a file of gigabytes."""
        return {}

    def _get_word_vectors(
        self, sentences: Sequence[Sequence[str]], optional_words: Collection[str] = ()
    ) -> list[np.ndarray]:
        """Returns [word, width] for each sentence.

        An unknown word is skipped if it is in `optional_words`, and otherwise raises `UserError`.
        """
        words, word_cache = dict.fromkeys(word for sentence in sentences for word in sentence), self._word_cache
        if uncached_words := {word for word in words if word not in word_cache}:
            word_cache |= dict.fromkeys(uncached_words) | {
                word: vector for word, vector in self.look_up_vectors(uncached_words).items() if vector.any()
            }
        if unknown_words := [word for word in words if word_cache[word] is None and word not in optional_words]:
            raise UserError(
                f"{self.space} has no vector for: {', '.join(unknown_words)}. "
                f"Check the spelling, or use an encoder with more words ({self.suggested_encoders}). "
                "A trained agent reads any words after lgrl align."
            )
        return [
            np.stack([vector for word in sentence if (vector := word_cache[word]) is not None])
            for sentence in sentences
        ]

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        return np.stack(
            [words.mean(axis=0) for words in self._get_word_vectors(list(map(extract_content_words, texts)))]
        )

    def encode_tokens(self, texts: Sequence[str]) -> list[np.ndarray]:
        self.encode(texts)  # raises for a text in which no word has a vector
        return self._get_word_vectors(list(map(split_words, texts)), optional_words=COMMAND_WORDS)
