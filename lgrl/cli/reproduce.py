"""`lgrl reproduce`."""

import pkgutil
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lgrl.cli.arguments import CommandParser, log_message, parse_positive_int, validate_output_directory
from lgrl.cli.sweep import require_no_failures, resolve_core_count, run_sweep
from lgrl.config import split_names
from lgrl.errors import UserError, make_unknown_name_error
from lgrl.experiments.sweep.plan import Trial
from lgrl.experiments.sweep.schedule import SweepScheduler
from lgrl.files import write_text
from lgrl.tables import format_csv, format_text_table

if TYPE_CHECKING:
    from lgrl.experiments.reproduce.studies import Paper, Study

PAPERS = ("transfer", "navigation", "arm")


def main(arguments: Sequence[str]) -> None:
    parser = CommandParser(
        prog="lgrl reproduce", description="Repeat a paper's studies. The same command continues them."
    )
    parser.add_argument("paper", type=str.lower, choices=PAPERS)
    parser.add_argument("--out", type=Path, metavar="DIR", help="for the runs and the report; by default runs/PAPER")
    parser.add_argument("--quick", action="store_true", help="a trial of a few minutes, in DIR/quick")
    parser.add_argument("--only", type=split_names, metavar="A,B", help="train for these studies alone")
    parser.add_argument("--maps", type=Path, metavar="DIR", help="the GACE authors' maps, to add the studies on them")
    parser.add_argument("--seeds", type=parse_positive_int, metavar="N", help="train no more than this many")
    parser.add_argument(
        "--cores", type=parse_positive_int, metavar="N", help="to fill; by default all that it is allowed"
    )
    parser.add_argument("--list", action="store_true", help="print the studies and their times, and train nothing")
    parser.add_argument("--read", type=Path, metavar="DIR", help="report on the runs there, and train nothing")
    options = parser.parse_args(arguments)
    if options.read and (options.only or options.seeds or options.quick or options.list or options.maps):
        parser.error("--read reports on every run in the directory, so it takes only --out")
    output_directory = validate_output_directory(options.out or Path("runs", options.paper))
    if options.quick:
        output_directory /= "quick"

    from lgrl.experiments.reproduce.page import write_page

    paper = pkgutil.resolve_name(f"lgrl.experiments.reproduce.{options.paper}:{options.paper.upper()}")
    maps = options.maps and _validate_maps(paper, options)
    scheduler = SweepScheduler(
        paper.build_trials(options.quick, maps),
        options.read.expanduser() if options.read else output_directory,
        log_message,
    )
    trials, studies = list(scheduler.trials.values()), _select_studies(paper, options)
    reported_studies = [
        study
        for study in paper.studies
        if maps or not study.needs_maps or (scheduler.output_directory / study.name).is_dir()
    ]
    paper = replace(paper, studies=reported_studies)
    if options.list:
        _print_studies(paper, studies, scheduler, options)
        return
    if not options.read:
        _train_studies(paper, studies, scheduler, options)
    elif not any((scheduler.output_directory / trial.name).is_dir() for trial in trials):
        raise UserError(f"{scheduler.output_directory} has none of the runs of `lgrl reproduce {paper.name}`.")
    verdicts = write_page(paper, trials, scheduler.output_directory, output_directory / "report", options.quick)
    for study, claim, published, estimate, _, verdict in verdicts[1:]:
        print(f"{study}. {claim}: {verdict}.\n    Ours: {estimate}. The paper: {published}.")
    print(f"\nPage: {output_directory / 'report' / 'index.html'}")
    require_no_failures(scheduler)


def _validate_maps(paper: Paper, options: Namespace) -> Path:
    from lgrl.envs.external.visnav import find_map

    if not any(study.needs_maps for study in paper.select_studies(options.quick)):
        raise UserError("--maps is for lgrl reproduce navigation, without --quick.")
    find_map(str(options.maps), "v1")
    return Path(options.maps).expanduser().resolve()


def _select_studies(paper: Paper, options: Namespace) -> list[Study]:
    studies_by_name = {study.name: study for study in paper.select_studies(options.quick)}
    unavailable_names = [name for name, study in studies_by_name.items() if study.needs_maps and not options.maps]
    requested_names = [
        name.lower() for name in options.only or studies_by_name if options.only or name not in unavailable_names
    ]
    if requested_unavailable := [name for name in requested_names if name in unavailable_names]:
        raise UserError(
            f"The study {requested_unavailable[0]} needs the authors' maps. Pass their directory with --maps DIR."
        )
    if unknown_names := [name for name in requested_names if name not in studies_by_name]:
        raise make_unknown_name_error("study", unknown_names[0], studies_by_name, listed_by="--list")
    return [study for name, study in studies_by_name.items() if name in requested_names]


def _format_remaining_time(
    paper: Paper, requested_trials: Sequence[Trial], scheduler: SweepScheduler, cores: int
) -> str:
    unfinished_trials = [trial for trial in requested_trials if scheduler.get_summary(trial) is None]
    minutes = paper.estimate_seconds(unfinished_trials, cores) / 60
    return f"about {max(minutes, 1):.0f} min" if minutes else "nothing"


def _print_studies(paper: Paper, studies: Sequence[Study], scheduler: SweepScheduler, options: Namespace) -> None:
    from lgrl.experiments.reproduce.studies import select_trials

    rows, cores = [["study", "", "runs", "left"]], resolve_core_count(options.cores)
    for study in studies:
        requested_trials = select_trials([study], list(scheduler.trials.values()), options.seeds)
        remaining_time = _format_remaining_time(paper, requested_trials, scheduler, cores)
        rows.append([study.name, study.title, str(len(requested_trials)), remaining_time])
    print(format_text_table(rows))


def _train_studies(paper: Paper, studies: Sequence[Study], scheduler: SweepScheduler, options: Namespace) -> None:
    from lgrl.experiments.reproduce.studies import load_study_results, select_trials

    trials, cores = list(scheduler.trials.values()), resolve_core_count(options.cores)
    requested_trials = select_trials(studies, trials, options.seeds)
    remaining_time = _format_remaining_time(paper, requested_trials, scheduler, cores)
    log_message(f"Left to train, with --cores {cores}: {remaining_time}.")
    run_sweep(scheduler, requested_trials, cores)
    for study in studies:
        if study.measurement:
            study_data = load_study_results(study, trials, scheduler.output_directory).study_data
            rows = study.measurement.compute_rows(study_data)
            write_text(scheduler.output_directory / study.measurement.filename, format_csv(rows))
