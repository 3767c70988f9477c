"""Stops a run at its budget, saves it at each validation and on a signal, and resumes it."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint as CheckpointCallback
from lightning.pytorch.callbacks import Timer
from lightning.pytorch.loggers import TensorBoardLogger
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from lgrl.errors import UserError
from lgrl.files import atomic_write
from lgrl.resumable import State
from lgrl.runs.checkpoint import AtomicCheckpointIO, Checkpoint, create_checkpoint_metadata
from lgrl.runs.directory import MetricsRow, RunDirectory, serialise_config
from lgrl.runs.migration import get_training_progress
from lgrl.stopping import Stopped
from lgrl.training import resuming
from lgrl.training.build import Run
from lgrl.training.stopping import StopSignals


def _get_selection_key(row: MetricsRow) -> tuple[float, float]:
    return row["val/success_rate"], row["val/return"]


class RunCheckpointCallback(CheckpointCallback):
    """Replaces ModelCheckpoint, which stores absolute paths and lets `last.ckpt` lag behind.

    `last.ckpt` is written first and holds the metrics too. So after a kill, the other files are rebuilt from it.
    """

    def __init__(
        self, run: Run, directory: RunDirectory, last: Checkpoint | None = None, keep_replay: bool = True
    ) -> None:
        """With `last`, the run resumes from it. Without `keep_replay`, a finished run's replay is deleted."""
        self.run, self.agent, self.directory, self.last, self.keep_replay = run, run.agent, directory, last, keep_replay
        self.steps, self.until = run.config["steps"], run.config["until"]
        self._stored_progress = last and get_training_progress(last.content, run.config, directory.read_metrics)
        self.rows: list[MetricsRow] = []
        self.signals = StopSignals()
        self.has_trained = False  # in this command
        self.timed_out = False  # whether `max_time` ended this command before the run had finished
        self._best_row: MetricsRow | None = None
        self._best_checkpoint_bytes: bytes | None = None  # to restore a directory that is deleted during training
        self._phase_seconds = {"validate": 0.0, "save": 0.0}
        self._previous_seconds, self._start_time = 0.0, time.perf_counter()
        self._progress: dict[str, Any] | None = None  # while last.ckpt is being saved

    @property
    def elapsed_seconds(self) -> float:
        return self._previous_seconds + (time.perf_counter() - self._start_time if self.has_trained else 0)

    @property
    def seconds_by_phase(self) -> dict[str, float]:
        """`learn` is the remainder, so it includes replay sampling and the Trainer's overhead."""
        measured = self.run.data.seconds | self._phase_seconds
        return measured | {"learn": self.elapsed_seconds - sum(measured.values())}

    @property
    def finish_reason(self) -> str | None:
        """The reason why training has finished, or None if it has not."""
        if self.until is not None and self.rows and self.rows[-1]["val/success_rate"] >= self.until:
            return f"it has reached --until {self.until:g}"
        if self.agent.finished:
            return "its stopping rule is met"
        return "its budget is used up, which a larger --steps extends" if self.agent.env_steps >= self.steps else None

    def reset_best(self) -> None:
        """Makes the current validation replace the best one, which may have been on other goals."""
        self._best_row = None

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.strategy.checkpoint_io = AtomicCheckpointIO()
        if self.last and self._stored_progress:
            self._resume_run(trainer, self.last, self._stored_progress)

    def _resume_run(self, trainer: Trainer, last: Checkpoint, stored: State) -> None:
        self.rows, self._best_row, self._phase_seconds = (
            stored["rows"],
            stored["best"],
            self._phase_seconds | stored["spent"],
        )
        self._previous_seconds = stored["seconds"]
        resuming.restore_training_state(self.run, trainer, last, stored["ranks"])
        if self.directory.read_summary() is None:  # a kill may have come between last.ckpt and the rest
            self._write_metrics(trainer)
            if self._best_row and self._best_row["env_steps"] == last.env_steps:
                metadata = {key: value for key, value in last.content["lgrl"].items() if key != "progress"}
                trainer.strategy.save_checkpoint(last.content | {"lgrl": metadata}, self.directory.best)
        if trainer.is_global_zero:
            self._best_checkpoint_bytes = self.directory.best.read_bytes() if self.directory.best.is_file() else None
            self._log_missing_rows(trainer)
        if reason := self.finish_reason:
            trainer.should_stop = True
            log_message(trainer, f"{self.directory.path} has nothing left to train: {reason}.")
        else:
            log_message(trainer, f"Continuing {self.directory.path} from step {last.env_steps:,}.")
            (initial_rate, final_rate), decay_steps = self.agent.learning_rates, self.agent.decay_steps
            if final_rate < initial_rate and decay_steps <= last.env_steps:
                log_message(
                    trainer,
                    f"Its learning rate stays at {final_rate:g}, which it reached at step {decay_steps:,}. "
                    "To decay for longer, raise --model.decay_steps together with --steps.",
                )
            resuming.load_replay(self.run, trainer, last, self.directory, partial(log_message, trainer))

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.signals.install_handlers()
        self.has_trained, self._start_time = True, time.perf_counter()
        if trainer.is_global_zero:
            self.directory.summary.unlink(missing_ok=True)  # it describes a best checkpoint that may change

    def _log_missing_rows(self, trainer: Trainer) -> None:
        """Logs again the rows that a kill lost from TensorBoard's queue. Event files stay, as users log to them too."""
        for logger in trainer.loggers:
            if isinstance(logger, TensorBoardLogger) and logger.log_dir == str(self.directory.tensorboard):
                logger.finalize("success")
                self.directory.tensorboard.mkdir(exist_ok=True)
                events, tag = EventAccumulator(logger.log_dir, {"scalars": 0}).Reload(), "val/success_rate"
                logged_steps = (
                    {event.step for event in events.Scalars(tag)} if tag in events.Tags()["scalars"] else set()
                )
                for row in self.rows:
                    if row["env_steps"] not in logged_steps:
                        logger.log_metrics(row, step=int(row["env_steps"]))

    def restore_run_directory(self, trainer: Trainer) -> None:
        """Writes the directory again if it has been deleted, so that the next save leaves a complete run."""
        directory = self.directory
        if not trainer.is_global_zero:
            return
        if not directory.lock.is_held:
            if directory.read_config_text() not in (None, serialise_config(self.run.config)):
                raise UserError(f"{directory.path} was deleted during training, and now holds another run.")
            directory.lock.acquire()
        if not directory.config.is_file():
            directory.write_config(self.run.config)
            self._log_missing_rows(trainer)
            log_message(trainer, f"{directory.path} was deleted during training, and has been written again.")
        if self._best_checkpoint_bytes and not directory.best.is_file():
            with atomic_write(directory.best) as temporary_path:
                temporary_path.write_bytes(self._best_checkpoint_bytes)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if self.agent.env_steps >= self.steps:
            trainer.should_stop = True
        if not (trainer.should_stop or trainer.is_last_batch):  # otherwise a validation is due first
            self._stop_if_signalled(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.should_stop:
            self._stop_if_signalled(trainer)

    def _stop_if_signalled(self, trainer: Trainer) -> None:
        if self.signals.is_stop_requested(trainer):
            self.restore_run_directory(trainer)
            self._save_last(trainer)
            self._write_metrics(trainer)
            self._save_replay(trainer)
            trainer.strategy.barrier()
            log_message(
                trainer, f"Stopped at step {self.agent.env_steps:,}, and saved. The same command continues the run."
            )
            raise Stopped(self.signals.received)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.keep_replay or not self.finish_reason:
            self._save_replay(trainer)
        else:
            self.directory.get_replay_path(trainer.global_rank).unlink(missing_ok=True)
        self.signals.close()

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        callbacks = trainer.callbacks  # type: ignore[attr-defined]
        remaining_seconds = [callback.time_remaining() for callback in callbacks if isinstance(callback, Timer)]
        self.timed_out = not self.finish_reason and any(
            seconds is not None and seconds <= 0 for seconds in remaining_seconds
        )

    def on_exception(self, *_: Any) -> None:
        self.signals.close()

    def _save_replay(self, trainer: Trainer) -> None:
        try:
            with self._measure_time("save"):
                resuming.save_replay(self.run, trainer, self.directory)
        except OSError as error:  # the run can resume without it
            log_message(trainer, f"{error.strerror} If the run is continued, its replay will be refilled.")

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._validation_start_time = time.perf_counter()

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        agent, results = self.agent, self.agent.results
        if trainer.sanity_checking or results is None:
            return
        self._phase_seconds["validate"] += time.perf_counter() - self._validation_start_time
        row: MetricsRow = {"env_steps": agent.env_steps, "updates": agent.updates, "seconds": self.elapsed_seconds}
        row |= {"val/success_rate": float(results.success.mean()), "val/return": float(results.reward.mean())}
        row = trainer.strategy.broadcast(row)  # so that all ranks make the same decisions
        if (
            len(per_goal := results.per_goal) == results.goal_count
        ):  # False if there are too many goals for a column each
            row |= {f"val/goal/{goal}": rate for goal, rate in per_goal.items()}
        row |= agent.pop_metrics()
        row |= {f"time/{name}": seconds for name, seconds in self.seconds_by_phase.items()}
        self.restore_run_directory(trainer)
        self.rows.append(row)
        if self._best_row is None or _get_selection_key(row) >= _get_selection_key(self._best_row):
            self._best_row = row
        self._save_last(trainer)
        with self._measure_time("save"):
            if self._best_row is row:
                trainer.save_checkpoint(self.directory.best, weights_only=False)
                self._best_checkpoint_bytes = self.directory.best.read_bytes() if trainer.is_global_zero else None
            self._write_metrics(trainer)
        for logger in trainer.loggers:
            logger.log_metrics(row, step=agent.env_steps)
        if self.finish_reason:
            trainer.should_stop = True

    def _write_metrics(self, trainer: Trainer) -> None:
        if trainer.is_global_zero and self.rows:
            self.directory.write_metrics(self.rows)

    def _save_last(self, trainer: Trainer) -> None:
        with self._measure_time("save"):
            progress = {
                "rows": self.rows,
                "best": self._best_row,
                "seconds": self.elapsed_seconds,
                "spent": self._phase_seconds,
            }
            self._progress = progress | {"ranks": resuming.gather_rank_states(self.run, trainer)}
            trainer.save_checkpoint(self.directory.last, weights_only=False)
            self._progress = None

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint.pop(type(self.run.data).__qualname__, None)  # only rank 0's. `progress` has every rank's
        checkpoint["lgrl"] = create_checkpoint_metadata(self.agent) | (
            {"progress": self._progress} if self._progress else {}
        )

    @contextmanager
    def _measure_time(self, name: str) -> Iterator[None]:
        start_time = time.perf_counter()
        yield
        self._phase_seconds[name] += time.perf_counter() - start_time


def log_message(trainer: Trainer, message: str) -> None:
    if trainer.is_global_zero:
        print(f"\r\x1b[K{message}" if sys.stderr.isatty() else message, file=sys.stderr, flush=True)
