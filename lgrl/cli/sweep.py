"""`lgrl sweep`."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from lgrl.cli.arguments import (
    CommandParser,
    add_trust_option,
    log_message,
    parse_positive_int,
    validate_output_directory,
)
from lgrl.cores import count_machine_cores
from lgrl.errors import UserError
from lgrl.experiments.modes import describe_mixed_modes
from lgrl.experiments.sweep.launch import TrialLauncher
from lgrl.experiments.sweep.plan import Trial, read_sweep
from lgrl.experiments.sweep.schedule import SweepScheduler
from lgrl.stopping import handle_stop_signals
from lgrl.tables import format_text_table


def main(arguments: Sequence[str]) -> None:
    parser = CommandParser(prog="lgrl sweep", description="Train a grid of runs. The same command continues it.")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for the runs, their logs and table.csv")
    parser.add_argument(
        "--cores", type=parse_positive_int, metavar="N", help="to fill; by default all that it is allowed"
    )
    parser.add_argument("--cores_per_run", type=parse_positive_int, default=1, metavar="N", help="by default 1")
    parser.add_argument("--index", type=int, metavar="N", help="train this run alone, counting from 0, and its prior")
    parser.add_argument("--ray", metavar="ADDRESS", help="train on a Ray cluster: HOST:PORT, or auto")
    add_trust_option(parser)
    parser.add_argument("--list", action="store_true", help="print the runs and their indices, and train nothing")
    options = parser.parse_args(arguments)
    if options.out is None and not options.list:
        parser.error("--out is required")
    trials = read_sweep(options.file.expanduser())
    if options.list:
        print(format_text_table(list(enumerate(trial.name for trial in trials))))
        return
    scheduler = SweepScheduler(trials, validate_output_directory(options.out), log_message)
    if options.index is not None:
        if not 0 <= options.index < len(trials):
            raise UserError(f"--index must be 0 to {len(trials) - 1}, not {options.index}.")
        trials = scheduler.get_dependency_chain(trials[options.index])
    if options.ray and options.cores:
        raise UserError("--cores does not apply with --ray, because Ray allocates the cores.")
    cores = resolve_core_count(options.cores, 1 if options.ray else options.cores_per_run)
    run_sweep(scheduler, trials, cores, options.cores_per_run, options.trust, options.ray)
    if options.index is None:
        print(format_text_table(scheduler.build_table()), *describe_mixed_modes(scheduler.get_summaries()), sep="\n\n")
    require_no_failures(scheduler)


def resolve_core_count(cores: int | None, min_cores: int = 1) -> int:
    if not min_cores <= (cores := cores or count_machine_cores()) <= count_machine_cores():
        min_label = "1" if min_cores == 1 else "--cores_per_run"
        raise UserError(f"--cores must be from {min_label} to the {count_machine_cores()} available, got {cores}.")
    return cores


def run_sweep(
    scheduler: SweepScheduler,
    trials: Sequence[Trial],
    cores: int,
    cores_per_run: int = 1,
    trusted_packages: Sequence[str] = (),
    ray_address: str | None = None,
) -> None:
    for trial in trials:
        devices = (trial.settings.get("trainer") or {}).get("devices", 1)
        if isinstance(devices, int) and devices > cores_per_run:
            raise UserError(f"{trial.name} uses {devices} devices. Pass --cores_per_run {devices} or more.")
    with ExitStack() as stack:
        launch_trial, max_concurrency = stack.enter_context(closing(TrialLauncher())).run_trial, cores // cores_per_run
        if ray_address:
            from lgrl.experiments.sweep.cluster import RayCluster

            cluster = stack.enter_context(closing(RayCluster(ray_address)))
            launch_trial, max_concurrency = cluster.run_trial, cluster.get_max_concurrency(cores_per_run)
        received_signals = []

        def handle_signal(signal_number: int) -> None:
            received_signals.append(signal_number)
            scheduler.stop_event.set()

        def run_trial(trial: Trial, stop_event: threading.Event) -> None:
            launch_trial(trial, scheduler.output_directory, cores_per_run, list(trusted_packages), stop_event)

        stack.enter_context(handle_stop_signals(handle_signal))
        scheduler.run_trials(trials, run_trial, max_concurrency)
    if received_signals:
        scheduler.log_message("Stopped. The same command continues the sweep.")
        raise SystemExit(128 + received_signals[0])


def require_no_failures(scheduler: SweepScheduler) -> None:
    if scheduler.failures:
        name, reason = next(iter(scheduler.failures.items()))
        log_directory = scheduler.output_directory / "logs"
        raise UserError(f"Runs that failed: {len(scheduler.failures)}, with logs in {log_directory}. {name}: {reason}")
