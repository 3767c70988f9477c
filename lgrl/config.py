"""Merges presets and users' files into one config of plain data. It does not import torch.

In a merged config, each component is one flat block with its `class_path` and its settings.
"""

import csv
import inspect
import pkgutil
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lgrl.errors import UserError, make_unknown_name_error
from lgrl.files import read_yaml

Config = dict[str, Any]

FORMAT = 3  # of run directories and checkpoints. `lgrl.runs.migration` reads the earlier ones
DEFAULT_STEPS = 1_000_000
COMPONENTS = ("task", "encoder", "network", "model", "data", "curriculum")
DEFAULTS = {"task": "task/v1", "agent": "agent/ppo", "encoder": "encoder/subword"}
WORLD_PRESETS = {"scene": "task/scene", "env": "task/gymnasium"}  # the default task of `--scene` and `--env`

_PACKAGE = Path(__file__).parent
# A wheel has the presets inside the package, and a checkout beside it.
PRESETS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
AXES = ("task", "agent", "encoder", "method", "network", "recipe")


@cache
def list_presets() -> dict[str, Path]:
    return {f"{axis}/{path.stem}": path for axis in AXES for path in sorted((PRESETS / axis).glob("*.yaml"))}


def iterate_components(config: Config) -> Iterator[tuple[str, Config]]:
    """Yield each component's dotted key and block."""
    yield from ((key, config[key]) for key in COMPONENTS if key in config)
    yield from ((f"methods.{name}", block) for name, block in config.get("methods", {}).items())


def compose_config(
    sources: Sequence[str],
    defaults: Mapping[str, str] | None = None,
    screen: Callable[[Config, Path], Config] | None = None,
) -> Config:
    """Merge in order: task, agent, encoder, methods, the task's tuning for the agent, network, recipe, users' files.

    `defaults` names presets for the axes that no source sets. `screen` checks the imports of a run's stored config.
    """
    presets_by_axis: dict[str, list[str]] = {axis: [] for axis in AXES}
    files = []
    for source in _expand_recipes(sources):
        if (name := get_preset_name(source)) is None:
            files.append((source, read_config(Path(source).expanduser())))
        elif name not in (axis_presets := presets_by_axis[name.split("/")[0]]):
            axis_presets.append(name)
    recipe = next((read_config(list_presets()[name]) for name in presets_by_axis["recipe"]), {})
    defaults = recipe.get("defaults", {}) | dict(defaults or {})
    # In reverse, so that two recipes are reported before the two tasks that they name.
    for axis, axis_presets in reversed(presets_by_axis.items()):
        if len(axis_presets) > 1 and axis != "method":
            raise UserError(f"A run has one {axis}, but {' and '.join(sorted(axis_presets))} are both given.")

    stored = [(source, content) for source, content in files if "format" in content]
    if stored:
        preset_names = [name for axis_presets in presets_by_axis.values() for name in axis_presets]
        if conflicts := preset_names + [source for source, _ in stored[1:]]:
            raise _make_complete_config_error(stored[0][0], conflicts[0])
        layers = [screen(stored[0][1], Path(stored[0][0])) if screen else stored[0][1]]
    else:
        recipe_settings = {key: value for key, value in recipe.items() if key not in ("presets", "defaults")}
        layers = [*_load_preset_layers(presets_by_axis, defaults), recipe_settings]
    config: Config = {}
    for layer in layers + [content for _, content in files if "format" not in content]:
        config = merge_configs(config, layer)
    return config


def _expand_recipes(sources: Sequence[str]) -> Iterator[str]:
    """Yields each source, and after a recipe the presets that it names."""
    for source in sources:
        yield source
        if (name := get_preset_name(source)) and name.startswith("recipe/"):
            yield from read_config(list_presets()[name])["presets"]


