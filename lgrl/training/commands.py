"""The implementation of `fit` and `learn`, shared by the command line and the Python API."""

import inspect
import json
import os
import signal
from argparse import ArgumentParser
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from lgrl.config import (
    WORLD_PRESETS,
    Config,
    compose_config,
    compose_learn_config,
    get_preset_name,
    list_keys,
    merge_configs,
    nest_value,
    read_config,
    split_names,
    split_sources,
)
from lgrl.errors import UserError
from lgrl.methods.prior import Prior
from lgrl.openmp import throttle_spinning_under_contention
from lgrl.process_state import preserve_process_state
from lgrl.runs.directory import RunDirectory, open_stored_config
from lgrl.stopping import Stopped
from lgrl.training.build import get_component_class
from lgrl.training.job import Job
from lgrl.training.joint_curriculum import JointCurriculum
from lgrl.training.lifelong import Curriculum, supports_stages
from lgrl.training.loading import load_prior
from lgrl.training.settings import RunCLI


def create_fit_job(
    sources: Sequence[str],
    settings: Config,
    trust: Collection[str],
    flags: Sequence[str] = (),
    command_parser: ArgumentParser | None = None,
) -> Job:
    """`settings` override the presets and files in `sources`, and `flags` override both.

    `command_parser` has the command's other options, for its help.
    """
    worlds = {name: settings[name] for name in WORLD_PRESETS if name in settings}
    if len(worlds) > 1:
        raise UserError("--scene and --env are two worlds: give one.")
    # Users' worlds may be in any language or vocabulary, for which a sentence model is the safer default.
    defaults = {"task": WORLD_PRESETS[min(worlds)], "encoder": "encoder/sentence"} if worlds else {}
    config = compose_config(sources, defaults, partial(open_stored_config, trust=trust, needs_encoder=True))
    config = merge_configs(config, {key: value for key, value in settings.items() if key not in worlds})
    _require_world_fits_task(config, worlds)
    preset_sources, files = split_sources(sources)
    explicit_keys = _list_explicit_keys(files, settings)
    if any(str(get_preset_name(source)).startswith("encoder/") for source in preset_sources):
        explicit_keys.add("encoder")
    presets, load_prior_cached = compose_config(preset_sources, defaults), cache(partial(load_prior, trust=trust))
    return _create_job(
        merge_configs(config, {"task": worlds}),
        presets,
        explicit_keys,
        load_prior_cached,
        trust,
        flags,
        command_parser,
    )


def _require_world_fits_task(config: Config, worlds: Config) -> None:
    task_class = get_component_class("task", config["task"])
    # A constructor may pass its keywords on to that of a base class.
    parameters = {name for base in task_class.__mro__ for name in inspect.signature(base.__init__).parameters}
    for name in worlds:
        if name not in parameters:
            advice = " For your own rooms and objects, use --task.catalogue." * ("catalogue" in parameters)
            raise UserError(
                f"--{name} does not apply to {task_class.__name__}. "
                f"Leave the task preset out, or use -c {WORLD_PRESETS[name]}.{advice}"
            )


def _list_explicit_keys(files: Sequence[str], settings: Config) -> set[str]:
    layers = [*(read_config(Path(file).expanduser()) for file in files), settings]
    return {key for layer in layers for key in list_keys(layer)}


def create_learn_job(
    sources: Sequence[str],
    settings: Config,
    trust: Collection[str],
    flags: Sequence[str] = (),
    command_parser: ArgumentParser | None = None,
) -> Job:
    """Like `create_fit_job`. `settings["goals"]` lists the goals to add."""
    load_prior_cached = cache(partial(load_prior, trust=trust))
    if "-h" in flags or "--help" in flags:
        example = compose_learn_config(compose_config(["task/apartment", "agent/drqn"]), [])
        return _create_job(example, example, set(), load_prior_cached, trust, flags, command_parser)
    if not (settings.get("prior") and settings.get("goals")):
        raise UserError("--prior and --goals are required.")
    in_stages = supports_stages(prior := load_prior_cached(settings["prior"]))
    goal_names = split_names(settings["goals"]) if isinstance(settings["goals"], str) else settings["goals"]
    goals = (Curriculum if in_stages else JointCurriculum).plan_goals(prior, goal_names)
    stored = RunDirectory(settings["prior"]).read_config(trust)
    # Keep the prior's methods, except those that need a prior of their own.
    methods = {
        name: block
        for name, block in stored["methods"].items()
        if not get_component_class(f"methods.{name}", block).needs_prior
    }
    config = merge_configs(compose_learn_config(stored | {"methods": methods}, sources, in_stages), settings)
    preset_sources, files = split_sources(sources)
    presets = compose_learn_config(stored | {"methods": methods}, preset_sources, in_stages)
    explicit_keys = _list_explicit_keys(files, settings)
    return _create_job(
        config | {"goals": goals},
        presets,
        explicit_keys,
        load_prior_cached,
        trust,
        flags,
        command_parser,
    )


def _create_job(
    config: Config,
    presets: Config,
    explicit_keys: set[str],
    load_prior_cached: Callable[[str], Prior],
    trust: Collection[str],
    flags: Sequence[str],
    command_parser: ArgumentParser | None,
) -> Job:
    """`presets` is `config` without the user's files and settings, whose dotted keys are `explicit_keys`."""
    run_dir = config.pop("run_dir", None)
    cli = RunCLI({key: value for key, value in config.items() if key != "fixed_schedules"}, flags, command_parser)
    return Job(cli, presets, explicit_keys | set(cli.flagged_keys), run_dir and str(run_dir), load_prior_cached, trust)


def call_command(
    create_job: Callable[..., Job],
    config: str | Path | Sequence[str | Path],
    trust: str | Collection[str],
    drop_replay: bool,
    keywords: dict[str, Any],
) -> dict[str, Any] | None:
    """Run a command from Python. A keyword with dots names a nested setting, as a flag does."""
    settings: Config = {}
    for key, value in keywords.items():
        settings = merge_configs(settings, nest_value(key, _to_plain_data(key, value)))
    sources = [config] if isinstance(config, str | Path) else config
    try:
        with preserve_process_state(), throttle_spinning_under_contention():
            job = create_job(list(map(str, sources)), settings, [trust] if isinstance(trust, str) else trust)
            return job.train(keep_replay=not drop_replay)
    except Stopped as stopped:
        if stopped.code == 128 + signal.SIGINT:  # as a notebook expects
            raise KeyboardInterrupt from None
        raise


def _to_plain_data(key: str, value: Any) -> Any:
    """Convert `value` to what a config file would give, where 1e6 is an integer."""

    def convert_item(item: Any) -> Any:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        raise UserError(f"{key} must be plain data, so that the run can store it. Name a class by its class_path.")

    def parse_number(text: str) -> float:
        return int(float(text)) if float(text).is_integer() and abs(float(text)) >= 1000 else float(text)

    return json.loads(json.dumps(value, default=convert_item), parse_float=parse_number)
