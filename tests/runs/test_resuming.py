import fcntl
import json
import os
import pkgutil
import pty
import random
import shutil
import signal
import subprocess
import sys
import termios
import time
from contextlib import nullcontext

import pytest
import torch
from probes import have_equal_weights, read_metrics
from processes import kill_on_exit, start_lgrl_process, wait_until
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils.tensorboard import SummaryWriter

from lgrl.networks.shapes import force_static_shapes

SMALL_RUN_FLAGS = ["--data.num_envs", "4", "--data.validation_episodes", "4", "--data.test_episodes", "4"]
SMALL_RUN_FLAGS += ["-c", "method/gdan", "--methods.gace.batch_size", "2"]
SMALL_RUN_FLAGS += ["--network.memory", "16", "--task.image_size", "[16, 16]"]
REPLAY_FLAGS = ["--data.learning_starts", "64", "--data.capacity", "600", "--data.batch_size", "4"]
RUN_FILE_SUFFIXES = (".ckpt", ".csv", ".json", ".yaml", ".png")
FLAGS_BY_AGENT = {
    "ppo": ["--model.minibatches", "2", "--data.validate_every", "192", "--steps", "2304"],
    "drqn": ["-c", "agent/drqn", *REPLAY_FLAGS, "--data.validate_every", "192", "--steps", "2304"],
    "sac": ["-c", "task/r1", *REPLAY_FLAGS, "--data.validate_every", "64", "--steps", "768"],
}


def count_metric_rows(directory):
    return len(read_metrics(directory)) if (directory / "metrics.csv").exists() else 0


def interrupt_run(command, directory, signal_number, during_save, rng, core_count=1):
    """Run `command`, send it `signal_number` shortly after its next validation, and return its output."""
    row_count, log_path = count_metric_rows(directory), directory.with_suffix(".log")
    with start_lgrl_process(*command, "--run_dir", directory, log_path=log_path, core_count=core_count) as process:
        wait_until(lambda: count_metric_rows(directory) > row_count or not process.is_alive())
        time.sleep(rng.uniform(0, 0.08))
        if during_save:
            wait_until(lambda: any(directory.glob("checkpoints/.partial-*")) or not process.is_alive())
        os.kill(process.pid, signal_number)
        process.join(60)
        assert process.exitcode == (-signal_number if signal_number == signal.SIGKILL else 128 + signal_number), (
            log_path.read_text()
        )
    assert "Traceback" not in log_path.read_text()
    return log_path.read_text()


@pytest.mark.parametrize(("agent", "core_count"), [("ppo", 1), ("ppo", 2), ("drqn", 2), ("sac", 1)])
def test_interrupted_run_equals_an_uninterrupted_run(agent, core_count, run_lgrl, tmp_path, request):
    if core_count > 1:
        request.getfixturevalue("two_cores")
    command, rng = ["fit", *SMALL_RUN_FLAGS, *FLAGS_BY_AGENT[agent], "--data.overlap", "true"], random.Random(agent)
    reference_directory, interrupted_directory = tmp_path / "reference", tmp_path / "interrupted"
    run_lgrl(*command, "--run_dir", reference_directory)
    for signal_number, during_save in ((signal.SIGINT, False), (signal.SIGTERM, True), (signal.SIGTERM, False)):
        assert "and saved" in interrupt_run(command, interrupted_directory, signal_number, during_save, rng, core_count)
    moved_directory = interrupted_directory.rename(tmp_path / "moved")
    assert "refilled" not in run_lgrl(*command, "--run_dir", moved_directory).err
    assert read_metrics(moved_directory) == read_metrics(reference_directory) and have_equal_weights(
        moved_directory, reference_directory
    )


