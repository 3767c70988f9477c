import json
from pathlib import Path

import pytest
import torch
from probes import have_equal_weights, read_metrics

import lgrl as lgrl_package
from lgrl.errors import UserError


def test_fit_function_matches_the_fit_command(doors_options, run_lgrl, tmp_path):
    command = ["fit", *doors_options, "-c", "method/gdan", "--steps", 2048, "--model.gamma", 0.5]
    command += ["--model.decay_steps", 2048, "--seed", 3]
    run_lgrl(*command, "--run_dir", tmp_path / "a")
    settings = {"run_dir": tmp_path / "b", "seed": 3, "model": {"gamma": 0.5, "decay_steps": 2048}}
    lgrl_package.fit([Path(doors_options[1]), "method/gdan"], steps=1024, **settings)
    summary = lgrl_package.fit([doors_options[1], "method/gdan"], steps=2.048e3, **settings)
    assert summary == json.loads((tmp_path / "b/summary.json").read_text()) and summary["env_steps"] == 2048
    assert have_equal_weights(tmp_path / "a", tmp_path / "b") and read_metrics(tmp_path / "a") == read_metrics(
        tmp_path / "b"
    )
    assert (tmp_path / "a/config.yaml").read_text() == (tmp_path / "b/config.yaml").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stepz": 1}, "Did you mean 'steps'"),
        ({"model.gamma": 2}, "between 0 and 1"),
        ({"trainer": {"callbacks": [object()]}}, "plain data"),
        ({"scene": "v1", "env": "X-v0"}, "two worlds"),
        ({"network": {"parts": {"smell": "parts.LinearEncoder"}}}, "Unknown part"),
        ({"network": {"parts": {"image": "parts.GruMemory"}}}, "ObservationEncoder"),
    ],
)
def test_invalid_settings_are_rejected_and_create_no_directory(settings, message, tmp_path):
    with pytest.raises(UserError, match=message):
        lgrl_package.fit("task/v1", run_dir=tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_learn_from_python(prior_run, tmp_path):
    settings = {"curriculum": {"episodes_per_goal": 10}, "data": {"validate_every": 256, "test_episodes": 8}}
    summary = lgrl_package.learn(
        prior=prior_run, goals=["stove"], trust="probes", run_dir=tmp_path, steps=256, **settings
    )
    assert summary["lifelong"]["stages"][0]["starts_as"] == "toaster"


def test_user_defined_network_parts_train_and_reload(doors_options, run_lgrl, run_expecting_error, tmp_path, capsys):
    parts = {"image": {"class_path": "parts.LinearEncoder", "size": 24}, "instruction": "parts.FirstTokenEncoder"}
    parts |= {"fusion": "parts.ProductFusion", "memory": "parts.GruMemory"}
    settings = {
        "network": {"parts": parts},
        "task": {"delay": 1},
        "model": {"entropy_weight": 0.1, "learning_rate": 3e-3},
    }
    summary = lgrl_package.fit(
        [doors_options[1], "method/gdan", "encoder/vectors"],
        goals="shower,bed",
        steps=3e4,
        until=1,
        run_dir=tmp_path,
        **settings,
    )
    assert summary["success_rate"] == 1
    assert torch.load(tmp_path / "checkpoints/best.ckpt")["state_dict"]["network.vision.layer.bias"].shape == (24,)
    capsys.readouterr()
    assert "--trust parts" in run_expecting_error("test", "--run_dir", tmp_path, "--trust", "probes")
    assert (
        run_lgrl("test", "--run_dir", tmp_path, "--trust", "probes", "--trust", "parts", "--json").json["success_rate"]
        == 1
    )


def test_training_metrics_are_within_expected_bounds(v1_run, prior_run):
    first_row, *_, last_row = (
        {name: float(value) for name, value in row.items() if value} for row in read_metrics(v1_run)
    )
    assert (
        0 < last_row["train/approx_kl"] < 0.1
        and 0 < last_row["train/clip_fraction"] < 0.5
        and last_row["train/gradient_norm"] > 0
    )
    assert first_row["train/explained_variance"] < last_row["train/explained_variance"] < 1
    assert last_row["train/learning_rate"] == pytest.approx(
        2e-3 - 1.9e-3 * (last_row["env_steps"] - 12_288) / 500_000, abs=1e-7
    )
    success, length = last_row["train/success_rate"], last_row["train/episode_length"]
    assert 5 < length < 25 and 11 * success - 1.3 < last_row["train/return"] < 10 * success
    assert sum(last_row[f"train/action_share/{name}"] for name in ("left", "right", "forward")) == pytest.approx(
        1, abs=1e-3
    )
    drqn_row = read_metrics(prior_run)[-1]
    assert float(drqn_row["train/episode_length"]) == 2 and 0 < float(drqn_row["train/explained_variance"]) < 1


def test_environment_creation_is_counted_as_start_time(tmp_path):
    task_settings = {"wrappers": {"outside_envs.SlowStart": None}, "arguments": {"bare": True}, "workers": 0}
    data_settings = {"num_envs": 4, "validation_episodes": 1, "test_episodes": 1}
    summary = lgrl_package.fit(
        env="outside_envs:Lamps-v0", task=task_settings, data=data_settings, steps=64, run_dir=tmp_path
    )
    assert summary["time"]["start"] >= 4 * 0.05
