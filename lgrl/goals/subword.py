"""The built-in subword tokenizer and embedding table. `subword_table/LICENSE` has their source."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from lgrl.goals.encoder import GoalEncoder
from lgrl.goals.words import COMMAND_WORDS

TABLE_PATH = Path(__file__).parent / "subword_table" / "embeddings.npz"
TOKENIZER_PATH = TABLE_PATH.with_name("tokenizer.json")
PADDING_ID, UNKNOWN_ID = 0, 1
_COMMAND_WORD_WEIGHT = 1e-6  # not 0, so that a text of command words alone has a vector


class SubwordEncoder(GoalEncoder):
    """Static subword vectors that ship with lgrl. It reads any English text, with no download."""

    @property
    def space(self) -> str:
        return "the built-in subword table"

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """The table's vectors are longer for rarer tokens, so their sum is a weighted one."""
        return np.array([tokens.sum(axis=0) for tokens in self.encode_tokens(texts)])

    def encode_tokens(self, texts: Sequence[str]) -> list[np.ndarray]:
        codes, scales = load_table()
        return [codes[token_ids] * scales[token_ids] for token_ids in map(tokenize_text, texts)]


def tokenize_text(text: str) -> list[int]:
    """Return the token ids of `text`. A text with no token, such as an empty one, has the unknown token."""
    return _load_tokenizer().encode(text.encode(errors="replace").decode()).ids or [UNKNOWN_ID]


@cache
def load_table() -> tuple[np.ndarray, np.ndarray]:
    """Return int8 codes, [token id, width], and scales, [token id, 1], whose product is the tokens' vectors."""
    with np.load(TABLE_PATH) as table:
        codes, scales = table["codes"], table["scales"]
    scales[list(map(_load_tokenizer().token_to_id, COMMAND_WORDS))] *= _COMMAND_WORD_WEIGHT
    return codes, scales


@cache
def _load_tokenizer() -> Tokenizer:
    return Tokenizer.from_file(str(TOKENIZER_PATH))
