"""Parses a sweep file into trials. Each trial is one run."""

import hashlib
import itertools
import json
import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lgrl.config import AXES, Config, compose_config, get_preset_name, merge_configs, nest_value, read_config
from lgrl.envs.phrasings import make_stored_phrasings
from lgrl.errors import UserError, make_unknown_name_error
from lgrl.files import read_yaml
from lgrl.pretrained import list_pretrained_names, resolve_run_path

MAX_TRIALS = 10_000
_GROUP_KEYS = ("command", "config", "set", "grid", "prior")
_ALIASES = {"scene": "task.scene", "env": "task.env"}


@dataclass(frozen=True)
class Trial:
    """One run of a sweep. It can be sent to another machine: only vectors, maps and the prior are kept as paths."""

    name: str  # its directory, relative to the sweep directory
    group: str
    grid_point: dict[str, str]  # its value on each axis of the grid
    command: str
    presets: list[str]
    settings: Config
    prior: str | None = None  # another trial's name, or a run directory's absolute path

    @property
    def definition(self) -> str:
        return json.dumps([self.command, self.presets, self.settings, self.prior], sort_keys=True, default=str)


def read_sweep(path: Path) -> list[Trial]:
    """Return the trials of the sweep file at `path`, each after its prior."""
    try:
        content = _normalize_entries(read_yaml(path), (*_GROUP_KEYS, "runs"), "key")
        groups = content.pop("runs", None) or {"": {}}
        if not isinstance(groups, dict):
            raise UserError(f"runs must map each group's name to its entries, got {str(groups)[:40]!r}.")
        if not content and "" in groups:
            raise UserError("The sweep file defines no runs.")
        trials: list[Trial] = []
        for group, entries in groups.items():
            group_entries = _normalize_entries(entries or {}, _GROUP_KEYS, f"key of {group}:")
            trials += _expand_grid(
                str(group), content, group_entries, trials, list(map(str, groups)), path.resolve().parent
            )
    except UserError as error:
        raise UserError(str(error) if str(path) in str(error) else f"{path}: {error}") from error
    trial_names = set()
    for trial in trials:
        if trial.name.lower() in trial_names:
            raise UserError(f"{path}: the run {trial.name} is given twice.")
        trial_names.add(trial.name.lower())
    return trials


def _normalize_entries(entries: Any, valid_keys: tuple[str, ...], kind: str) -> dict[str, Any]:
    if not isinstance(entries, dict):
        raise UserError(f"A group of runs must be a `key: value` mapping, got {str(entries)[:40]!r}.")
    entries = {str(key).strip().lower(): value for key, value in entries.items() if value is not None}
    for key, value in entries.items():
        if key not in valid_keys:
            raise make_unknown_name_error(kind, key, valid_keys)
        if key in ("set", "grid") and not isinstance(value, dict):
            raise UserError(f"{key} must be a `setting: value` mapping, got {str(value)[:40]!r}.")
    return entries


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _expand_grid(
    group: str,
    shared_entries: dict[str, Any],
    group_entries: dict[str, Any],
    previous_trials: list[Trial],
    group_names: list[str],
    base_directory: Path,
) -> list[Trial]:
    entries = shared_entries | group_entries
    command = str(entries.get("command", "fit")).lower()
    if command not in ("fit", "learn"):
        raise make_unknown_name_error("command", command, ("fit", "learn"))
    sources = [str(source) for part in (shared_entries, group_entries) for source in _as_list(part.get("config", []))]
    grid = {
        str(key): _as_list(values)
        for key, values in (shared_entries.get("grid", {}) | group_entries.get("grid", {})).items()
    }
    if empty_axes := [axis for axis, values in grid.items() if not values]:
        raise UserError(f"grid: {empty_axes[0]} has no values.")
    if len(previous_trials) + math.prod(map(len, grid.values())) > MAX_TRIALS:
        raise UserError(f"A sweep is limited to {MAX_TRIALS:,} runs.")
    trials, validated_presets = [], set()
    for values in itertools.product(*grid.values()):
        grid_values = dict(zip(grid, values, strict=True))
        grid_point = {axis: _format_label(value) for axis, value in grid_values.items()}
        point_name = ",".join(f"{_sanitize_name(axis)}={_sanitize_name(label)}" for axis, label in grid_point.items())
        name = "/".join(filter(None, [group and _sanitize_name(group), point_name])) or "run"
        pairs = [*shared_entries.get("set", {}).items(), *group_entries.get("set", {}).items(), *grid_values.items()]
        trial = Trial(name, group, grid_point, command, *_resolve_settings(sources, pairs, base_directory))
        if command == "fit" and tuple(trial.presets) not in validated_presets:
            validated_presets.add(tuple(trial.presets))
            compose_config(trial.presets)  # detects conflicting presets before any trial starts
        if "prior" in entries:
            trial = replace(
                trial, prior=_resolve_prior(trial, str(entries["prior"]), previous_trials, group_names, base_directory)
            )
        trials.append(trial)
    return trials


