"""Schedules a sweep's trials as priors finish and cores become available, and writes the sweep's table."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lgrl.errors import UserError
from lgrl.experiments.modes import Summary, is_overlapped
from lgrl.experiments.sweep.launch import get_log_path
from lgrl.experiments.sweep.plan import Trial
from lgrl.experiments.sweep.table import TABLE_FILENAME
from lgrl.files import write_text
from lgrl.runs.directory import RunDirectory
from lgrl.tables import format_csv

TrialRunner = Callable[[Trial, threading.Event], None]
_PROGRESS_INTERVAL_SECONDS = 30  # progress is logged when no trial finishes for this long
_MAX_TABLE_TIME_FRACTION = 0.02  # limits how often the table is rewritten while trials finish


class SweepScheduler:
    def __init__(self, trials: Sequence[Trial], output_directory: Path, log_message: Callable[[str], None]) -> None:
        self.trials = {trial.name: trial for trial in trials}
        self.output_directory, self.log_message = output_directory, log_message
        self.failures: dict[str, str] = {}
        self._summaries: dict[str, dict[str, Any] | None] = {}  # cached for the repeated table writes
        self.stop_event = threading.Event()
        self._next_table_time = 0.0

    def _get_completion_marker(self, trial: Trial) -> Path:
        """Return the path of the file with the definition that `trial` finished under. An edited trial runs again."""
        return self.output_directory / trial.name / ".cell.json"

    def get_summary(self, trial: Trial) -> dict[str, Any] | None:
        """Return the trial's summary, or None if it is unfinished."""
        completion_marker = self._get_completion_marker(trial)
        if (
            not self._summaries.get(trial.name)
            and completion_marker.is_file()
            and completion_marker.read_bytes() == trial.definition.encode()
        ):
            self._summaries[trial.name] = RunDirectory(self.output_directory / trial.name).read_finished_summary()
        return self._summaries.get(trial.name)

    def get_dependency_chain(self, trial: Trial) -> list[Trial]:
        return [*(self.get_dependency_chain(self.trials[trial.prior]) if trial.prior in self.trials else []), trial]

    def run_trials(self, requested_trials: Sequence[Trial], runner: TrialRunner, max_concurrency: int) -> None:
        """Run `requested_trials` until each has finished or failed, or until `stop_event` is set."""
        pending = {trial.name: trial for trial in requested_trials if self.get_summary(trial) is None}
        running: dict[Future[None], Trial] = {}
        self.log_message(f"{len(requested_trials) - len(pending)} of {len(requested_trials)} runs are finished.")
        self.write_table()  # reports read the group names from it, also during training
        with ThreadPoolExecutor(max_concurrency) as pool:
            while running or (pending and not self.stop_event.is_set()):
                for trial in list(pending.values()):
                    if len(running) >= max_concurrency or self.stop_event.is_set():
                        break
                    if trial.prior in self.failures:
                        self._record_failure(pending.pop(trial.name), f"Its prior {trial.prior} failed.")
                    elif trial.prior not in pending and all(other.name != trial.prior for other in running.values()):
                        running[pool.submit(self._run_trial, trial, runner)] = pending.pop(trial.name)
                done, _ = wait(running, _PROGRESS_INTERVAL_SECONDS, FIRST_COMPLETED)
                for future in done:
                    trial = running.pop(future)
                    done_count = len(requested_trials) - len(pending) - len(running)
                    self._record_result(trial, future, f"[{done_count}/{len(requested_trials)}]")
                for trial in () if done else running.values():
                    self._log_progress(trial)
        self.write_table()

    def _run_trial(self, trial: Trial, runner: TrialRunner) -> None:
        # Jobs of an array may share a prior. The first to acquire the lock trains it, and the others block.
        log_path = get_log_path(trial, self.output_directory)
        log_path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(log_path.with_name(f".{log_path.name}.lock"), timeout=1)
        while not self.stop_event.is_set():
            with suppress(Timeout), lock:
                if self.get_summary(trial) is None:
                    self._get_completion_marker(trial).unlink(missing_ok=True)  # invalidated by the new run
                    runner(trial, self.stop_event)
                    write_text(self._get_completion_marker(trial), trial.definition)
                    if self.get_summary(trial) is None:
                        raise UserError("trainer.max_time ended the run early. The same command continues it.")
                return
        raise UserError("The run was cancelled.")

    def _record_result(self, trial: Trial, future: Future[None], progress_label: str) -> None:
        try:
            future.result()
        except (UserError, OSError) as error:
            if not self.stop_event.is_set():
                self._record_failure(trial, str(error))
        if summary := self.get_summary(trial):
            self.log_message(
                f"{progress_label} {trial.name}: {summary['success_rate']:.1%} in {summary['seconds']:.0f} s"
            )
            if (start_time := time.monotonic()) >= self._next_table_time:
                self.write_table()
                self._next_table_time = start_time + (time.monotonic() - start_time) / _MAX_TABLE_TIME_FRACTION

    def _record_failure(self, trial: Trial, reason: str) -> None:
        self.failures[trial.name] = reason
        self.log_message(f"{trial.name} failed: {reason}")

    def _log_progress(self, trial: Trial) -> None:
        log_path = get_log_path(trial, self.output_directory)
        if lines := log_path.read_text(encoding="utf-8", errors="replace").splitlines() if log_path.is_file() else []:
            self.log_message(f"  {trial.name}: {lines[-1].strip()}")

    def build_table(self) -> list[list[Any]]:
        """Return the status table. It has no durations, so it is independent of scheduling and interruptions."""
        axes = list(dict.fromkeys(axis for trial in self.trials.values() for axis in trial.grid_point))
        metric_names = ["success_rate", "env_steps", "updates"]
        rows: list[list[Any]] = [["index", "run", *axes, "status", *metric_names, "overlapped", "group"]]
        for index, trial in enumerate(self.trials.values()):
            summary = self.get_summary(trial) or {}
            status = "finished" if summary else "failed" if trial.name in self.failures else "unfinished"
            overlapped = None if not summary else "yes" if is_overlapped(summary) else "no"
            grid_values, results = map(trial.grid_point.get, axes), map(summary.get, metric_names)
            rows.append([index, trial.name, *grid_values, status, *results, overlapped, trial.group])
        return rows

    def get_summaries(self) -> dict[str, list[Summary]]:
        """Return the finished runs' summaries, grouped by all but the seed."""
        summaries: dict[str, list[Summary]] = {}
        for trial in self.trials.values():
            if summary := self.get_summary(trial):
                labels = [
                    trial.group,
                    *(f"{axis}={value}" for axis, value in trial.grid_point.items() if axis != "seed"),
                ]
                summaries.setdefault(", ".join(filter(None, labels)) or "the sweep", []).append(summary)
        return summaries

    def write_table(self) -> None:
        self.output_directory.mkdir(parents=True, exist_ok=True)
        with FileLock(self.output_directory / ".table.lock"):  # prevents stale writes by other array jobs
            write_text(self.output_directory / TABLE_FILENAME, format_csv(self.build_table()))
