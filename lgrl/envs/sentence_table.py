"""Reads a table of goals and sentences, in TSV or CSV."""

from pathlib import Path
from typing import NamedTuple

from lgrl.envs.task import validate_instruction
from lgrl.errors import UserError
from lgrl.table_reader import parse_table, read_table_text

MAX_TABLE_BYTES = 4 << 20
_GOAL_HEADERS, _TEXT_HEADERS = {"goal", "goals"}, {"text", "texts", "sentence", "sentences"}


class SentenceRow(NamedTuple):
    goal: str
    text: str


def _is_header(names: list[str]) -> bool:
    return bool(_GOAL_HEADERS.intersection(names) and _TEXT_HEADERS.intersection(names))


def read_sentence_table(path: Path) -> list[SentenceRow]:
    """The header row names the columns `goal` and `text`. Rows above it, blank rows and other columns are ignored."""
    if path.is_file() and path.stat().st_size > MAX_TABLE_BYTES:
        raise UserError(f"{path} is over {MAX_TABLE_BYTES >> 20} MB, the limit for a table of sentences.")
    if (table := parse_table(read_table_text(path), path, _is_header)) is None:
        raise UserError(
            f"{path} needs a header row with the columns goal and text, separated by tabs, commas or semicolons."
        )
    header, delimiter = table.header, table.delimiter
    goal_column, text_column = (
        next(index for index, name in enumerate(header) if name in names) for names in (_GOAL_HEADERS, _TEXT_HEADERS)
    )
    rows = []
    for line_number, cells in table.rows:
        cells = [" ".join(cell.split()) for cell in cells] + [""] * len(header)
        row, location = SentenceRow(cells[goal_column], cells[text_column]), f"{path}, line {line_number}"
        if any(cells[len(header) :]):
            raise UserError(f"{location} has more cells than the header. Put quotes around one that has {delimiter!r}.")
        if any(row) and not all(row):
            raise UserError(f"{location} has no {'text' if row.goal else 'goal'}.")
        if any(row):
            rows.append(row._replace(text=validate_instruction(row.text)))
    if not rows:
        raise UserError(f"{path} has no rows below its header.")
    return rows
