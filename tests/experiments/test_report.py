import csv
import json
import shutil

import numpy as np
import pytest

from lgrl.config import compose_config
from lgrl.experiments.report.groups import find_runs, group_runs
from lgrl.experiments.report.metrics import compute_confidence_band, compute_normalized_auc, compute_sei, compute_srr
from lgrl.experiments.report.page import plot_curves
from lgrl.experiments.sweep.plan import read_sweep
from lgrl.files import to_yaml
from lgrl.tables import format_latex, format_markdown


@pytest.mark.parametrize(
    ("updates", "expected"),
    [(230_339, (73.17, 36.67)), (142_480, (45.26, 120.94)), (53_774, (17.08, 485.41)), (63_140, (20.06, 398.57))],
)
def test_srr_and_sei_match_published_table_3(updates, expected):
    assert (compute_srr(updates, 314_797), compute_sei(updates, 314_797)) == pytest.approx(expected, abs=0.006)


def test_auc_and_confidence_band_match_reference_values():
    increasing, constant = (np.array([0, 2, 4]), np.array([0, 1, 1])), (np.array([2, 6]), np.array([0.8, 0.8]))
    assert compute_normalized_auc(increasing, (1, 3)) == (0.75 + 1) / 2
    points, mean, half_width = compute_confidence_band([increasing, constant])
    assert list(points) == [2, 4] and mean == pytest.approx(0.9) and half_width == pytest.approx(12.706 * 0.1, abs=1e-3)


def write_run(run_directory, seed, curve, methods=(), finished=True, overlapped=None, **settings):
    run_directory.mkdir(parents=True)
    blocks = {name: {"class_path": f"lgrl.methods.{name.title()}", "weight": 1} for name in methods}
    (run_directory / "config.yaml").write_text(
        to_yaml({"seed": seed, "prior": f"p/seed={seed}", "methods": blocks} | settings)
    )
    rows = (f"{100 * step},{step},{step / 2},{success}" for step, success in enumerate(curve, 1))
    (run_directory / "metrics.csv").write_text("\n".join(["env_steps,updates,seconds,val/success_rate", *rows]))
    if finished:
        hardware = {} if overlapped is None else {"hardware": {"overlapped": overlapped}}
        (run_directory / "summary.json").write_text(json.dumps({"success_rate": curve[-1]} | hardware))


def read_csv_rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


def test_runs_are_grouped_and_unreached_thresholds_are_marked(run_lgrl, run_expecting_error, tmp_path):
    write_run(tmp_path / "runs/a", 0, [0.1, 0.2, 0.5, 0.8])
    write_run(tmp_path / "runs/b", 1, [0.1, 0.2, 0.3, 0.6])
    write_run(tmp_path / "runs/deep/c", 0, [0.6, 0.95, 1, 1], ["gace"])
    write_run(tmp_path / "runs/deep/d", 1, [0.4, 0.7], ["gace"], finished=False)
    run_lgrl("report", tmp_path / "runs", tmp_path / "runs/a", "--out", tmp_path / "out")
    assert read_csv_rows(tmp_path / "out/scores.csv") == [
        ["plain", "2", "70.0 ± 14.1", "33.3 ± 7.1"],
        ["gace", "2 (1 unfinished, with no test)", "100.0", "91.7"],
    ]
    efficiency = read_csv_rows(tmp_path / "out/efficiency.csv")
    assert efficiency[1] == ["60 (the baseline's best)", "gace", "150 ± 71", "37.50", "166.67"]
    assert efficiency[5] == ["90", "gace", "200; never", "n/a", "n/a"]
    assert (tmp_path / "out/curves.pdf").read_bytes().startswith(b"%PDF")
    assert "Did you mean 'gace'" in run_expecting_error(
        "report", tmp_path / "runs", "--baseline", "gac", "--out", tmp_path / "out"
    )
    assert "no run" in run_expecting_error("report", tmp_path / "out", "--out", tmp_path / "out")


