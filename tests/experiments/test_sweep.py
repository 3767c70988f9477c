import csv
import json
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pytest
from probes import read_metrics
from processes import find_descendants, kill_on_exit, wait_until

from lgrl.errors import UserError
from lgrl.experiments.sweep.cluster import RayCluster
from lgrl.experiments.sweep.plan import Trial, read_sweep

LGRL_COMMAND = [sys.executable, "-m", "lgrl"]
SWEEP_YAML = """
config: doors.yaml
grid: {seed: [0]}
runs:
  prior:
    config: [agent/drqn, drqn.yaml]
    set: {goals: shower, steps: 2e4, until: 1}
  broken:
    set: {model.gama: 1}
  new:
    config: [agent/drqn, drqn.yaml, method/transfer]
    set: {goals: bathtub, steps: 4096}
    prior: prior
"""


@pytest.fixture
def write_sweep(tmp_path, doors_drqn_options):
    for path in map(Path, doors_drqn_options[3::2]):
        (tmp_path / path.name).write_text(path.read_text())

    def write_file(text):
        (tmp_path / "sweep.yaml").write_text(text, encoding="utf-8")
        return tmp_path / "sweep.yaml"

    return write_file


def test_grid_expands_presets_settings_and_seeds_and_resolves_priors(write_sweep):
    trials = read_sweep(
        write_sweep("""
Config: task/apartment
grid: {seed: [0, 1]}
runs:
  prior: {grid: {method: [none, [gdan, rad]]}, set: {model.gamma: 0.5}}
  ../new: {command: learn, prior: prior, grid: {method: [none], goals: [no, a/b]}}
""")
    )
    assert [trial.name for trial in trials[:2]] == ["prior/seed=0,method=none", "prior/seed=0,method=gdan+rad"]
    assert trials[3].presets == ["task/apartment", "method/gdan", "method/rad"]
    assert trials[3].settings == {"model": {"gamma": 0.5}, "seed": 1}
    assert [trial.prior for trial in trials[5:7]] == ["prior/seed=0,method=none", "prior/seed=1,method=none"]
    assert trials[4].settings["goals"] == "no" and all(
        re.fullmatch(r"[^./][^/]*/[^/]+", trial.name) for trial in trials
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "defines no runs"),
        ("grids: {seed: [0]}", "Did you mean 'grid'"),
        ("grid: {method: [gdann]}", "Did you mean 'method/gdan'"),
        ("grid: {seed: [1, 1]}", "seed=1 is given twice"),
        ("grid: {seed: []}", "seed has no values"),
        ("config: task/v1\ngrid: {task: [v2]}", "one task"),
        ("runs: {a: {prior: b}, b: }", "must be defined before it"),
        ("runs: {a: {grid: {seed: [0, 1]}}, b: {prior: a}}", "matches 2 runs"),
        ("grid: {" + ", ".join(f"{axis}: {list(range(30))}" for axis in "abcdef") + "}", "limited to 10,000"),
    ],
)
def test_invalid_sweep_file_is_rejected(text, message, write_sweep):
    with pytest.raises(UserError, match=message):
        read_sweep(write_sweep(text))


def read_table(output_directory):
    with (output_directory / "table.csv").open() as file:
        return list(csv.DictReader(file))


def test_resumed_sweep_writes_the_same_table_as_a_job_array(write_sweep, run_lgrl, run_expecting_error, tmp_path):
    command, array_directory, stopped_directory = (
        ["sweep", write_sweep(SWEEP_YAML), "--trust", "probes"],
        tmp_path / "array",
        tmp_path / "stopped",
    )
    assert run_lgrl(*command, "--list").out.split() == ["0", "prior/seed=0", "1", "broken/seed=0", "2", "new/seed=0"]
    assert "0 to 2" in run_expecting_error(*command, "--index", 3, "--out", array_directory)
    run_lgrl(*command, "--index", 2, "--out", array_directory)
    assert [row["status"] for row in read_table(array_directory)] == ["finished", "unfinished", "finished"]
    assert [(row["group"], row["overlapped"]) for row in read_table(array_directory)] == [
        ("prior", "no"),
        ("broken", ""),
        ("new", "no"),
    ]

    with kill_on_exit(
        subprocess.Popen([*LGRL_COMMAND, *command, "--cores", "1", "--out", stopped_directory], stderr=subprocess.PIPE)
    ) as process:
        wait_until(lambda: (stopped_directory / "new/seed=0/metrics.csv").exists() or process.poll() is not None)
        (child,) = psutil.Process(process.pid).children()
        assert child.environ()["OMP_NUM_THREADS"] == "1"
        process.terminate()
        stderr = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 128 + signal.SIGTERM and not child.is_running()
    assert "broken/seed=0 failed: Unknown setting 'model.gama'" in stderr
    assert [row["status"] for row in read_table(stopped_directory)] == ["finished", "failed", "unfinished"]

    write_sweep(SWEEP_YAML.replace("    set: {model.gama: 1}", "    set: {steps: 256}"))
    assert "1 of 3 runs are finished" in run_lgrl(*command, "--out", stopped_directory).err
    assert "Continuing" in (stopped_directory / "logs/new/seed=0.log").read_text()
    assert (
        read_table(stopped_directory)[::2] == read_table(array_directory)[::2]
        and read_table(stopped_directory)[1]["env_steps"] == "256"
    )
    assert read_metrics(stopped_directory / "new/seed=0") == read_metrics(array_directory / "new/seed=0")


