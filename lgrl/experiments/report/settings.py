"""The settings of runs as text under dotted keys, and the keys in which runs differ."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from lgrl.config import Config, list_presets, read_config

Settings = dict[str, str]

UNSET = "unset"
PRESET_KEYS = ("task", "model", "methods", "encoder")  # a group's name shows only their values
_FIRST_KEYS = (*PRESET_KEYS, "goals", "steps")
_IGNORED_KEYS = ("format", "seed", "task.workers", "task.timeout", "trainer.enable_progress_bar", "network.parts")


def flatten_configs(configs: Sequence[Config]) -> list[Settings]:
    """A class is shown without its module, unless another class in `configs` has the same name."""
    class_paths = {str(value) for config in configs for _, value, is_class in _walk_config(config) if is_class}
    name_counts = Counter(path.rpartition(".")[2] for path in class_paths)
    class_names = {path: name if name_counts[name := path.rpartition(".")[2]] == 1 else path for path in class_paths}
    return [_flatten_config(config, class_names) for config in configs]


def _flatten_config(config: Config, class_names: dict[str, str]) -> Settings:
    settings = {
        key: class_names[str(value)] if is_class else _format_value(value)
        for key, value, is_class in _walk_config(config)
    }
    settings["methods"] = "+".join(config.get("methods", {})) or "plain"
    for key in (key for key in ("task", "model", "encoder") if key in config):
        # Two classes can share a name, as with a user's own task on a built-in scene.
        settings |= {key: _get_display_name(key, config[key]), f"{key}.class": settings.get(key, "")}
    if config.get("prior"):  # the prior's path may contain the seed
        settings["prior"] = re.sub(rf"(?<=[=_-]){config.get('seed')}(?![\w.])", "*", str(config["prior"]))
    return {key: value for key, value in settings.items() if key not in _IGNORED_KEYS}


def _format_value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _walk_config(config: Config, prefix: str = "") -> Iterator[tuple[str, Any, bool]]:
    """Yield each dotted key, its value, and whether that is a class path."""
    for name, value in config.items():
        if name == "class_path":
            yield prefix.rstrip("."), value, True
        elif isinstance(value, dict):
            yield from _walk_config(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value, False


@cache
def _read_preset_blocks(key: str) -> dict[str, Config]:
    axis = "agent" if key == "model" else key
    paths = {name.partition("/")[2]: path for name, path in list_presets().items() if name.startswith(f"{axis}/")}
    return {name: read_config(path)[key] for name, path in paths.items()}


def _get_display_name(key: str, block: Config) -> str:
    """Return the built-in scene's or the environment's name, or else that of the largest preset within `block`."""
    if isinstance(name := block.get("scene", block.get("env")), str):
        return name.rpartition(":")[2]
    if "scene" in block:
        return "own scene"
    matches = {name: preset for name, preset in _read_preset_blocks(key).items() if preset.items() <= block.items()}
    return max(matches, key=lambda name: len(matches[name]), default=str(block.get("class_path")).rpartition(".")[2])


def is_network_part(key: str) -> bool:
    return key.rpartition(".")[0] == "network.parts"


def list_keys(all_settings: Sequence[Settings]) -> list[str]:
    """Return every key, in order of priority for naming a group."""
    keys = dict.fromkeys(key for settings in all_settings for key in settings)
    nested_keys = (key for key in keys if "." in key)
    return list(dict.fromkeys([*_FIRST_KEYS, *filter(is_network_part, keys), *nested_keys, *keys]))


def get_component(key: str, settings: Settings) -> tuple[str, str] | None:
    """Return the key and value of the component that `key` configures, such as the method for its weight."""
    while key := key.rpartition(".")[0]:
        if key in settings:
            return key, settings[key]
    return None


def compare_values(key: str, settings_by_group: dict[str, Settings]) -> dict[str, list[str]]:
    """Return the groups with each value of `key`, or nothing if they agree.

    A group without the key counts only if it has the component that takes it: DRQN has no `model.clip` to differ in.
    """
    components = {get_component(key, settings) for settings in settings_by_group.values() if key in settings}
    groups_by_value: dict[str, list[str]] = {}
    for name, settings in settings_by_group.items():
        if key in settings or (components and is_network_part(key)) or get_component(key, settings) in components:
            groups_by_value.setdefault(settings.get(key, UNSET), []).append(name)
    return groups_by_value if len(groups_by_value) > 1 else {}