def test_any_logged_metric_is_plotted_on_axes_that_fit_it(run_lgrl, run_expecting_error, tmp_path):
    write_run(tmp_path / "runs/a", 0, [0.01, 0.03])
    write_run(tmp_path / "runs/b", 0, [0.02, 0.02], ["rnd"])
    (tmp_path / "runs/b/metrics.csv").write_text(
        "env_steps,updates,seconds,val/success_rate,rnd/$^$\n100,1,1,0.02,-50\n200,2,2,0.02,150\n"
    )
    run_lgrl("report", tmp_path / "runs", "--metrics", "rnd/$^$,updates", "--out", tmp_path / "out")
    assert sorted(path.stem for path in tmp_path.glob("out/*.png")) == ["curves", "metric_rnd_", "metric_updates"]
    assert (tmp_path / "out/index.html").read_text().count("<img") == 3
    groups = group_runs(find_runs([tmp_path / "runs"]), print)
    assert plot_curves(groups, "steps", "rnd/$^$").axes[0].get_ylim() == pytest.approx((-58, 158))
    assert plot_curves(groups, "steps").axes[0].get_ylim() == pytest.approx((0.0092, 0.0308))
    assert "Did you mean 'updates'" in run_expecting_error(
        "report", tmp_path / "runs", "--metrics", "update", "--out", tmp_path / "other"
    )


def test_groups_are_named_by_preset(run_lgrl, tmp_path):
    preset_lists = [["task/v1", "agent/a2c"], ["task/v1", "agent/ppo"], ["task/r2"], ["task/homes"], ["task/gymnasium"]]
    for index, presets in enumerate(preset_lists):
        blocks = {key: block for key, block in compose_config(presets).items() if key in ("task", "model")}
        blocks["task"] |= {"env": "mine:DoomNav-v0"} if index == 4 else {}
        write_run(tmp_path / f"runs/{index}", 0, [0.5, 1], **blocks)
    run_lgrl("report", tmp_path / "runs", "--out", tmp_path / "out")
    names = [row[0] for row in read_csv_rows(tmp_path / "out/scores.csv")]
    assert names == ["v1, a2c", "v1, ppo", "r2", "homes", "DoomNav-v0"]


def test_two_classes_on_one_scene_are_two_groups(run_lgrl, tmp_path):
    for seed, class_path in enumerate(("lgrl.envs.navigation.NavigationTask", "mine.Foggy")):
        write_run(tmp_path / f"runs/{seed}", seed, [0.5, 1], task={"class_path": class_path, "scene": "v1"})
    run_lgrl("report", tmp_path / "runs", "--out", tmp_path / "out")
    assert [row[0] for row in read_csv_rows(tmp_path / "out/scores.csv")] == [
        "task.class=NavigationTask",
        "task.class=Foggy",
    ]


def test_duplicate_runs_are_excluded_and_user_files_are_not_overwritten(run_lgrl, run_expecting_error, tmp_path):
    write_run(tmp_path / "runs/a", 0, [0.1, 0.2], finished=False)
    write_run(tmp_path / "runs/b", 0, [0.1, 0.2, 0.8])
    shutil.copytree(tmp_path / "runs/b", tmp_path / "runs/copy")
    for _ in range(2):
        assert "copy is left out" in run_lgrl("report", tmp_path / "runs", "--out", tmp_path / "out").err
    assert read_csv_rows(tmp_path / "out/scores.csv")[0][:3] == ["plain", "1", "80.0"]
    for name in ("index.html", "scores.csv"):
        (tmp_path / name).write_text("mine")
        assert "nothing is overwritten" in run_expecting_error("report", tmp_path / "runs/b", "--out", tmp_path)
        assert (tmp_path / name).read_text() == "mine" and not (tmp_path / "curves.png").exists()
        (tmp_path / name).unlink()


def test_user_text_is_escaped_in_every_output_format(run_lgrl, tmp_path):
    write_run(tmp_path / "runs/=a", 0, [0.5, 1], goals=["<b>$\\x$"])
    write_run(tmp_path / "runs/b", 0, [0.5, 1], goals=["bed"])
    run_lgrl("report", tmp_path / "runs", "--against", "seconds", "--out", tmp_path / "out")
    assert (
        "<b>" not in (tmp_path / "out/index.html").read_text()
        and read_csv_rows(tmp_path / "out/runs.csv")[0][1] == "'=a"
    )
    assert format_markdown([["a|b"], ["<i>"]]) == "| a\\|b |\n|---|\n| \\<i\\> |\n"
    assert r"50\% \textbackslash{}input\{x\}" in format_latex([["50% \\input{x}"]])


