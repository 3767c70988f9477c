"""The options of the commands that take a task without a run."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from lgrl.cli.arguments import CommandParser
from lgrl.config import WORLD_PRESETS, Config, compose_config, merge_configs, split_names

TASK_EPILOG = "The task's settings are flags too, as in lgrl fit: --task.rooms '[2, 3]'."


def add_task_options(parser: ArgumentParser) -> None:
    parser.add_argument("-c", "--config", action="append", default=[], metavar="NAME", help="a preset or a YAML file")
    worlds = parser.add_mutually_exclusive_group()
    worlds.add_argument("--scene", metavar="FILE", help="your own level")
    worlds.add_argument("--env", metavar="ID", help="any Gymnasium environment with images")
    parser.add_argument("--goals", type=split_names, metavar="A,B", help="by default the task's training goals")
    parser.add_argument("--backend", metavar="NAME", help="batched (the default), cuda or miniworld")


def parse_with_task_flags(parser: CommandParser, arguments: Sequence[str]) -> tuple[Namespace, list[str]]:
    """Return the command's options, and its `--task.` flags with their values."""
    options, flags = parser.parse_known_args(arguments)
    if unknown_flags := [flag for flag in flags if flag.startswith("--") and not flag.startswith("--task.")]:
        parser.error(f"unrecognized arguments: {unknown_flags[0]}")
    return options, flags


def names_task(options: Namespace) -> bool:
    return bool(options.config or options.scene or options.env)


def read_task_config(options: Namespace, flags: Sequence[str]) -> Config:
    """Return the config for `build_task`. `options` must also have `trust`."""
    from lgrl.cli.components import parse_settings
    from lgrl.envs.task import Task
    from lgrl.envs.task_config import select_task_config

    def screen_stored_config(config: Config, path: Path) -> Config:
        from lgrl.runs.directory import open_stored_config  # which imports torch

        return open_stored_config(config, path, options.trust)

    worlds = {name: value for name in WORLD_PRESETS if (value := getattr(options, name))}
    defaults = {"task": WORLD_PRESETS[min(worlds)]} if worlds else {}
    config = select_task_config(compose_config(options.config, defaults, screen_stored_config))
    block = merge_configs(config["task"], worlds)
    settings = parse_settings("task", block, Task, flags)
    for name in ("goals", "backend"):  # the task's constructor has them too, but a config keeps them at its top level
        task_flag_value, is_flagged = settings.pop(name, None), any(flag.startswith(f"--task.{name}") for flag in flags)
        config[name] = getattr(options, name) or (task_flag_value if is_flagged else config[name])
    if isinstance(config["goals"], str):
        config["goals"] = split_names(config["goals"])
    return config | {"task": {"class_path": block["class_path"]} | settings}
