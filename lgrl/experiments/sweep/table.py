"""Reads a sweep's table, for the names of its groups."""

import csv
import re
from pathlib import Path

TABLE_FILENAME = "table.csv"


def read_group_names(sweep_directory: Path) -> dict[Path, str]:
    """Return the group of each run directory, or nothing if `sweep_directory` is not a sweep's."""
    if not (path := sweep_directory / TABLE_FILENAME).is_file():
        return {}
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.DictReader(file, restval="")
        if list(reader.fieldnames or ())[:2] != ["index", "run"]:
            return {}
        return {sweep_directory / _unescape_cell(row["run"]): _get_group_name(row) for row in reader}


def _get_group_name(row: dict[str, str]) -> str:
    if "group" in row:
        return _unescape_cell(row["group"])
    # Older tables have no such column. A run is named GROUP/POINT, GROUP, POINT or "run".
    name = _unescape_cell(row["run"])
    return "" if name == "run" or "=" in (directory := name.partition("/")[0]) else directory


def _unescape_cell(text: str) -> str:
    """Remove the apostrophe that `as_csv` puts before text that starts like a formula."""
    return re.sub(r"^'(?=\s*[=+@-])", "", text)