def merge_override_files(sources: Sequence[str], stored: Path) -> Config:
    """Merge the files in `sources`, which override the config at `stored`. Presets are rejected."""
    config: Config = {}
    for source in sources:
        if name := get_preset_name(source):
            raise _make_complete_config_error(stored, name)
        config = merge_configs(config, read_config(Path(source).expanduser()))
    return config


def split_sources(sources: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the presets and the users' files in `sources`."""
    preset_sources = [source for source in sources if get_preset_name(source)]
    return preset_sources, [source for source in sources if source not in preset_sources]


def list_keys(config: Config, prefix: str = "") -> Iterator[str]:
    """Yield the dotted key of each entry, at every depth."""
    for name, value in config.items():
        yield f"{prefix}{name}"
        if isinstance(value, dict):
            yield from list_keys(value, f"{prefix}{name}.")


def get_setting(config: Config, key: str, default: Any = None) -> Any:
    """Return the value at the dotted `key`."""
    for name in key.split("."):
        if not isinstance(config, dict) or name not in config:
            return default
        config = config[name]
    return config


def _make_complete_config_error(stored: str | Path, other: str) -> UserError:
    return UserError(f"{stored} is a run's complete config. It takes flags, but not {other}.")


def make_newer_format_error(path: Path, version: Any) -> UserError:
    return UserError(f"{path} has format {version}, and this lgrl reads formats up to {FORMAT}. Upgrade lgrl.")


def _read_source(source: str) -> Config:
    name = get_preset_name(source)
    return read_config(list_presets()[name] if name else Path(source).expanduser())


def compose_learn_config(prior: Config, sources: Sequence[str], in_stages: bool = True) -> Config:
    """Return the config of `lgrl learn`: the task and network of `prior`, with the settings for adding goals."""
    inherited_keys = ["task", "encoder", "network", "model", "methods", "backend", "phrasings"]
    inherited_keys += [] if in_stages else ["data"]
    config: Config = {key: prior[key] for key in inherited_keys if key in prior}
    config = merge_configs(config, read_config(PRESETS / ("learn.yaml" if in_stages else "learn_together.yaml")))
    config["methods"] = {name: block for name, block in config["methods"].items() if "class_path" in block}
    if "stop_success" in config["model"]:
        config["model"]["stop_success"] = None  # the curriculum decides when training stops
    for source in sources:
        name = get_preset_name(source)
        if name and not name.startswith(("encoder/", "method/")):
            raise UserError(f"lgrl learn keeps the prior's task, agent and network, so it does not take {name}.")
        config = merge_configs(config, _read_source(source))
    return config


def read_encoder_block(source: str, screen: Callable[[Config, Path], Config] | None = None) -> Config:
    """Return the encoder block of a preset or file. `screen` checks a run's stored config."""
    config = _read_source(source)
    if screen and "format" in config:
        config = screen(config, Path(source).expanduser())
    if "encoder" not in config:
        raise UserError(f"{source} names no encoder.")
    return merge_configs(read_config(list_presets()[DEFAULTS["encoder"]]), config)["encoder"]


def _load_preset_layers(presets_by_axis: dict[str, list[str]], default_overrides: Mapping[str, str]) -> list[Config]:
    defaults = DEFAULTS | dict(default_overrides)

    def select_presets(axis: str) -> list[str]:
        return sorted(presets_by_axis[axis]) or ([defaults[axis]] if axis in defaults else [])

    def read_presets(axis: str) -> list[Config]:
        return [read_config(list_presets()[name]) for name in select_presets(axis)]

    (task,) = read_presets("task")
    defaults |= task.pop("defaults", {}) | dict(default_overrides)
    methods = read_presets("method")
    tuned = task.pop("tuned", {}).get(select_presets("agent")[0].removeprefix("agent/"), {})
    method_names = {name for layer in methods for name in layer["methods"]}
    tuned["methods"] = {name: block for name, block in tuned.get("methods", {}).items() if name in method_names}
    base = {"network": {"class_path": "lgrl.networks.Network"}, "methods": {}}
    return [base, task, *read_presets("agent"), *read_presets("encoder"), *methods, tuned, *read_presets("network")]


def get_preset_name(source: str) -> str | None:
    """Return the name of the preset that `source` gives by name or path, or None if it is a user's file."""
    path, preset_paths = Path(source).expanduser(), list_presets()
    if path.is_file():
        return next((name for name, preset in preset_paths.items() if preset.samefile(path)), None)
    name = source.strip().lower().removesuffix(".yaml")
    if name in preset_paths:
        return name
    if path.suffix or path.is_dir():
        raise UserError(f"There is no config file {source}.")
    raise make_unknown_name_error("preset", source, preset_paths)


def read_config(path: Path) -> Config:
    """Read a config file, and flatten each component's `init_args` into its block."""
    # A section whose lines are all commented out is parsed as None.
    sections = (*COMPONENTS, "methods", "trainer")
    config = {key: value for key, value in read_yaml(path).items() if value is not None or key not in sections}
    if config.get("format", FORMAT) not in range(1, FORMAT + 1):
        raise make_newer_format_error(path, config["format"])
    if not isinstance(config.get("methods", {}), dict):
        raise UserError(f"{path}: methods must map a name to each method's settings.")
    for name in config.get("methods", {}):
        if not str(name).isidentifier():
            raise UserError(f"{path}: a method's name may hold only letters, digits and _, unlike {name!r}.")
    for key, block in iterate_components(config):
        if block is None and key.startswith("methods."):
            continue
        if not isinstance(block, dict) or not isinstance(block.get("init_args") or {}, dict):
            raise UserError(f"{path}: {key} must hold settings as `key: value` lines, not {block!r}.")
        block.update(block.pop("init_args", None) or {})
    return config


def merge_configs(base: Config, update: Config) -> Config:
    """Merge recursively. A changed `class_path` replaces its whole block, whose settings were for another class."""
    if "class_path" in update and update["class_path"] != base.get("class_path", update["class_path"]):
        base = {}
    merged = dict(base)
    for key, value in update.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge_configs(base[key], value) if nested else value
    return merged


def add_working_directory_to_path(name: str) -> None:
    """Append the working directory to `sys.path` if the package of `name` can only be found there."""
    package, directory = re.split("[.:]", name)[0], str(Path.cwd())
    if package.isidentifier() and find_spec(package) is None and PathFinder.find_spec(package, [directory]):
        sys.path.append(directory)


def import_class(key: str, block: Config, base: type) -> type:
    if "class_path" not in block:
        raise UserError(f"{key} has settings but no class_path. Add the preset that they are for.")
    try:
        resolved = pkgutil.resolve_name(str(block["class_path"]))
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"Cannot import {block['class_path']}, the class of {key}: {error}.") from error
    if not (isinstance(resolved, type) and issubclass(resolved, base)):
        raise UserError(f"The class of {key} must be a {base.__name__}, which {block['class_path']} is not.")
    return resolved


def instantiate_block(key: str, block: Config, base: type, *args: Any, **kwargs: Any) -> Any:
    """Instantiate the class of `block` with its settings, `args` and `kwargs`."""
    settings = {name: value for name, value in block.items() if name != "class_path"}
    component = import_class(key, block, base)
    try:  # a stored config has not been validated by the parser
        inspect.signature(component).bind(*args, **settings, **kwargs)
    except TypeError as error:
        raise UserError(f"The settings of {key} do not fit {component.__name__}: it {error}.") from error
    return component(*args, **settings, **kwargs)


def split_names(text: str) -> list[str]:
    """Split a comma-separated list. A name in double quotes may contain commas."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def nest_value(key: str, value: Any) -> Config:
    """`nest("a.b", 1)` is `{"a": {"b": 1}}`."""
    first, dot, rest = key.partition(".")
    return {first: nest_value(rest, value) if dot else value}