def run_report_and_get_names(run_lgrl, tmp_path, *options):
    run_lgrl("report", tmp_path / "runs", "--out", tmp_path / "out", *options)
    return [row[0] for row in read_csv_rows(tmp_path / "out/scores.csv")]


def make_network_config(memory_class=None, **settings):
    parts = memory_class and {"memory": {"class_path": memory_class, "layers": 1}}
    return {"class_path": "lgrl.networks.Network", "parts": parts, "memory": 64} | settings


def write_finished_sweep(tmp_path, text, overlapped_runs=()):
    """Write each trial's files as `lgrl sweep` does, and return the sweep command, which has nothing to train."""
    (path := tmp_path / "sweep.yaml").write_text(text, encoding="utf-8")
    for trial in read_sweep(path):
        run_directory = tmp_path / "runs" / trial.name
        methods = [name.removeprefix("method/") for name in trial.presets]
        write_run(
            run_directory, curve=[0.2, 1], methods=methods, overlapped=trial.name in overlapped_runs, **trial.settings
        )
        (run_directory / ".cell.json").write_text(trial.definition)
    return ["sweep", path, "--out", tmp_path / "runs"]


NAMED_SWEEP = """
grid: {seed: [0, 1]}
set: {model.gamma: 0.9}
runs:
  control:
  "=my idea": {config: method/gace, set: {network.parts.memory.class_path: mine.Gru}}
  tuned: {config: method/gdan, grid: {model.gamma: [0.5, 0.9]}}
"""


def test_groups_have_their_names_from_the_sweep_file(run_lgrl, tmp_path):
    run_lgrl(*write_finished_sweep(tmp_path, NAMED_SWEEP))
    write_run(tmp_path / "runs/extra_seed", 2, [0.2, 1], model={"gamma": 0.9})
    tuned_names = ["tuned, model.gamma=0.5", "tuned, model.gamma=0.9"]
    assert run_report_and_get_names(run_lgrl, tmp_path) == ["'=my idea", "control", *tuned_names]
    assert read_csv_rows(tmp_path / "out/scores.csv")[1][1] == "3"
    assert ["network.parts.memory", "Gru", "'=my idea"] in read_csv_rows(tmp_path / "out/settings.csv")
    assert "The baseline is control." in (tmp_path / "out/index.html").read_text()
    for baseline in ("=my idea", "gace"):
        run_report_and_get_names(run_lgrl, tmp_path, "--baseline", baseline)
        assert "The baseline is =my idea." in (tmp_path / "out/index.html").read_text()


def test_group_names_are_read_from_a_table_without_a_group_column(run_lgrl, tmp_path):
    run_names = {"control/seed=0": [], "mine": ["gace"], "method=gdan,seed=0": ["gdan"]}
    for name, methods in run_names.items():
        write_run(tmp_path / "runs" / name, 0, [0.2, 1], methods)
    (tmp_path / "runs/table.csv").write_text("index,run\n" + "".join(f'0,"{name}"\n' for name in run_names))
    assert run_report_and_get_names(run_lgrl, tmp_path) == ["control", "gdan", "mine"]


def test_group_names_include_differing_settings_besides_the_method(run_lgrl, tmp_path):
    write_run(tmp_path / "runs/a", 0, [0.2, 1], network=make_network_config())
    write_run(tmp_path / "runs/b", 0, [0.2, 1], ["gace"], network=make_network_config("mine.Gru"))
    write_run(tmp_path / "runs/c", 0, [0.2, 1], ["gdan"], network=make_network_config(memory=128))
    names = ["plain", "gace, network.parts.memory=Gru", "gdan, network.memory=128"]
    assert run_report_and_get_names(run_lgrl, tmp_path) == names
    assert [row[:2] for row in read_csv_rows(tmp_path / "out/settings.csv")] == [
        *(["methods", method] for method in ("plain", "gace", "gdan")),
        *(["network.parts.memory", value] for value in ("unset", "Gru")),
        *(["network.memory", value] for value in ("64", "128")),
    ]


