"""A CSV file with one row for each episode, from which an interrupted evaluation continues."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from lgrl.envs.actions import validate_actions
from lgrl.envs.episodes import EpisodeSet, Results, make_replay_actor
from lgrl.errors import UserError
from lgrl.evaluation.metrics import compute_path_efficiency
from lgrl.files import write_text
from lgrl.table_reader import parse_table, read_table_text
from lgrl.tables import format_csv

# `actions` is last, so that a complete row ends with a closing bracket.
COLUMNS = (
    *("policy", "episode", "seed", "goal", "mission", "success", "return", "steps", "path_efficiency", "reached"),
    "actions",
)
_VERIFIED_COLUMNS = ("policy", "seed", "mission", "success", "steps")


def _parse_rows(text: str, path: Path) -> list[tuple[int, dict[str, str]]]:
    """Return each row's line number and cells."""
    table = parse_table(text, path, lambda names: set(COLUMNS) <= set(names))
    if table is None:
        raise UserError(f"{path} is not a table of episodes, whose columns are {', '.join(COLUMNS)}.")
    if other_columns := set(table.header) - {*COLUMNS, ""}:
        raise UserError(f"{path} has the added column {min(other_columns)!r}, which continuing would remove.")
    return [
        (line_number, dict(zip(table.header, (" ".join(cell.split()) for cell in cells), strict=False)))
        for line_number, cells in table.rows
        if "".join(cells).strip()
    ]


class EpisodeTable:
    def __init__(self, path: Path, episodes: EpisodeSet, policy_name: str) -> None:
        self._path, self._episodes, self._policy_name = path, episodes, policy_name
        self._rows: dict[int, list[Any]] = {}  # by episode index
        self._shortest_paths = None
        if episodes.task.walks:
            goals = np.array([goal for goal, _ in episodes.list_missions()], object)
            self._shortest_paths = episodes.task.shortest_paths(episodes.seeds, goals)

    @contextmanager
    def open_file(self, resume: bool) -> Iterator[list[tuple[np.ndarray, Results]]]:
        """Yield the results of the stored episodes with their indices, if there are any. Sort the rows at the end."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._path.with_name(f".{self._path.name}.lock"), blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise UserError(f"Another evaluation is writing {self._path}.") from None
        try:
            if self._path.exists() and not resume:
                raise UserError(f"{self._path} exists, and nothing is overwritten. To continue it, use resume.")
            stored_parts = self._replay_stored_rows() if self._path.exists() else []
            self._write_rows()
            yield stored_parts
            self._write_rows()
        finally:
            Path(lock.lock_file).unlink(missing_ok=True)
            lock.release()

    def append_rows(self, results: Results, positions: np.ndarray, indices: np.ndarray) -> None:
        """Append the episodes at `positions` in `results`, whose indices in the whole set are `indices`."""
        with self._path.open("a", encoding="utf-8", newline="") as file:
            file.write(format_csv(self._record_rows(results, positions, indices)))

    def _write_rows(self) -> None:
        write_text(self._path, format_csv([COLUMNS, *(self._rows[index] for index in sorted(self._rows))]))

    def _record_rows(self, results: Results, positions: np.ndarray, indices: np.ndarray) -> list[list[Any]]:
        for position, index in zip(positions.tolist(), indices.tolist(), strict=True):
            final, efficiency = {key: values[position] for key, values in results.final.items()}, None
            if self._shortest_paths is not None:
                efficiency = compute_path_efficiency(final["success"], final["walked"], self._shortest_paths[index])
            self._rows[index] = [
                *(self._policy_name, index, self._episodes.seeds[index], final["goal"], final.get("mission", "")),
                *(int(final["success"]), round(results.reward[position], 6), len(results.actions[position])),
                *(None if efficiency is None else round(float(efficiency), 6), final.get("achieved", "")),
                json.dumps(results.actions[position], separators=(",", ":")),
            ]
        return [self._rows[index] for index in indices.tolist()]

    def _read_stored_rows(self) -> dict[int, tuple[dict[str, str], list[Any]]]:
        """Return each row with its actions, by episode index."""
        text, stored_rows = read_table_text(self._path), {}
        complete_lines, _, last_line = text.rpartition("\n")
        if complete_lines and (last_line.count('"') % 2 or not last_line.count("[") == last_line.count("]") > 0):
            text = complete_lines  # a kill has truncated the last row
        for line_number, row in _parse_rows(text, self._path) if text.strip() else ():
            try:
                index, actions = int(row["episode"]), json.loads(row["actions"])
                validate_actions(self._episodes.task, actions, max(len(actions), 1))
            except (KeyError, TypeError, ValueError) as error:
                raise UserError(
                    f"{self._path}, line {line_number} has no valid episode and actions for this task."
                ) from error
            if index not in range(len(self._episodes)):
                raise UserError(f"{self._path} has episode {index}, and only {len(self._episodes):,} are requested.")
            stored_rows[index] = row, actions
        return stored_rows

    def _replay_stored_rows(self) -> list[tuple[np.ndarray, Results]]:
        """Replaying the actions restores every statistic, and verifies that the rows are of these episodes."""
        if not (stored_rows := self._read_stored_rows()):
            return []
        indices, (rows, actions) = np.array(list(stored_rows)), zip(*stored_rows.values(), strict=True)
        results = self._episodes.select_episodes(indices).play(make_replay_actor(self._episodes.task, actions))
        replayed_text = format_csv([COLUMNS, *self._record_rows(results, np.arange(len(rows)), indices)])
        for stored, (_, replayed) in zip(rows, _parse_rows(replayed_text, self._path), strict=True):
            differences = (name for name in _VERIFIED_COLUMNS if stored[name].casefold() != replayed[name].casefold())
            if column := next(differences, None):
                raise UserError(
                    f"{self._path} is from another policy, task or split, so it cannot be continued: episode "
                    f"{stored['episode']} has the {column} {stored[column]!r} there, and {replayed[column]!r} here."
                )
        return [(indices, results)]
