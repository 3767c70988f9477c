import copy
import json
import os
import signal
import threading

import numpy as np
import psutil
import pytest
import torch
from lightning import Callback, Trainer
from probes import have_equal_weights, read_metrics
from processes import has_exited, start_lgrl_process, wait_until

from lgrl.errors import UserError
from lgrl.experiments.benchmark.training import build_preset_run
from lgrl.methods import Method
from lgrl.networks.batch_splitter import BatchSplitter

SMALL_RUN_OPTIONS = [
    "--data.num_envs",
    4,
    "--data.validation_episodes",
    6,
    "--data.test_episodes",
    2,
    "--data.validate_every",
    128,
]
EXTERNAL_ENV_OPTIONS = ["--env", "outside_envs:Lamps-v0", "--task.mission_key", "null", "--task.workers", 1]
DATA_SETTINGS = {"num_envs": 4, "validation_episodes": 7, "validate_every": 256, "overlap": True}


class TrainingRecorder(Callback):
    overlaps = True

    def __init__(self):
        self.batches, self.state_dicts = [], []

    def on_train_batch_start(self, trainer, agent, batch, _):
        self.batches.append(batch.copy())

    def on_before_backward(self, trainer, agent, _):
        self.state_dicts.append(copy.deepcopy(agent.state_dict()))


def fit_run(run, *callbacks):
    trainer_settings = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = Trainer(
        accelerator="cpu", max_epochs=1, num_sanity_val_steps=0, callbacks=list(callbacks), **trainer_settings
    )
    trainer.fit(run.agent, datamodule=run.data)
    return run


def was_overlapped(directory):
    return json.loads((directory / "summary.json").read_text())["hardware"]["overlapped"]


@pytest.mark.parametrize("epochs", [1, 3])
def test_each_rollout_uses_the_weights_from_before_the_last_epoch(two_cores, epochs):
    initial_children, model = set(psutil.Process().children()), {"epochs": epochs, "minibatches": 2}
    run = fit_run(
        build_preset_run("task/v1", data=DATA_SETTINGS, model=model, network={"bfloat16": False}),
        recorder := TrainingRecorder(),
    )
    assert set(psutil.Process().children()) == initial_children and len(recorder.batches) == 4
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("lgrl")]
    for batch_index, steps in enumerate(recorder.batches[1:], 1):
        errors, updates = [], 2 * epochs * batch_index
        for weights in recorder.state_dicts[updates - 2], recorder.state_dicts[updates]:
            run.agent.load_state_dict(weights)
            errors.append((run.agent._compute_log_prob_and_value(steps)[1] - steps.value).abs().max())
        assert errors[0] < 1e-5 < 1e-3 < errors[1]
        assert torch.equal(steps.memory[:, 0], recorder.batches[batch_index - 1].next_memory[:, -1])


@pytest.mark.parametrize("presets", [("task/v1", "method/gdan"), ("task/apartment",), ("task/r1",)], ids=" ".join)
def test_batch_splitting_preserves_each_agents_gradients(two_cores, monkeypatch, presets):
    def compute_gradients():
        torch.manual_seed(0)
        replay = {"steps_per_update": 4, "batch_size": 5} if len(presets) == 1 else {}
        data = DATA_SETTINGS | replay | {"validate_every": 48, "validation_episodes": 1}
        run = build_preset_run(*presets, data=data, model={"learning_rate": 1e-5}, network={"bfloat16": False})
        return {
            name: parameter.grad
            for name, parameter in fit_run(run).agent.named_parameters()
            if parameter.grad is not None
        }

    calls, call = [], BatchSplitter.__call__
    monkeypatch.setattr(BatchSplitter, "__call__", lambda *arguments: calls.append(1) or call(*arguments))
    split_gradients, count = compute_gradients(), len(calls)
    monkeypatch.setattr("lgrl.data.overlap.can_split_batch", lambda _: False)
    torch.testing.assert_close(split_gradients, compute_gradients(), rtol=1e-2, atol=1e-4)
    assert len(calls) == count > 0


def test_split_validation_equals_single_process_validation(two_cores):
    run = fit_run(build_preset_run("task/v1", data=DATA_SETTINGS, model={"learning_rate": 0.03}))
    split_results, expected_results = run.agent.results, run.agent.play(run.data.validation_set)
    assert run.data.overlapped and split_results.actions == expected_results.actions and len(split_results.actions) == 7
    assert all(np.array_equal(split_results.final[key], values) for key, values in expected_results.final.items())


def test_schedules_and_generated_missions_reach_the_collector_and_the_run_resumes_without_overlap(
    two_cores, run_lgrl, tmp_path
):
    presets = ["task/attributes", "encoder/vectors", "method/gace", "method/hindsight", "method/imitation"]
    run = build_preset_run(
        *presets, data=DATA_SETTINGS | {"rollout_steps": 16}, methods={"imitation": {"decay_steps": 128, "guided": 1}}
    )
    fit_run(run, recorder := TrainingRecorder())
    assert [int(steps.guided[:, 0].sum()) for steps in recorder.batches] == [4, 2, 0, 0]

    command = ["fit", *(f"--config={name}" for name in presets), *SMALL_RUN_OPTIONS, "--run_dir", tmp_path]
    run_lgrl(*command, "--steps", 256)
    assert was_overlapped(tmp_path)
    run_lgrl(*command, "--steps", 512, "--data.overlap", "false")
    assert not was_overlapped(tmp_path) and read_metrics(tmp_path)[-1]["env_steps"] == "512"


