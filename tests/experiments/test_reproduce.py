import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest

from lgrl.experiments.reproduce import studies
from lgrl.experiments.reproduce.arm import ARM
from lgrl.experiments.reproduce.hypothesis_tests import (
    CEILING,
    FAILS,
    HOLDS,
    INCONCLUSIVE,
    Metric,
    check_equivalence,
    check_rank_correlation,
    check_superiority,
    compute_bootstrap_interval,
)
from lgrl.experiments.reproduce.navigation import NAVIGATION
from lgrl.experiments.reproduce.transfer import TRANSFER
from lgrl.files import to_yaml

ROOT = Path(__file__).parents[2]
parametrize_papers = pytest.mark.parametrize("paper", [TRANSFER, NAVIGATION, ARM], ids=lambda paper: paper.name)


def make_metric(is_cost=False, max_value=math.inf, resolution=0, **arms):
    return Metric(lambda _, arm: arms[arm], math.log(1.25) if is_cost else 5, is_cost, max_value, lambda *_: resolution)


def test_bootstrap_interval_has_near_nominal_coverage_with_three_seeds():
    intervals = np.array(
        [compute_bootstrap_interval(pair.tolist()) for pair in np.random.default_rng(0).normal(size=(200, 2, 3))]
    )
    assert 0.05 < np.mean((intervals[:, 0] > 0) | (intervals[:, 1] < 0)) < 0.17


def test_bootstrap_interval_is_robust_to_one_outlier():
    low, high = compute_bootstrap_interval([[70] * 11 + [0], [60] * 12])
    assert low == high == 10


def test_baseline_near_max_value_gives_the_ceiling_verdict():
    metric = make_metric(max_value=100, a=[98, 98.5, 99], high=[96, 97, 98], low=[60, 61, 62])
    assert [check_superiority(metric, ["a"], control_arms)(None).verdict for control_arms in (["high"], ["low"])] == [
        CEILING,
        HOLDS,
    ]


def test_validation_resolution_widens_the_interval_of_step_counts():
    arms = {"a": [10] * 3, "b": [20] * 3}
    verdicts = [
        check_superiority(make_metric(True, resolution=resolution, **arms), ["a"], ["b"])(None)
        for resolution in (0, 10)
    ]
    assert verdicts[0].interval == "×0.50 to 0.50" and float(verdicts[1].interval.split()[-1]) > 0.6


@pytest.mark.parametrize(
    ("a", "b", "expected_superiority", "expected_equivalence"),
    [
        ([90, 91, 92], [70, 71, 72], HOLDS, FAILS),
        ([70, 71, 72], [90, 91, 92], FAILS, FAILS),
        ([72.5, 73, 73.5], [70, 70, 70], HOLDS, HOLDS),  # a significant gain holds at any size
        ([71, 73, 75.5], [70, 70, 70], HOLDS, INCONCLUSIVE),
        ([80] * 3, [80] * 3, FAILS, HOLDS),
        ([60, 80, 99], [55, 70, 90], INCONCLUSIVE, INCONCLUSIVE),
        ([99, 98], [10, 11, 12], INCONCLUSIVE, INCONCLUSIVE),
        ([99, 98], [], INCONCLUSIVE, INCONCLUSIVE),
    ],
)
def test_superiority_and_equivalence_verdicts(a, b, expected_superiority, expected_equivalence):
    metric = make_metric(a=a, b=b)
    assert (
        check_superiority(metric, ["a"], ["b"])(None).verdict,
        check_equivalence(metric, "a", "b")(None).verdict,
    ) == (expected_superiority, expected_equivalence)


def test_costs_are_compared_by_ratio_and_censored_seeds_are_not_dropped():
    steps_metric = make_metric(True, fast=[100] * 3, slow=[400] * 3, censored=[900, 900, None], slower=[390, 400, 420])
    assert check_superiority(steps_metric, ["fast"], ["slow"])(None) == (
        "fast 100 ± 0, slow 400 ± 0",
        "×0.25 to 0.25",
        HOLDS,
    )
    assert check_superiority(steps_metric, ["fast"], ["slow", "censored"])(None)[::2] == (
        "fast 100 ± 0, slow 400 ± 0, censored (900; 900; never)",
        INCONCLUSIVE,
    )
    assert check_superiority(steps_metric, ["fast", "slow"], ["slower", "censored"])(None).verdict == FAILS


def test_rank_correlation():
    increasing = list(range(24))
    assert check_rank_correlation(increasing, [value**3 for value in increasing], 2)[::2] == ("1.00", HOLDS)
    assert check_rank_correlation(increasing, increasing[::-1], 2).verdict == FAILS
    assert check_rank_correlation(increasing, increasing, 1).verdict == INCONCLUSIVE