def test_trial_stopped_by_max_time_resumes_with_and_without_fork(write_sweep, run_lgrl, tmp_path, monkeypatch):
    sweep_path, step_counts = write_sweep("config: doors.yaml\nset: {steps: 1e9, trainer.max_time: '00:00:00:01'}"), []
    for platform in ("linux", "darwin"):
        monkeypatch.setattr("lgrl.experiments.sweep.launch.sys", SimpleNamespace(**vars(sys) | {"platform": platform}))
        assert (
            "max_time ended the run early"
            in run_lgrl("sweep", sweep_path, "--out", tmp_path / "out", expected_exit_code=2).err
        )
        step_counts.append(int(read_metrics(tmp_path / "out/run")[-1]["env_steps"]))
    assert step_counts[0] < step_counts[1] and read_table(tmp_path / "out")[0]["status"] != "finished"


def test_failed_resume_on_ray_deletes_the_stale_summary(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/summary.json").write_text("{}")
    cluster = RayCluster.__new__(RayCluster)
    cluster._remote_function, cluster._ray = Mock(), Mock(exceptions=Mock(RayError=RuntimeError))
    cluster._ray.wait.return_value, cluster._ray.get.return_value = (
        [["done"]],
        ({"run/metrics.csv": b"new"}, "Trial failed."),
    )
    with pytest.raises(UserError, match="Trial failed"):
        cluster.run_trial(Trial("run", "", {}, "fit", [], {}), tmp_path, 1, [], threading.Event())
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["metrics.csv"]


@pytest.fixture
def ray_cluster(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as temporary_directory:
        options = [f"--port={port}", "--node-ip-address=127.0.0.1", "--num-cpus=1", f"--temp-dir={temporary_directory}"]
        options += ["--disable-usage-stats", "--include-dashboard=false", "--object-store-memory=100000000"]
        environment = os.environ | {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        # Without this file in $HOME, Ray queries cloud metadata endpoints even if usage stats are disabled.
        Path(temporary_directory, "ray_bootstrap_config.yaml").write_text("max_workers: 0")
        environment["HOME"] = temporary_directory
        with subprocess.Popen(
            [Path(sys.executable).with_name("ray"), "start", "--head", "--block", *options],
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as head:
            try:
                assert any("Ray runtime started" in line for line in head.stdout)
                yield f"127.0.0.1:{port}", psutil.Process(head.pid)
            finally:
                for process in [*psutil.Process(head.pid).children(recursive=True), head]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()


def test_ray_returns_results_and_retries_after_a_worker_is_killed(ray_cluster, write_sweep, tmp_path):
    (address, head), output_directory = ray_cluster, tmp_path / "out"
    sweep_path = write_sweep(SWEEP_YAML.replace("  broken:\n    set: {model.gama: 1}\n", "").replace("4096", "1024"))

    def find_trial_processes(name):
        """Return the fork server and the training process of the trial `name`, or an empty list."""
        matches = []
        with suppress(psutil.NoSuchProcess):
            matches = [
                candidate for candidate in find_descendants(head.pid, "--serve") if Path(candidate.cwd(), name).exists()
            ]
        return matches and [matches[0].parent(), matches[0]]

    command = [*LGRL_COMMAND, "sweep", sweep_path, "--trust", "probes", "--ray", address, "--out", output_directory]
    with kill_on_exit(subprocess.Popen(command, stderr=subprocess.PIPE, text=True)) as process:
        wait_until(lambda: time.sleep(0.2) or find_trial_processes("new/seed=0") or process.poll() is not None)
        assert process.poll() is None, process.stderr.read()
        prior_summary = (output_directory / "prior/seed=0/summary.json").read_text()
        find_trial_processes("new/seed=0")[0].parent().kill()
        stderr = process.communicate(timeout=180)[1]
    assert process.returncode == 0, stderr
    assert [row["status"] for row in read_table(output_directory)] == ["finished"] * 2
    assert (output_directory / "prior/seed=0/summary.json").read_text() == prior_summary
    assert json.loads((output_directory / "new/seed=0/summary.json").read_text())["env_steps"] == 1024
    assert (output_directory / "new/seed=0/checkpoints/best.ckpt").is_file()
