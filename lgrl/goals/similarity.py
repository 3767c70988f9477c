"""The semantic similarity of goals."""

from collections.abc import Sequence

import numpy as np

from lgrl.errors import UserError
from lgrl.goals.encoder import GoalEncoder


def compute_cosines(encoder: GoalEncoder, rows: Sequence[str], columns: Sequence[str]) -> np.ndarray:
    """Returns the cosines between the uncentred vectors of the texts in `rows` and those in `columns`."""
    if not encoder.has_meaning:
        raise UserError(f"{encoder.space} vectors carry no meaning, so no goal is nearer than another.")
    vectors = np.asarray(encoder.encode([*rows, *columns]), np.float64)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors[: len(rows)] @ vectors[len(rows) :].T


def format_table(rows: Sequence[str], columns: Sequence[str], values: np.ndarray, style: str = ".2f") -> str:
    """Formats `values` as plain text with the format specification `style`. NaN is shown as a dash."""
    cells = [["", *columns]]
    for name, row in zip(rows, values, strict=True):
        cells.append([name, *("-" if np.isnan(value) else format(value, style) for value in row)])
    label_width, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join(
        "  ".join([name.ljust(label_width), *map(str.rjust, row_cells, widths, strict=True)])
        for name, *row_cells in cells
    )
