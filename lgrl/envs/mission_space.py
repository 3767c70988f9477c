"""The mission formats of the Gymnasium environments: text, token ids or vectors."""

import string
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal, get_args

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory

from lgrl.envs.task import MAX_INSTRUCTION_LENGTH, Task
from lgrl.errors import UserError, make_unknown_name_error
from lgrl.goals import GoalEncoder, SentenceEncoder, VectorsEncoder, encode_goals
from lgrl.goals.words import split_words

MissionForm = Literal["text", "tokens", "vector"]


class MissionText(spaces.Text):
    """Gymnasium's AsyncVectorEnv decodes a plain `Text` from shared memory only once, while it is still empty."""


class _SharedTexts(Sequence[str]):
    """Decodes shared memory whenever it is read."""

    def __init__(self, space: MissionText, memory: Any, count: int) -> None:
        self._arguments = space, memory, count

    def _decode_texts(self) -> tuple[str, ...]:
        texts: Any = read_from_shared_memory.dispatch(spaces.Text)(*self._arguments)
        return tuple(texts)

    def __len__(self) -> int:
        return self._arguments[2]

    def __getitem__(self, index: Any) -> Any:
        return self._decode_texts()[index]

    def __deepcopy__(self, _: Any) -> tuple[str, ...]:
        return self._decode_texts()


@read_from_shared_memory.register(MissionText)
def _read_missions(space: MissionText, shared_memory: Any, n: int = 1) -> _SharedTexts:
    return _SharedTexts(space, shared_memory, n)


def make_text_space(task: Task) -> MissionText:
    texts = task.get_covering_missions()
    max_length, characters = max(map(len, texts), default=0), set("".join(texts))
    if task.has_open_vocabulary or not texts:
        max_length, characters = MAX_INSTRUCTION_LENGTH, characters | set(string.printable)
    return MissionText(max_length, charset="".join(sorted(characters)))


def make_default_encoder(task: Task) -> GoalEncoder:
    """Generated missions need the sentence encoder, since a mean of word vectors ignores word order."""
    return VectorsEncoder() if task.targets else SentenceEncoder()


class MissionFormat:
    """Converts missions to the format `form`. `vocabulary` lists the word of each token id, and id 0 is padding."""

    def __init__(self, task: Task, form: MissionForm, encoder: GoalEncoder | None) -> None:
        if form not in get_args(MissionForm):
            raise make_unknown_name_error("form of mission", str(form), get_args(MissionForm))
        texts = task.get_covering_missions()
        sentences = list(map(split_words, texts))
        self.vocabulary = ("", *sorted({word for words in sentences for word in words}))
        self._convert: Callable[[list[str]], Any] = tuple
        self.space: spaces.Space[Any]
        if form == "text":
            self.space = make_text_space(task)
        elif form == "tokens":
            length = max(map(len, sentences))
            token_ids = {word: token_id for token_id, word in enumerate(self.vocabulary)}

            @lru_cache(maxsize=1 << 14)
            def tokenize(text: str) -> np.ndarray:
                if len(words := split_words(text)) > length or not all(map(token_ids.__contains__, words)):
                    raise UserError(
                        f"The mission {text!r} has a word outside the token vocabulary, or more than {length} words. "
                        "Return it from the mission sampler's `list_texts`."
                    )
                return np.array([*map(token_ids.__getitem__, words), *[0] * length][:length], np.int64)

            self._convert = lambda texts: np.array(list(map(tokenize, texts)))
            self.space = spaces.Box(0, len(self.vocabulary) - 1, (length,), np.int64)
        else:
            vectors = encode_goals(encoder or make_default_encoder(task), task.targets, task.goals)
            self._convert = vectors.get_pooled_vectors
            self.space = spaces.Box(
                -1, 1, self._convert(texts[:1] or [task.get_example_mission()]).shape[1:], np.float32
            )

    def __call__(self, missions: np.ndarray) -> Any:
        """Return a tuple of strings, or an array with one row per mission."""
        return self._convert(missions.tolist())
