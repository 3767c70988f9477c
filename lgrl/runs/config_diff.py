"""Compares a command's config with the stored one, to decide whether it can continue that run."""

from collections.abc import Iterable, Iterator
from typing import Any

from lgrl.config import Config, get_setting, merge_configs, nest_value
from lgrl.errors import UserError
from lgrl.runs.directory import RunDirectory

# These set the stopping condition, the output or the hardware, and a continued run may change them.
_MUTABLE_KEYS = {"format", "steps", "until", "data.overlap", "task.workers", "task.maps", "task.timeout"} | {
    f"trainer.{name}" for name in ("max_time", "max_epochs", "max_steps", "enable_progress_bar", "accelerator")
}
_ORDERED_KEYS = {"methods", "task.wrappers", "phrasings.train"} | {
    f"task.{file}.{key}" for file in ("scene", "catalogue") for key in ("rooms", "objects")
}


def find_differences(old: Any, new: Any, defaults: Any = None, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Yield each differing dotted key with both values. A setting that one side lacks has its default there."""
    if isinstance(old, dict) and isinstance(new, dict) and old.get("class_path") == new.get("class_path"):
        defaults = defaults if isinstance(defaults, dict) else {}
        if key in _ORDERED_KEYS and old.keys() == new.keys() and list(old) != list(new):
            yield f"the order of {key}", list(old), list(new)
        for name in old | new:
            default = defaults.get(name)
            missing_value = None if isinstance(default, dict) else default
            yield from find_differences(
                old.get(name, missing_value), new.get(name, missing_value), default, f"{key}.{name}".lstrip(".")
            )
    elif old != new:
        old, new = (side.get("class_path", "set") if isinstance(side, dict) else side for side in (old, new))
        yield key, old, new


def resolve_continued_config(
    directory: RunDirectory,
    config: Config,
    defaults: Config,
    inherited_keys: Iterable[str],
    schedule_keys: Iterable[str],
) -> Config:
    """Return the config with which to train into `directory`. Raise `UserError` if that holds another run.

    The settings with the dotted keys `inherited_keys` take the stored run's values. Those in `schedule_keys` may
    change if the budget increases.
    """
    directory.require_run_or_empty()
    if not directory.config.is_file():
        return config
    stored = directory.read_stored_config()
    for key in inherited_keys:
        config = merge_configs(config, nest_value(key, get_setting(stored, key, get_setting(config, key))))
    mutable_keys = _MUTABLE_KEYS | (set(schedule_keys) if config["steps"] > stored.get("steps", 0) else set())
    conflicts = [
        difference for difference in find_differences(stored, config, defaults) if difference[0] not in mutable_keys
    ]
    if conflicts:
        description = "; ".join(
            f"{key} is {_format_value(old)} there and {_format_value(new)} here" for key, old, new in conflicts[:3]
        )
        remainder = f"; and {len(conflicts) - 3} more" if len(conflicts) > 3 else ""
        raise UserError(f"{directory.path} holds another run: {description}{remainder}. Choose another --run_dir.")
    if config["steps"] < stored.get("steps", 0):
        raise UserError(
            f"{directory.path} has a budget of {stored['steps']:,} steps, which can only increase. "
            f"Give --steps {stored['steps']} or more."
        )
    return config


def _format_value(value: Any) -> str:
    return "unset" if value is None else str(value)[:60]