def _format_label(value: Any) -> str:
    if isinstance(value, list):
        return "+".join(map(_format_label, value)) or "none"
    return value if isinstance(value, str) else "none" if value is None else json.dumps(value, default=str)


def _sanitize_name(text: str) -> str:
    """Return `text` as part of a directory name. Altered text gets a hash suffix, to prevent collisions."""
    sanitized = re.sub(r"[^\w.+-]+|^[.-]", "_", text.replace(",", "+"))[:40]
    return (
        sanitized
        if sanitized == text.replace(",", "+")
        else f"{sanitized}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"
    )


def _resolve_settings(
    sources: list[str], pairs: list[tuple[Any, Any]], base_directory: Path
) -> tuple[list[str], Config]:
    """Return the preset names, and all other settings as one config. Paths are relative to `base_directory`."""
    sources, overrides = list(sources), []
    for key, value in pairs:
        if key == "config":
            sources += [str(source) for source in _as_list(value) if source not in (None, "none")]
        elif key in AXES and not isinstance(value, dict):
            sources += [
                f"{key}/{str(name).removeprefix(f'{key}/')}" for name in _as_list(value) if name not in (None, "none")
            ]
        else:
            overrides.append(nest_value(_ALIASES.get(key, str(key)), value))
    presets = []
    settings: Config = {}
    for source in sources:
        path = base_directory / Path(source).expanduser()
        if name := get_preset_name(str(path) if path.is_file() else source):
            presets.append(name)
        else:
            settings = merge_configs(settings, read_config(path))
    for override in overrides:
        settings = merge_configs(settings, override)
    if reserved_keys := {"prior", "run_dir", "format"} & set(settings):
        raise UserError(
            f"{min(reserved_keys)} cannot be set for a sweep's runs. To set a prior, use the group's `prior` key."
        )
    return presets, _make_portable(settings, base_directory)


def _make_portable(settings: Config, base_directory: Path) -> Config:
    from lgrl.envs.navigation.homes.catalogue import serialise_catalogue
    from lgrl.envs.navigation.scene_file import serialise_scene
    from lgrl.envs.user_assets import find_asset_names

    def resolve_path(name: str) -> str:
        return str(path) if (path := base_directory / Path(name).expanduser()).is_file() else name

    file_settings = (
        ("task", "scene", serialise_scene),
        ("task", "catalogue", serialise_catalogue),
        ("encoder", "path", str),
    )
    for key, setting, to_stored_form in file_settings:
        if isinstance(block := settings.get(key), dict) and isinstance(block.get(setting), str):
            stored = to_stored_form(path := resolve_path(block[setting]))
            # User meshes and textures are registered per process, so each run must load them from the file.
            settings = settings | {key: block | {setting: path if find_asset_names(str(stored)) else stored}}
    if isinstance(task := settings.get("task"), dict) and isinstance(task.get("maps"), str):
        settings = settings | {"task": task | {"maps": str(base_directory / Path(task["maps"]).expanduser())}}
    if isinstance(settings.get("phrasings"), str):
        settings = settings | {"phrasings": make_stored_phrasings(resolve_path(settings["phrasings"]))}
    return settings


def _resolve_prior(
    trial: Trial, prior: str, previous_trials: list[Trial], group_names: list[str], base_directory: Path
) -> str:
    """Return the trial of group `prior` that matches `trial` on shared axes, or else the directory `prior`."""
    candidates = [candidate for candidate in previous_trials if candidate.group == prior]
    if not candidates:
        if prior in group_names:
            raise UserError(f"{trial.group} has the prior {prior}, which must be defined before it in the file.")
        if not (prior_directory := base_directory / Path(prior).expanduser()).is_dir():
            if prior in list_pretrained_names():
                return str(resolve_run_path(prior).resolve())
            raise make_unknown_name_error("prior", prior, group_names)
        return str(prior_directory.resolve())
    matches = [
        candidate
        for candidate in candidates
        if all(trial.grid_point.get(axis, value) == value for axis, value in candidate.grid_point.items())
    ]
    if len(matches) != 1:
        raise UserError(
            f"{trial.name} matches {len(matches)} runs of its prior {prior}, expected exactly 1. "
            f"Its grid must have the same values on the axes: {', '.join(candidates[0].grid_point)}."
        )
    return matches[0].name