@pytest.mark.parametrize("presets", [("task/v1", "method/imitation"), ("task/apartment",)], ids=" ".join)
def test_custom_method_does_not_change_training(two_cores, monkeypatch, presets):
    monkeypatch.setattr("lgrl.data.overlap.can_split_batch", lambda _: False)  # it changes the rounding

    def train_run(**methods):
        torch.manual_seed(0)
        replay = {"steps_per_update": 16, "batch_size": 4} if len(presets) == 1 else {}
        run = build_preset_run(
            *presets, data=DATA_SETTINGS | replay | {"validation_episodes": 1}, network={"bfloat16": False}
        )
        run.agent.methods.update(methods)
        return fit_run(run)

    baseline, with_method = train_run(), train_run(own=type("NoOperation", (Method,), {})())
    assert baseline.data.forked and not with_method.data.forked and with_method.data.overlapped
    torch.testing.assert_close(with_method.agent.state_dict(), baseline.agent.state_dict(), rtol=0, atol=0)


def test_run_with_a_custom_method_resumes_exactly(two_cores, doors_options, run_lgrl, tmp_path):
    command = ["fit", *doors_options, "--methods.own", "probes.NanLossMethod", "--model.decay_steps", 1024, "--run_dir"]
    run_lgrl(*command, tmp_path / "uninterrupted", "--steps", 1024)
    run_lgrl(*command, tmp_path / "extended", "--steps", 512)
    run_lgrl(*command, tmp_path / "extended", "--steps", 1024)
    assert was_overlapped(tmp_path / "uninterrupted") and have_equal_weights(
        tmp_path / "uninterrupted", tmp_path / "extended"
    )


def test_custom_classes_prevent_forking_unless_they_set_overlaps(two_cores):
    class CustomMethod(Method):
        pass

    def is_forked(method=None, *callbacks, **changes):
        run = build_preset_run(
            "task/v1", data=DATA_SETTINGS | {"validate_every": 64, "validation_episodes": 1}, **changes
        )
        if method:
            run.agent.methods["own"] = method
        return fit_run(run, *callbacks).data.forked

    assert (
        is_forked() and not is_forked(CustomMethod()) and not is_forked(None, type("CustomCallback", (Callback,), {})())
    )
    CustomMethod.overlaps = True
    assert is_forked(CustomMethod())
    assert build_preset_run("task/v1", backend="miniworld").task.overlaps is False


def test_single_core_disables_overlap():
    data = DATA_SETTINGS | {"validate_every": 64, "validation_episodes": 1}
    assert not fit_run(build_preset_run("task/v1", data=data)).data.overlapped


def test_collector_error_is_raised_in_the_learner(two_cores, monkeypatch):
    def raise_error(*_):
        raise UserError("Injected failure.")

    monkeypatch.setattr("lgrl.data.env.TrainingEnv.step_and_maybe_reset", raise_error)
    with pytest.raises(UserError, match="Injected failure"):
        fit_run(build_preset_run("task/v1", data=DATA_SETTINGS))


def test_suspended_collector_is_resumed_and_the_run_saves(tmp_path):
    with start_lgrl_process(
        "fit", *SMALL_RUN_OPTIONS, "--run_dir", tmp_path / "run", log_path=tmp_path / "log", core_count=2
    ) as process:
        wait_until(lambda: (tmp_path / "run" / "metrics.csv").exists() or not process.is_alive())
        (collector,) = psutil.Process(process.pid).children()
        collector.suspend()
        row_count = len(read_metrics(tmp_path / "run"))
        wait_until(lambda: len(read_metrics(tmp_path / "run")) > row_count + 1, 30)
        collector.suspend()
        process.terminate()
        process.join(30)
        assert process.exitcode == 128 + signal.SIGTERM and "and saved" in (tmp_path / "log").read_text()


@pytest.mark.parametrize("timeout", ["_IDLE_TIMEOUT_SECONDS", "_STOP_TIMEOUT_SECONDS"])
def test_deadlocked_collector_ends_the_run(two_cores, monkeypatch, timeout):
    monkeypatch.setattr(f"lgrl.data.forked.{timeout}", 2)
    monkeypatch.setattr("lgrl.stopping.requested.is_set", lambda: timeout == "_STOP_TIMEOUT_SECONDS")
    monkeypatch.setattr("lgrl.data.env.TrainingEnv.step_and_maybe_reset", lambda *_: threading.Event().wait())
    children = set(psutil.Process().children())
    with pytest.raises(UserError, match="has hung: it gave no response for 2 s"):
        fit_run(build_preset_run("task/v1", data=DATA_SETTINGS))
    assert set(psutil.Process().children()) == children


@pytest.mark.parametrize("killed", ["learner", "collector"])
@pytest.mark.parametrize("task", [[], EXTERNAL_ENV_OPTIONS], ids=len)
def test_neither_process_outlives_the_other(killed, task, tmp_path):
    with start_lgrl_process(
        "fit",
        "-c",
        "agent/a2c",
        *task,
        *SMALL_RUN_OPTIONS,
        "--run_dir",
        tmp_path / "run",
        log_path=tmp_path / "log",
        core_count=2,
    ) as process:
        wait_until(lambda: (tmp_path / "run" / "metrics.csv").exists() or not process.is_alive())
        learner = psutil.Process(process.pid)
        (collector,) = (child for child in learner.children() if child.cmdline() == learner.cmdline())
        descendants = learner.children(recursive=True)
        os.kill(process.pid if killed == "learner" else collector.pid, signal.SIGKILL)
        process.join(30)
    if killed == "collector":
        assert process.exitcode == 2 and "collects experience died, by SIGKILL" in (tmp_path / "log").read_text()
    wait_until(lambda: all(map(has_exited, descendants)), 20)
