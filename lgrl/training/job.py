"""Trains or continues one run, scores it, and writes its run directory."""

import os
import signal
import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer, seed_everything
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities.exceptions import SIGTERMException

from lgrl.agents.agent import require_supported_precision
from lgrl.config import Config, get_setting, merge_configs, nest_value
from lgrl.cores import get_available_memory
from lgrl.envs.cuda.memory import explain_memory_errors
from lgrl.envs.task_config import build_task
from lgrl.errors import UserError
from lgrl.methods.paraphrase import find_paraphrase_method
from lgrl.methods.prior import Prior
from lgrl.runs.checkpoint import read_checkpoint, save_tensors
from lgrl.runs.config_diff import resolve_continued_config
from lgrl.runs.directory import RunDirectory
from lgrl.runs.migration import CHANGED_DEFAULTS
from lgrl.stopping import Stopped
from lgrl.training import machine
from lgrl.training.alignment import align_checkpoint
from lgrl.training.base_curriculum import BaseCurriculum
from lgrl.training.build import Run, build_run, instantiate_component
from lgrl.training.curve import draw_curve
from lgrl.training.graph_capture import GraphCapture
from lgrl.training.loading import attach_prior
from lgrl.training.loggers import log_settings, log_test_scores
from lgrl.training.progress import StepsProgressBar
from lgrl.training.run_checkpoint import RunCheckpointCallback, log_message
from lgrl.training.schedules import derive_schedules, list_schedule_keys
from lgrl.training.scoring import compute_score
from lgrl.training.settings import RunCLI
from lgrl.training.stage_report import draw_heat_map

_RUN_DIR = "LGRL_RUN_DIR"  # passes the default run directory to the processes that DDP starts


