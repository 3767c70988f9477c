"""Formats tables, whose first row is the header, and escapes the cells for each format."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

Rows = Sequence[Sequence[Any]]


def format_text_table(rows: Rows) -> str:
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)


def format_csv(rows: Rows) -> str:
    """Prefix an apostrophe to any string that a spreadsheet would evaluate as a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()


def format_markdown(rows: Rows) -> str:
    header, *body = (
        "| " + " | ".join(re.sub(r"([\\`*_|<>\[\]&$])", r"\\\1", " ".join(str(cell).split())) for cell in row) + " |"
        for row in rows
    )
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body, ""])


_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}"}
    | {"±": r"$\pm$", "×": r"$\times$"}
)


def format_latex(rows: Rows) -> str:
    header, *body = (" & ".join(str(cell).translate(_LATEX_ESCAPES) for cell in row) + r" \\" for row in rows)
    return "\n".join([rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}", header, r"\hline", *body, r"\end{tabular}", ""])
