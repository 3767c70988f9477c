"""Word vectors in GloVe's or word2vec's text format."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from lgrl.errors import UserError
from lgrl.files import write_text
from lgrl.goals.words import WordEncoder, normalise_text

BUILT_IN_PATH = Path(__file__).with_name("built_in_vectors.txt")
# Only spaces and tabs separate fields. Published files have tokens that hold, or are, a no-break space.
_FIELD_PATTERN = re.compile(r"[^ \t\n]+")


class VectorsEncoder(WordEncoder):
    """Word vectors from a text file. It needs no model and no network.

    Args:
        path: A GloVe or word2vec text file. By default, the built-in tasks' words from en_core_web_lg.
    """

    def __init__(self, path: str | None = None) -> None:
        self.path = BUILT_IN_PATH if path is None else Path(path).expanduser()

    @property
    def space(self) -> str:
        return "the built-in vectors file" if self.path == BUILT_IN_PATH else self.path.name

    def look_up_vectors(self, words: Collection[str]) -> dict[str, np.ndarray]:
        try:
            spellings = self._read_vectors(words)
        except OSError as error:
            raise UserError(f"Cannot read {self.path}: {error.strerror}.") from error
        except UnicodeDecodeError as error:
            raise UserError(f"{self.path} is not UTF-8 text. Save it as such; binary files are not read.") from error
        # Cased files list "Apple" beside "apple": the lower-case entry takes precedence, or else the first.
        vectors = {normalise_text(spelling): vector for spelling, vector in reversed(spellings.items())}
        return vectors | {word: spellings[word] for word in words if word in spellings}

    def _read_vectors(self, words: Collection[str]) -> dict[str, np.ndarray]:
        """Returns the vector of each spelling of `words`. Other lines are not parsed, as files can be gigabytes."""
        spellings: dict[str, np.ndarray] = {}
        for line_number, width, line in self._iterate_entries():
            if normalise_text(next(_FIELD_PATTERN.finditer(line))[0]) not in words:
                continue
            spelling, *values = _FIELD_PATTERN.findall(line)
            if len(values) > width and not _is_number(values[0]):
                continue  # a multi-word entry, of which GloVe has a few
            if invalid_values := [value for value in values if not _is_number(value)]:
                raise UserError(
                    f"{self.path}, line {line_number}: {invalid_values[0]!r} is not a number such as -0.25."
                )
            if len(values) != width:
                raise UserError(
                    f"{self.path}, line {line_number}: {spelling!r} has {len(values)} numbers, not {width}."
                )
            vector = np.array(values, np.float32)
            if not np.array_equal(spellings.setdefault(spelling, vector), vector):
                raise UserError(f"{self.path}, line {line_number}: {spelling!r} is given a second, different vector.")
        return spellings

    def _iterate_entries(self) -> Iterator[tuple[int, int, str]]:
        """Yields each entry's line number, the file's vector width, and the line."""
        with self.path.open(encoding="utf-8-sig") as file:
            lines = ((line_number, line) for line_number, line in enumerate(file, 1) if not line.isspace())
            first_entry = next(lines, (1, ""))
            fields = _FIELD_PATTERN.findall(first_entry[1])
            has_header = len(fields) == 2 and all(field.isdecimal() for field in fields)
            width = int(fields[1]) if has_header else len(fields) - 1
            if width < 1 or not _is_number(fields[-1]):
                raise UserError(f"{self.path}, line {first_entry[0]}: expected a word and its numbers, spaces between.")
            for line_number, line in lines if has_header else chain([first_entry], lines):
                yield line_number, width, line


def _is_number(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text)))
    except ValueError:
        return False


def write_vectors(path: Path, words: Sequence[str], vectors: np.ndarray) -> None:
    """Writes word2vec's text format, with the fewest digits that round-trip to the same float32."""
    rows = (" ".join([word, *map(str, row)]) for word, row in zip(words, vectors.astype(np.float32), strict=True))
    write_text(path, "\n".join([f"{len(words)} {vectors.shape[1]}", *rows, ""]))