class Job:
    def __init__(
        self,
        cli: RunCLI,
        presets: Config,
        explicit_keys: Collection[str],
        run_dir: str | Path | None,
        load_prior: Callable[[str], Prior],
        trust: Collection[str],
    ) -> None:
        """`presets` are the merged presets alone, and `explicit_keys` are the dotted keys that the user set."""
        self._cli, self._load_prior, self._trust = cli, load_prior, trust
        self.config: Config = cli.settings
        schedules = derive_schedules(self.config, presets, explicit_keys)
        for key, steps in schedules.items():
            self.config = merge_configs(self.config, nest_value(key, steps))
        unset_keys = [key for key, default in CHANGED_DEFAULTS.items() if get_setting(self.config, key, ...) == default]
        self._inherited_keys = [*schedules, *(key for key in unset_keys if key not in explicit_keys)]
        # The process id separates runs that start in the same second.
        default = os.environ.get(_RUN_DIR) or Path("runs", f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{os.getpid()}")
        self.directory = RunDirectory(run_dir or default)
        self.directory.require_writable()
        self._curriculum: BaseCurriculum[Any] | None = None

    def train(self, keep_replay: bool = True) -> dict[str, Any] | None:
        """Return the summary on rank 0, and None on the other ranks."""
        directory, prior = self.directory, self.config["prior"]
        if prior:
            RunDirectory(prior).require_outside(directory)
        with ExitStack() as stack:
            os.environ[_RUN_DIR] = str(directory.path)
            stack.callback(os.environ.pop, _RUN_DIR, None)
            schedule_keys = list_schedule_keys(self.config)
            self.config = resolve_continued_config(
                directory, self.config, self._cli.defaults, self._inherited_keys, schedule_keys
            )
            stack.enter_context(machine.limit_threads())
            stack.enter_context(machine.retain_freed_memory())
            if self._cli.rank:
                with suppress(Stopped):  # Lightning would treat a non-zero exit as a crash, and kill rank 0
                    _run_trainer(*self._prepare_training(stack, keep_replay))
                return None
            # A new directory is created only after all validation has passed.
            if run_exists := directory.config.exists():
                stack.enter_context(directory.hold_lock())
            checkpointer, trainer = self._prepare_training(stack, keep_replay)
            if not run_exists:
                stack.enter_context(directory.hold_lock())
                if directory.config.exists():
                    raise UserError(f"Another process has just begun a run in {directory.path}.")
            directory.write_config(self.config)
            log_settings(trainer, self.config)
            _run_trainer(checkpointer, trainer)
            if checkpointer.has_trained or directory.read_summary() is None:
                summary = _create_summary(checkpointer)
                if trainer.strategy.root_device.type != "cpu":
                    summary["hardware"]["gpu"] = machine.get_gpu_name()
                if self._curriculum is not None:
                    summary["lifelong"] = self._curriculum.get_summary()
                    draw_heat_map(summary["lifelong"], directory.heat_map)
                checkpointer.restore_run_directory(trainer)
                directory.write_summary(summary)
                log_test_scores(trainer, self.config, summary)
            return directory.read_summary()

    def _prepare_training(self, stack: ExitStack, keep_replay: bool) -> tuple[RunCheckpointCallback, Trainer]:
        config, directory = self.config, self.directory
        if (directory.best.exists() or directory.metrics.exists()) and not directory.last.exists():
            raise UserError(f"{directory.path} cannot be continued without its last.ckpt. Choose another --run_dir.")
        seed_everything(config["seed"], verbose=False)
        task = stack.enter_context(closing(build_task(config)))
        last = read_checkpoint(directory.last, task) if directory.last.exists() else None
        run = build_run(config, task, last)
        run.trust = self._trust
        config["model"] |= run.agent.resolved_settings
        checkpointer = RunCheckpointCallback(run, directory, last, keep_replay)
        prior = attach_prior(run, self._load_prior, lambda text: print(text, file=sys.stderr))
        if "curriculum" in config:
            self._curriculum = instantiate_component(
                "curriculum", config["curriculum"], run=run, prior=prior, checkpointer=checkpointer
            )
        progress_bar = StepsProgressBar(run.agent, config["steps"]) if _shows_progress(config) else None
        graph_capture = GraphCapture(run) if config["backend"] == "cuda" else None
        trainer = self._cli.make_trainer(
            *filter(None, [self._curriculum, checkpointer, progress_bar, graph_capture]),
            logger=TensorBoardLogger(
                directory.path, name="", version=directory.tensorboard.name, default_hp_metric=False
            ),
            default_root_dir=directory.path,
        )
        _require_trainable(run, trainer)
        return checkpointer, trainer


def _shows_progress(config: Config) -> bool:
    return config["trainer"].get("enable_progress_bar") is not False


def _require_trainable(run: Run, trainer: Trainer) -> None:
    """Raise `UserError` for settings that would fail during training, before the run directory exists."""
    run.agent.require_supported_world_size(trainer.world_size)
    require_supported_precision(trainer)
    if trainer.limit_val_batches == 0:
        raise UserError("A run is saved at its validations, so they cannot be off. Raise data.validate_every instead.")
    required_gb = (run.data.estimate_replay_bytes() + run.agent.experience_bytes()) / 1e9
    free_gb = get_available_memory() / 1e9
    if required_gb > free_gb:
        raise UserError(
            f"Replay and goal storage need {required_gb:,.1f} GB, and {free_gb:,.1f} GB of memory is free. "
            "Lower data.capacity or methods.gace.capacity, or use smaller frames."
        )
    run.task.simulator(1).close()
    run.data.require_trainable()
    if trainer.is_global_zero and (paraphrase := find_paraphrase_method(run.agent.method_list)):
        paraphrase.validate_inputs()


def _run_trainer(checkpointer: RunCheckpointCallback, trainer: Trainer) -> None:
    run = checkpointer.run
    # The first epoch after a resume may be short.
    trainer.reload_dataloaders_every_n_epochs = 1  # type: ignore[attr-defined]
    try:
        with explain_memory_errors("data.num_envs, data.rollout_steps or task.image_size, with a new --run_dir"):
            trainer.fit(run.agent, datamodule=run.data)
    except SIGTERMException:  # before the first batch. Lightning would exit with status 0
        raise Stopped(signal.SIGTERM) from None
    except UserError as error:
        if not checkpointer.signals.received:
            raise
        log_message(trainer, f"Stopped without saving, so the run continues from its last validation. {error}")
        raise Stopped(checkpointer.signals.received) from error
    # A run is saved at validations, and the Trainer's own limits may end it between two.
    if not checkpointer.rows or checkpointer.rows[-1]["env_steps"] < run.agent.env_steps:
        trainer.validate(run.agent, datamodule=run.data, verbose=False)
    if checkpointer.signals.received:
        log_message(trainer, "Stopped as training ended, and saved. The same command scores the run.")
        raise Stopped(checkpointer.signals.received)


def _create_summary(checkpointer: RunCheckpointCallback) -> dict[str, Any]:
    """Score the best checkpoint on the test episodes. With the paraphrase method, align it first."""
    directory, run, agent = checkpointer.directory, checkpointer.run, checkpointer.agent
    cost = {"env_steps": agent.env_steps, "updates": agent.updates, "seconds": round(checkpointer.elapsed_seconds, 1)}
    time_split = {name: round(seconds, 2) for name, seconds in checkpointer.seconds_by_phase.items()}
    draw_curve(checkpointer.rows, directory.curve)
    best = read_checkpoint(directory.best, run.task)
    best.restore(agent)
    if (paraphrase := find_paraphrase_method(agent.method_list)) and not agent.require_missions().aligned_encoder:
        best = align_checkpoint(agent.eval(), paraphrase, best, _shows_progress(run.config))
        save_tensors(best.content, directory.best)
    return {
        **compute_score(agent.play(run.data.test_set), agent, "test"),
        **cost,
        **({"timed_out": True} if checkpointer.timed_out else {}),
        "time": time_split,
        "mastered": best.mastered,
        "best": {"env_steps": best.env_steps, "validation": best.validation},
        "hardware": {
            "processor": machine.get_processor_name(),
            "threads": torch.get_num_threads(),
            "overlapped": run.data.overlapped,
            "collector_process": run.data.forked,
        },
        "versions": machine.get_package_versions(),
    }