@parametrize_papers
def test_every_trial_belongs_to_a_study_and_arms_have_equal_steps(paper):
    trials = paper.build_trials()
    assert studies.select_trials(paper.studies, trials) == trials and {trial.group for trial in trials} == set(
        paper.seconds_per_run
    )
    for study in paper.studies:
        study_trials = [trial for trial in trials if studies.get_arm_name(trial) in study.arms.values()]
        assert {studies.get_arm_name(trial) for trial in study_trials} == set(study.arms.values())
        assert len({trial.settings["steps"] for trial in study_trials}) <= 1
    assert paper.estimate_seconds(paper.build_trials(quick=True), cores=2) < 300


def read_csv_rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


@parametrize_papers
def test_documented_verdicts_match_the_stored_runs(paper, run_lgrl, tmp_path):
    run_lgrl("reproduce", paper.name, "--read", ROOT / "results" / paper.name, "--out", tmp_path)
    page = (ROOT / "docs/results.md").read_text(encoding="utf-8")
    for _, claim, published, estimate, _, verdict in read_csv_rows(tmp_path / "report/verdicts.csv"):
        assert f"| {claim} | {published} | {estimate} | {verdict} |" in page


def test_incomplete_and_missing_runs_are_marked_and_excluded(run_lgrl, run_expecting_error, tmp_path):
    def write_run(name, success, steps=40960):
        (run_directory := tmp_path / "runs/r1" / name).mkdir(parents=True)
        (run_directory / "config.yaml").write_text(to_yaml({"seed": 0, "steps": steps}))
        (run_directory / "metrics.csv").write_text("env_steps,updates,seconds,val/success_rate\n10,1,1,0\n20,2,2,0.7")
        if success:
            (run_directory / "summary.json").write_text(json.dumps({"success_rate": success}))

    for seed, success in enumerate((0.6, 0.62, 0.64)):
        write_run(f"seed={seed},method=none", success)
        write_run(f"seed={seed},method=gace", success + 0.3)
    write_run("seed=0,method=gdan", 0.9)
    write_run("seed=1,method=gdan", 0.1, steps=1000)
    write_run("seed=0,method=ae", None)
    stdout = run_lgrl("reproduce", "ARM", "--read", tmp_path / "runs", "--out", tmp_path).out
    assert "GACE 92.0 ± 2.0, GDAN 90.0, plain 62.0 ± 2.0" in stdout
    assert [row[:3] for row in read_csv_rows(tmp_path / "report/r1.csv")] == [
        ["plain", "3", "62.0 ± 2.0"],
        ["AE", "0 (1 cut short, 2 not run)", ""],
        ["CURL", "not run", ""],
        ["GACE", "3", "92.0 ± 2.0"],
        ["GDAN", "1 (1 cut short, 1 not run)", "90.0"],
    ]
    assert [row[-1] for row in read_csv_rows(tmp_path / "report/verdicts.csv")[:3]] == [INCONCLUSIVE] * 3
    assert "none of the runs" in run_expecting_error(
        "reproduce", "transfer", "--read", tmp_path / "runs", "--out", tmp_path
    )
    assert "Did you mean 'r1'" in run_expecting_error("reproduce", "arm", "--only", "r11")
    assert "takes only --out" in run_expecting_error("reproduce", "arm", "--read", tmp_path, "--quick")


def test_reproduce_trains_measures_reports_and_resumes(forked_trials, run_lgrl, tmp_path, monkeypatch):
    (tmp_path / "reproduce").mkdir()
    (tmp_path / "reproduce/navigation.yaml").write_text(
        "config: [task/v1, agent/a2c]\nset: {steps: 512, data: {validation_episodes: 4, test_episodes: 4}}\n"
        "runs: {a2c: {grid: {seed: [0, 1], method: [gace]}}, v2: {grid: {seed: [0], method: [none]}}}"
    )
    monkeypatch.setattr(studies, "PRESETS", tmp_path)
    command = "reproduce", "navigation", "--out", tmp_path / "out", "--seeds", 1, "--only"
    assert "min.\n0 of 1 runs are finished" in run_lgrl(*command, "saliency").err
    ((method, _, *shares),) = read_csv_rows(tmp_path / "out/saliency.csv")
    assert method == "GACE" and sum(map(float, shares)) == pytest.approx(100, abs=0.1)
    assert "nothing.\n1 of 1 runs are finished" in run_lgrl(*command, "a2c").err
    assert read_csv_rows(tmp_path / "out/report/a2c.csv")[3][:2] == ["GACE", "1 (1 not run)"]
    assert not (tmp_path / "out/v2").exists()