def test_metrics_are_complete_after_sigkill_and_resume(run_lgrl, tmp_path):
    """Uses DRQN with GDAN, so that SIGKILL loses both the replay buffer and the goal storage."""
    command, directory, rng = ["fit", *SMALL_RUN_FLAGS, *FLAGS_BY_AGENT["drqn"]], tmp_path / "killed", random.Random(0)
    for during_save in (True, False, True):
        interrupt_run(command, directory, signal.SIGKILL, during_save, rng)
    time.sleep(1)  # TensorBoard sorts event files by timestamp in seconds, then by PID, and this PID is the lowest
    assert "refilled" in run_lgrl(*command, "--run_dir", directory).err
    steps = list(range(192, 2305, 192))
    assert [int(row["env_steps"]) for row in read_metrics(directory)] == steps
    events = EventAccumulator(str(directory / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("val/success_rate")] == steps
    assert not list(directory.rglob(".partial-*"))


@pytest.mark.parametrize("run_type", ["learn", "transfer"])
def test_runs_with_a_prior_resume_exactly(run_type, prior_run, doors_drqn_options, run_lgrl, tmp_path):
    command = ["--prior", prior_run, "--trust", "probes", "--data.validate_every", "128"]
    if run_type == "learn":
        command = ["learn", *command, "--goals", "bathtub,stove", "--curriculum.start_as", "bed", "--steps", "1536"]
        command += ["--curriculum.stage_steps", "384", "--curriculum.episodes_per_goal", "10"]
    else:
        command = ["fit", *doors_drqn_options, *command, "-c", "method/transfer", "--goals", "stove"]
        command += ["--task.delay", "1"]
        command += ["--steps", "1536", "--methods.transfer.adaptive", "true", "--methods.transfer.stretch", "2"]
    run_lgrl(*command, "--run_dir", tmp_path / "reference")
    for _ in range(2):
        interrupt_run(command, tmp_path / "interrupted", signal.SIGTERM, False, random.Random(0))
    run_lgrl(*command, "--run_dir", tmp_path / "interrupted")
    assert read_metrics(tmp_path / "interrupted") == read_metrics(tmp_path / "reference")
    assert have_equal_weights(tmp_path / "interrupted", tmp_path / "reference")


def test_more_steps_extend_a_run_and_the_validation_interval_does_not_affect_weights(
    run_lgrl, run_expecting_error, tmp_path
):
    command = ["fit", *SMALL_RUN_FLAGS, *FLAGS_BY_AGENT["drqn"], "--model.epsilon_steps", "500"]
    run_lgrl(*command, "--steps", "960", "--data.validate_every", "48", "--run_dir", tmp_path / "frequent")
    run_lgrl(*command, "--steps", "400", "--run_dir", tmp_path / "extended")
    assert "from step 400" in run_lgrl(*command, "--steps", "960", "--run_dir", tmp_path / "extended").err
    assert have_equal_weights(tmp_path / "frequent", tmp_path / "extended")
    assert [int(row["env_steps"]) for row in read_metrics(tmp_path / "extended")] == [192, 384, 400, 576, 768, 960]
    assert "can only increase" in run_expecting_error(*command, "--steps", "500", "--run_dir", tmp_path / "extended")


def test_finished_run_is_not_modified_and_config_differences_are_reported(
    doors_options, run_lgrl, run_expecting_error, tmp_path
):
    command = ["fit", *doors_options, "--goals", "bed", "--steps", "50000", "--until", "0.9", "--run_dir", tmp_path]
    first_stdout = run_lgrl(*command).out
    original_files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.suffix in RUN_FILE_SUFFIXES}
    second_result = run_lgrl(*command)
    assert "reached --until 0.9" in second_result.err and second_result.out == first_stdout
    assert "model.gamma is 0.9 there and 0.5 here" in run_expecting_error(*command, "--model.gamma", "0.5")
    assert "methods.rad is unset there and lgrl.methods.Rad here" in run_expecting_error(*command, "-c", "method/rad")
    assert "seed is 0 there and 1 here" in run_expecting_error(*command, "--seed", "1")
    assert {
        path: path.read_bytes() for path in tmp_path.rglob("*") if path.suffix in RUN_FILE_SUFFIXES
    } == original_files


def test_locked_directory_error_names_the_owner_pid(run_expecting_error, tmp_path):
    command = ["fit", *SMALL_RUN_FLAGS, *FLAGS_BY_AGENT["ppo"], "--steps", "1e9", "--run_dir", tmp_path / "run"]
    with start_lgrl_process(*command, log_path=tmp_path / "log") as process:
        wait_until(lambda: count_metric_rows(tmp_path / "run"))
        assert f"in use by process {process.pid} on " in run_expecting_error(*command)


def test_write_failure_preserves_the_last_checkpoint(run_lgrl, tmp_path):
    command, last = (
        ["fit", *SMALL_RUN_FLAGS, *FLAGS_BY_AGENT["ppo"], "--run_dir", tmp_path / "run"],
        tmp_path / "run/checkpoints/last.ckpt",
    )
    run_lgrl(*command, "--steps", "192")
    checkpoint_bytes = last.read_bytes()
    with start_lgrl_process(
        *command, "--steps", "576", log_path=tmp_path / "log", max_file_size=len(checkpoint_bytes) // 2
    ) as process:
        process.join(60)
    assert process.exitcode == 2 and f"Cannot write {last}" in (tmp_path / "log").read_text()
    assert "Traceback" not in (tmp_path / "log").read_text() and last.read_bytes() == checkpoint_bytes
    run_lgrl(*command, "--steps", "576")
    assert [row["env_steps"] for row in read_metrics(tmp_path / "run")] == ["192", "384", "576"]


def test_files_written_after_the_last_checkpoint_are_regenerated(run_lgrl, tmp_path):
    command = ["fit", *SMALL_RUN_FLAGS, *FLAGS_BY_AGENT["ppo"], "--steps", "192", "--run_dir"]
    run_lgrl(*command, tmp_path / "complete")
    partial_directory = shutil.copytree(tmp_path / "complete", tmp_path / "partial")
    for name in ("checkpoints/best.ckpt", "metrics.csv", "summary.json"):
        (partial_directory / name).unlink()
    run_lgrl(*command, partial_directory)
    assert read_metrics(partial_directory) == read_metrics(tmp_path / "complete")
    summaries = [json.loads((tmp_path / name / "summary.json").read_text()) for name in ("complete", "partial")]
    assert summaries[0]["goals"] == summaries[1]["goals"]