def test_classes_with_one_name_in_two_modules_are_two_groups(run_lgrl, tmp_path):
    for seed, module in enumerate(("new", "old")):
        write_run(tmp_path / "runs" / module, seed, [0.2, 1], network=make_network_config(f"{module}.Gru"))
    assert run_report_and_get_names(run_lgrl, tmp_path) == [
        "network.parts.memory=new.Gru",
        "network.parts.memory=old.Gru",
    ]


def test_groups_with_different_budgets_are_named_by_steps(run_lgrl, tmp_path):
    for steps in (1000, 2000):
        model = {"class_path": "lgrl.agents.ActorCritic", "decay_steps": steps}
        write_run(tmp_path / f"runs/{steps}", 0, [0.2, 1], steps=steps, model=model)
    assert run_report_and_get_names(run_lgrl, tmp_path) == ["steps=1000", "steps=2000"]


@pytest.mark.parametrize(
    ("baseline_curve", "expected"),
    [
        ([0, 0, 0], {"0": "n/a", "50": "n/a"}),
        ([0.1, 0, 0], {"10 (the baseline's best)": "n/a", "0": "n/a", "50": "n/a"}),
        ([0, 0, 0.6], {"60 (the baseline's best)": "66.67", "0": "n/a", "50": "66.67"}),
    ],
)
def test_srr_is_undefined_if_the_baseline_starts_at_the_threshold(baseline_curve, expected, run_lgrl, tmp_path):
    write_run(tmp_path / "runs/a", 0, baseline_curve)
    write_run(tmp_path / "runs/b", 0, [0, 0.8, 1], ["gace"])
    run_report_and_get_names(run_lgrl, tmp_path, "--thresholds", "0,0.5")
    assert {row[0]: row[3] for row in read_csv_rows(tmp_path / "out/efficiency.csv") if row[1] == "gace"} == expected


@pytest.mark.parametrize(
    ("modes", "expected_counts"),
    [
        ([True, True, False, None], ["2 of 2", "0 of 2"]),
        ([True, False, True, False], ["1 of 2", "1 of 2"]),
        ([False, None, None, False], None),
        ([True, True, True, True], None),
    ],
)
def test_report_warns_about_mixed_training_modes(modes, expected_counts, run_lgrl, tmp_path):
    for seed, overlapped in enumerate(modes):
        write_run(tmp_path / f"runs/{seed}", seed, [0.2, 1], ["gace"] * (seed > 1), overlapped=overlapped)
    write_run(tmp_path / "runs/unfinished", 9, [0.2], finished=False)
    output = run_lgrl("report", tmp_path / "runs", "--out", tmp_path / "out").out
    for text in (output, (tmp_path / "out/index.html").read_text()):
        assert ("did not train in the same mode" in text) == bool(expected_counts)
        assert not expected_counts or "{} in plain; {} in gace".format(*expected_counts) in text
    assert [trial for row in read_csv_rows(tmp_path / "out/scores.csv") for trial in row[4:]] == (expected_counts or [])
    expected_modes = {str(seed): "yes" if overlapped else "no" for seed, overlapped in enumerate(modes)}
    assert {row[2]: row[-1] for row in read_csv_rows(tmp_path / "out/runs.csv")} == expected_modes | {"9": "unknown"}


def test_sweep_warns_about_mixed_training_modes(run_lgrl, tmp_path):
    output = run_lgrl(*write_finished_sweep(tmp_path, NAMED_SWEEP, overlapped_runs=["control/seed=1"])).out
    assert "did not train in the same mode" in output and "1 of 2 in control; 0 of 2 in =my idea" in output
    assert [row[-2] for row in read_csv_rows(tmp_path / "runs/table.csv")] == ["no", "yes", *["no"] * 6]


def test_reproduce_warns_about_mixed_training_modes(run_lgrl, tmp_path):
    for method in ("none", "gace"):
        write_run(tmp_path / f"runs/r1/seed=0,method={method}", 0, [0.2, 1], overlapped=method == "none", steps=40960)
    output = run_lgrl("reproduce", "arm", "--read", tmp_path / "runs", "--out", tmp_path).out
    assert "did not train in the same mode" in output
    assert (tmp_path / "report/index.html").read_text().count("1 of 1 in plain; 0 of 1 in GACE") == 1
    assert "1 of 1" in read_csv_rows(tmp_path / "report/r1.csv")[0]
