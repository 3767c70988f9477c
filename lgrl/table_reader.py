"""Reads a delimited table as people save it: with tabs, commas or semicolons, and with any rows above its header."""

import csv
import io
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lgrl.errors import UserError

_DELIMITERS = "\t;,"


class Table(NamedTuple):
    header: list[str]  # in lower case
    delimiter: str
    rows: list[tuple[int, list[str]]]  # each row's line number and cells


def read_table_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. In a spreadsheet, save it as CSV UTF-8.") from error


def parse_table(text: str, path: Path, is_header: Callable[[list[str]], bool]) -> Table | None:
    """Return the table below the first line whose column names satisfy `is_header`, or None if there is none."""
    lines = io.StringIO(text).readlines()
    for index, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            names = [name.strip().strip("\"'").strip().casefold() for name in line.split(delimiter)]
            if is_header(names):
                while not names[-1]:
                    names.pop()
                return Table(names, delimiter, _parse_rows(lines, index + 1, delimiter, path))
    return None


def _parse_rows(lines: list[str], start: int, delimiter: str, path: Path) -> list[tuple[int, list[str]]]:
    rows, index = [], start
    while index < len(lines):
        remaining_lines = map(lines.__getitem__, range(index, len(lines)))
        reader = csv.reader(remaining_lines, delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            cells, line_count = next(reader), reader.line_num
        except csv.Error as error:
            if delimiter != "\t":
                raise UserError(f"{path}, line {index + 1}: its quotes do not match.") from error
            cells, line_count = lines[index].split("\t"), 1  # plain TSV has no quoting, so a quote is text
        rows.append((index + 1, cells))
        index += line_count
    return rows
