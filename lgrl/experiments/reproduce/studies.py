"""The data model of a paper, and the selection of each study's trials from the paper's sweep."""

import csv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from lgrl.config import PRESETS, merge_configs
from lgrl.experiments.report.groups import RunRecord, read_run
from lgrl.experiments.reproduce.hypothesis_tests import HypothesisTest, StudyData
from lgrl.experiments.sweep.plan import Trial, read_sweep
from lgrl.runs.directory import RunDirectory
from lgrl.tables import Rows

QUICK_STEPS_DIVISOR = 4  # --quick divides each run's `steps` by this
_RUN_OVERHEAD_SECONDS = 12  # start-up and evaluation time, independent of `steps`

_read_sweep = cache(read_sweep)


class Claim(NamedTuple):
    text: str
    published: str
    hypothesis_test: HypothesisTest


class Measurement(NamedTuple):
    """A computation that needs checkpoints or a language model. It is saved with the runs, so reports need neither."""

    filename: str
    compute_rows: Callable[[StudyData], Rows]


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    arms: Mapping[str, str]  # label: the `get_arm_name` of its trials
    claims: Sequence[Claim]
    threshold: float = 0.9
    baseline: str | None = None
    published: Mapping[str, Sequence[str]] = field(default_factory=dict)  # extra table columns, one value per arm
    second_curve: tuple[str, str] | None = None  # (metrics column, y axis label)
    measurement: Measurement | None = None
    # If set, these replace the default curves and the table of arms.
    plot_figure: Callable[[StudyData], Figure | None] | None = None
    build_table: Callable[[StudyData], list[list[str]]] | None = None
    needs_maps: bool = False  # the authors' maps, supplied with --maps


@dataclass(frozen=True)
class Paper:
    name: str  # also the stem of its sweep file
    title: str
    studies: Sequence[Study]
    quick_studies: Sequence[str]  # names of the studies that --quick runs
    seconds_per_run: Mapping[str, float]  # approximate single-core duration, by sweep group

    def select_studies(self, quick: bool) -> list[Study]:
        return [study for study in self.studies if not quick or study.name in self.quick_studies]

    def build_trials(self, quick: bool = False, maps: Path | None = None) -> list[Trial]:
        trials = _read_sweep(PRESETS / "reproduce" / f"{self.name}.yaml")
        maps_override = {"task": {"maps": str(maps)}}
        trials = [
            replace(trial, settings=merge_configs(trial.settings, maps_override))
            if maps and "task/visnav" in trial.presets
            else trial
            for trial in trials
        ]
        if not quick:
            return trials
        priors = {trial.prior for trial in trials}  # not shortened: a prior must master its goals
        trials = select_trials(self.select_studies(quick), trials, seed_count=1)
        return [trial if trial.name in priors else _reduce_steps(trial) for trial in trials]

    def estimate_seconds(self, trials: Sequence[Trial], cores: int) -> float:
        full_steps = {trial.name: trial.settings["steps"] for trial in self.build_trials()}
        durations = [
            _RUN_OVERHEAD_SECONDS
            + (self.seconds_per_run[trial.group] - _RUN_OVERHEAD_SECONDS)
            * trial.settings["steps"]
            / full_steps[trial.name]
            for trial in trials
        ]
        return float(max([sum(durations) / cores, *durations]))


def _reduce_steps(trial: Trial) -> Trial:
    return replace(trial, settings=trial.settings | {"steps": trial.settings["steps"] // QUICK_STEPS_DIVISOR})


def get_arm_name(trial: Trial) -> str:
    """Return the trial's group and grid values except the seed, such as `a2c/gdan`."""
    return "/".join([trial.group, *(value for axis, value in trial.grid_point.items() if axis != "seed")])


def select_trials(studies: Sequence[Study], trials: Sequence[Trial], seed_count: int | None = None) -> list[Trial]:
    """Return the trials of `studies` with a seed below `seed_count`, and their priors."""
    arms = {arm for study in studies for arm in study.arms.values()}
    selected_trials = [
        trial
        for trial in trials
        if get_arm_name(trial) in arms and (seed_count is None or trial.settings["seed"] < seed_count)
    ]
    required_names = {name for trial in selected_trials for name in (trial.name, trial.prior)}
    return [trial for trial in trials if trial.name in required_names]


class StudyResults(NamedTuple):
    study_data: StudyData
    seed_counts: dict[str, str]  # by arm: the counts of finished and excluded runs, as text


def load_study_results(study: Study, trials: Sequence[Trial], sweep_directory: Path) -> StudyResults:
    """Load the study's runs and measurement. Runs that are unfinished or have another `steps` are excluded."""
    runs: dict[str, list[RunRecord]] = {}
    seed_counts = {}
    for label, arm in study.arms.items():
        expected_steps = {trial.name: trial.settings["steps"] for trial in trials if get_arm_name(trial) == arm}
        started_runs = {
            name: read_run(run)
            for name in expected_steps
            if (run := RunDirectory(sweep_directory / name)).metrics.is_file()
        }
        runs[label] = [
            run for name, run in started_runs.items() if run.summary and run.config["steps"] == expected_steps[name]
        ]
        excluded_counts = {
            "cut short": len(started_runs) - len(runs[label]),
            "not run": len(expected_steps) - len(started_runs),
        }
        notes = ", ".join(f"{count} {status}" for status, count in excluded_counts.items() if count)
        seed_counts[label] = f"{len(runs[label])}{notes and f' ({notes})'}" if started_runs else "not run"
    measurement_rows = []
    if study.measurement and (path := sweep_directory / study.measurement.filename).is_file():
        with path.open(encoding="utf-8-sig", newline="") as file:
            measurement_rows = list(csv.DictReader(file))
    return StudyResults(StudyData(runs, measurement_rows), seed_counts)
