"""Finds runs, and groups those that differ only in their seed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lgrl.config import Config
from lgrl.errors import UserError, make_unknown_name_error
from lgrl.experiments.report.names import build_full_name, build_short_name, find_identifying_keys, format_settings
from lgrl.experiments.report.settings import flatten_configs
from lgrl.experiments.sweep.table import read_group_names
from lgrl.runs.directory import MetricsRow, RunDirectory

_REQUIRED_COLUMNS = ("env_steps", "updates", "seconds", "val/success_rate")


@dataclass(frozen=True)
class RunRecord:
    path: Path
    config: Config
    metric_rows: list[MetricsRow]
    summary: dict[str, Any] | None  # None if the run is unfinished
    sweep_group: str = ""  # its key under `runs` in a sweep file

    def get_curve(self, axis: str, column: str = "val/success_rate") -> tuple[np.ndarray, np.ndarray]:
        x, y = (np.array([row[name] for row in self.metric_rows if column in row]) for name in (axis, column))
        return x, y


def find_runs(directories: Sequence[Path]) -> list[RunRecord]:
    """Return the runs in `directories`, which are searched recursively."""
    paths: dict[Path, Path] = {}
    for directory in directories:
        run_paths = [
            path.parent for path in sorted(directory.rglob("metrics.csv")) if RunDirectory(path.parent).config.is_file()
        ]
        if not run_paths:
            raise UserError(f"There is no run with a config.yaml and a metrics.csv in {directory}.")
        paths |= {path.resolve(): path for path in run_paths}
    read_cached_names = cache(read_group_names)

    def get_sweep_group(path: Path) -> str:
        names = (read_cached_names(directory).get(path) for directory in path.parents[:2])
        return next(filter(None, names), "")

    return [replace(read_run(RunDirectory(path)), sweep_group=get_sweep_group(key)) for key, path in paths.items()]


def _deduplicate_seeds(records: Sequence[RunRecord], log_message: Callable[[str], None]) -> list[RunRecord]:
    """Keep one record per seed, since duplicates are not independent samples: prefer finished, then most steps."""
    records_by_seed: dict[str, list[RunRecord]] = {}
    for record in records:
        records_by_seed.setdefault(str(record.config.get("seed")), []).append(record)
    unique_records = []
    for duplicates in records_by_seed.values():
        unique_records.append(
            best := max(
                duplicates, key=lambda record: (record.summary is not None, record.metric_rows[-1]["env_steps"])
            )
        )
        for duplicate in duplicates:
            if duplicate is not best:
                log_message(f"{duplicate.path} is left out: it has the same settings and seed as {best.path}.")
    return unique_records


def read_run(run_directory: RunDirectory) -> RunRecord:
    try:
        rows = run_directory.read_metrics()
    except ValueError as error:
        raise UserError(f"{run_directory.metrics} cannot be parsed: {error}.") from error
    if not rows or not all(set(_REQUIRED_COLUMNS) <= set(row) for row in rows):
        raise UserError(f"{run_directory.metrics} is truncated, or lacks one of: {', '.join(_REQUIRED_COLUMNS)}.")
    return RunRecord(
        run_directory.path, run_directory.read_stored_config(), rows, run_directory.read_finished_summary()
    )


def group_runs(records: Sequence[RunRecord], log_message: Callable[[str], None]) -> dict[str, list[RunRecord]]:
    """Group `records` by settings. A group has its name from the sweep file, or else from its distinct settings."""
    run_settings = flatten_configs([record.config for record in records])
    keys = [frozenset(settings.items()) for settings in run_settings]
    settings_by_key = dict(zip(keys, run_settings, strict=True))
    # A run from outside a sweep joins the sweep's group that has its settings.
    sweep_groups = {key: record.sweep_group for key, record in zip(keys, records, strict=True) if record.sweep_group}
    members: dict[tuple[str, frozenset[tuple[str, str]]], list[RunRecord]] = {}
    for key, record in zip(keys, records, strict=True):
        members.setdefault((record.sweep_group or sweep_groups.get(key, ""), key), []).append(record)

    groups: dict[str, list[RunRecord]] = {}
    for (sweep_group, key), runs in members.items():
        settings = settings_by_key[key]
        if sweep_group:
            grid = [settings_by_key[other_key] for other_group, other_key in members if other_group == sweep_group]
            name = ", ".join([sweep_group, *format_settings(settings, find_identifying_keys(settings, grid))])
        else:
            name = build_full_name(settings, list(settings_by_key.values()))
        while name in groups:  # a sweep's name can equal a derived one
            name += "'"
        groups[name] = _deduplicate_seeds(runs, log_message)
    return groups


def find_baseline(groups: dict[str, list[RunRecord]], name: str | None) -> str | None:
    """Return the group with this name or short name. By default it is `plain`, if there is one."""
    all_settings = flatten_configs([runs[0].config for runs in groups.values()])
    short_names = [build_short_name(settings, all_settings) for settings in all_settings]
    groups_by_name = dict(zip(short_names, groups, strict=True)) | {full_name: full_name for full_name in groups}
    if name is not None and name not in groups_by_name:
        raise make_unknown_name_error("group", name, groups, listed_by="A report without --baseline")
    return groups_by_name.get(name or "plain")