@pytest.mark.parametrize("is_static", [False, True])
@pytest.mark.parametrize("nan_part", ["loss", "gradient"])
def test_nan_stops_the_run_and_keeps_the_last_finite_checkpoint(nan_part, is_static, doors_options, run_lgrl, tmp_path):
    options = ["--methods.nan_loss", "probes.NanLossMethod", "--methods.nan_loss.part", nan_part, "--steps", "4096"]
    with force_static_shapes() if is_static else nullcontext():  # static shapes defer the check to validation
        stderr = run_lgrl("fit", *doors_options, *options, "--run_dir", tmp_path, expected_exit_code=2).err
    assert f"{nan_part} became nan at step 1,536" in stderr.splitlines()[-1]
    last = torch.load(tmp_path / "checkpoints/last.ckpt", weights_only=True)
    assert last["lgrl"]["env_steps"] == 1024 and all(weight.isfinite().all() for weight in last["state_dict"].values())


def test_time_is_attributed_to_the_phase_that_spent_it(doors_options, run_lgrl, tmp_path, monkeypatch):
    """Each phase advances the clock by its own multiple of a day, so the real durations round to zero days."""
    day, offsets, perf_counter = 86_400, [], time.perf_counter
    monkeypatch.setattr(time, "perf_counter", lambda: perf_counter() + day * sum(offsets))

    def delay_calls(path, days):
        function = pkgutil.resolve_name(path)
        monkeypatch.setattr(path, lambda *args, **kwargs: offsets.append(days) or function(*args, **kwargs))

    delay_calls("lgrl.data.rollouts.Rollouts._create_collector", 1)
    delay_calls("lgrl.data.env.TrainingEnv._step_simulator", 2)
    delay_calls("lgrl.agents.ActorCritic.explore", 3)
    delay_calls("lgrl.agents.Agent.update", 5)
    delay_calls("lgrl.agents.Agent.validation_step", 7)
    delay_calls("lgrl.runs.directory.RunDirectory.write_metrics", 11)
    run_lgrl("fit", *doors_options, "--steps", 256, "--run_dir", tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    expected = {"start": 1, "simulate": 16 * 2, "act": 16 * 3, "learn": 8 * 5, "validate": 7, "save": 11}
    assert {phase: round(seconds / day) for phase, seconds in summary["time"].items()} == expected


def test_sighup_from_a_closed_terminal_saves_the_replay_buffer(run_lgrl, tmp_path):
    command, directory = (
        ["fit", *SMALL_RUN_FLAGS, *FLAGS_BY_AGENT["drqn"], "--run_dir", tmp_path / "run"],
        tmp_path / "run",
    )
    master_fd, slave_fd = pty.openpty()
    with kill_on_exit(
        subprocess.Popen(
            [sys.executable, "-m", "lgrl", *map(str, command), "--steps", "1e6"],
            stderr=slave_fd,
            stdout=slave_fd,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(slave_fd, termios.TIOCSCTTY, 0),
        )
    ) as process:
        wait_until(lambda: count_metric_rows(directory) or process.poll() is not None)
        os.close(master_fd)
        assert process.wait(60) == 128 + signal.SIGHUP
    os.close(slave_fd)
    assert "refilled" not in run_lgrl(*command, "--steps", "1e6", "--trainer.max_time", "00:00:00:01").err


def test_run_directory_deleted_during_training_is_restored(doors_options, run_lgrl, run_expecting_error, tmp_path):
    options = ["--methods.deleter", "probes.DeleteRunDirectory"]
    options += ["--methods.deleter.directory", tmp_path / "run", "--goals", "bed"]
    command = ["fit", *doors_options, *options, "--steps", 6144, "--run_dir", tmp_path / "run"]
    assert "written again" in run_lgrl(*command).err
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (
        run_lgrl("test", "--run_dir", tmp_path / "run", "--trust", "probes", "--json").json["goals"] == summary["goals"]
    )
    assert summary["best"]["env_steps"] == 5120 and summary["success_rate"] == 1
    events = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload()
    assert [event.step for event in events.Scalars("val/success_rate")] == list(range(1024, 6145, 1024))
    assert "nothing left to train" in run_lgrl(*command).err


def test_extended_run_accepts_more_decay_steps_and_keeps_user_events(
    doors_options, run_lgrl, run_expecting_error, tmp_path
):
    command = ["fit", *doors_options, "--run_dir", tmp_path]
    run_lgrl(*command, "--steps", 1024, "--model.decay_steps", 1024)
    with SummaryWriter(tmp_path / "tensorboard", filename_suffix=".user") as writer:
        writer.add_scalar("user_metric", 7, 1)
    assert "decay_steps is 1024 there" in run_expecting_error(*command, "--steps", 1024, "--model.decay_steps", 2048)
    run_lgrl(*command, "--steps", 2048, "--model.decay_steps", 2048)
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert events.Scalars("user_metric")[0].value == 7 and [event.step for event in events.Scalars("updates")] == [
        1024,
        2048,
    ]
