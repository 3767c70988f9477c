"""Builds a task from a config or a preset's name."""

from collections.abc import Mapping
from typing import Any

from gymnasium import Env

from lgrl.config import Config, compose_config, import_class, instantiate_block, list_presets
from lgrl.envs.keywords import convert_setting, get_parameter_types
from lgrl.envs.phrasings import read_phrasings
from lgrl.envs.task import Task
from lgrl.errors import make_unknown_name_error

TASK_DEFAULTS: Config = {"goals": None, "backend": "batched", "phrasings": None}  # the top-level keys beside `task`


def select_task_config(config: Config) -> Config:
    """Return the entries of `config` that define its task."""
    return {"task": config["task"]} | {key: config.get(key, default) for key, default in TASK_DEFAULTS.items()}


def build_task(config: Config) -> Task:
    task: Task = instantiate_block("task", config["task"], Task, goals=config["goals"], backend=config["backend"])
    return task.with_phrasings(read_phrasings(config["phrasings"])) if config["phrasings"] else task


def make_env(config: Config) -> Env[Any, Any]:
    """The Gymnasium entry point that a collected dataset stores."""
    task = build_task(config)
    task.close()  # the caller steps the environment, so no workers are needed
    return task.make_env()


def build_named_task(name: str, settings: Mapping[str, Any]) -> Task:
    """Build the preset `task/NAME`, with `settings` in place of its own."""
    names = [preset.removeprefix("task/") for preset in list_presets() if preset.startswith("task/")]
    if (short_name := name.strip().lower().removeprefix("task/")) not in names:
        raise make_unknown_name_error("task", name, names)
    config = select_task_config(compose_config([f"task/{short_name}"]))
    parameter_types = get_parameter_types(import_class("task", config["task"], Task))
    for key, value in settings.items():
        (config if key in TASK_DEFAULTS else config["task"])[key] = convert_setting(key, value, parameter_types)
    return build_task(config)
