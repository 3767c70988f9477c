"""Skipped without a CUDA device. `make gpu` runs them."""

import copy
import json

import pytest
import torch
from probes import read_metrics

from lgrl.data.missions import add_mission_vectors
from lgrl.experiments.benchmark.training import build_preset_run

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
GPU_FLAGS = ["--trainer.accelerator", "gpu"]
METHOD_FLAGS = ["-c", "method/gdan", "-c", "method/hindsight", "-c", "method/imitation"]


def read_summary(directory):
    return json.loads((directory / "summary.json").read_text())


@pytest.mark.parametrize("task", ["v1", "homes"])
def test_outputs_and_gradients_match_the_cpu(task, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    run = build_preset_run(f"task/{task}", network={"bfloat16": False}, data={"num_envs": 8, "rollout_steps": 160})
    steps, results = add_mission_vectors(run.data.collect_rollout(), run.agent.missions), []
    assert steps.is_init[:, 1:].any()
    for device in ("cpu", "cuda"):
        network, device_steps = copy.deepcopy(run.agent.network).to(device).train(), steps.to(device)
        output = network(network.vision(device_steps.image), device_steps, device_steps.memory[:, 0])
        gradients = torch.autograd.grad(output.square().mean(), list(network.parameters()), materialize_grads=True)
        results.append([output.cpu(), torch.cat([gradient.flatten() for gradient in gradients]).cpu()])
    for expected, actual in zip(*results, strict=True):
        assert (expected - actual).norm() < 2e-3 * expected.norm()


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "16-mixed"])
@pytest.mark.parametrize("agent", ["ppo", "drqn", "sac"])
def test_each_agent_learns_and_scores_the_same_on_the_cpu(
    agent, precision, doors_options, doors_drqn_options, run_lgrl, tmp_path
):
    options = {
        "ppo": doors_options,
        "drqn": doors_drqn_options,
        "sac": ["-c", "agent/sac", *doors_options, "--task", "probes.ContinuousDoors"],
    }[agent]
    options = [*options, *GPU_FLAGS, "--trainer.precision", precision, "--steps", 30_000, "--until", 0.95]
    run_lgrl("fit", *options, *METHOD_FLAGS[: 2 if agent == "sac" else None], "--run_dir", tmp_path)
    assert read_summary(tmp_path)["success_rate"] > 0.85 and read_summary(tmp_path)["hardware"]["gpu"]
    gpu_score = run_lgrl("test", "--run_dir", tmp_path, "--trust", "probes", *GPU_FLAGS, "--json").json
    assert gpu_score["success_rate"] == pytest.approx(read_summary(tmp_path)["success_rate"], abs=0.03)


@pytest.mark.parametrize("method", ["ae", "vae", "curl", "rad"])
def test_each_baseline_trains(method, doors_options, run_lgrl, tmp_path):
    run_lgrl("fit", *doors_options, "-c", f"method/{method}", *GPU_FLAGS, "--steps", 512, "--run_dir", tmp_path)
    assert int(read_metrics(tmp_path)[-1]["updates"]) > 0


@pytest.mark.parametrize("agent", ["ppo", "drqn"])
def test_homes_run_resumes_across_devices_and_learns_new_goals(agent, run_lgrl, tmp_path):
    short_run_flags = ["--data.validation_episodes", 8, "--data.test_episodes", 8, "--task.max_steps", 20]
    command = ["fit", "-c", "task/homes", "-c", f"agent/{agent}", *METHOD_FLAGS, *short_run_flags]
    command += ["--run_dir", tmp_path / "run"]
    for steps, device in ((2048, GPU_FLAGS), (4096, []), (6144, GPU_FLAGS)):
        assert "refilled" not in run_lgrl(*command, *device, "--steps", steps).err
    assert [int(row["env_steps"]) for row in read_metrics(tmp_path / "run")] == [2048, 4096, 6144]
    options = ["--steps", 2048, "--curriculum.episodes_per_goal", 4, "--curriculum.earlier_episodes", 4]
    run_lgrl(
        "learn", "--prior", tmp_path / "run", "--goals", "crib", *GPU_FLAGS, *options, "--run_dir", tmp_path / "learn"
    )
    assert list(read_summary(tmp_path / "learn")["lifelong"]["stages"][0]["test"]) == ["earlier goals", "crib"]


def test_drqn_trains_with_transfer_and_with_a_staged_curriculum(prior_run, doors_drqn_options, run_lgrl, tmp_path):
    options = ["--prior", prior_run, "--goals", "bathtub", "--trust", "probes", *GPU_FLAGS]
    run_lgrl("learn", *options, "--steps", 8192, "--run_dir", tmp_path / "stages")
    assert read_summary(tmp_path / "stages")["per_goal"]["bathtub"] > 0.9
    transfer_options = [*doors_drqn_options, "-c", "method/transfer", "--task.delay", 1, "--steps", 1024]
    run_lgrl("fit", *transfer_options, *options, "--run_dir", tmp_path / "transfer")
    assert float(read_metrics(tmp_path / "transfer")[-1]["transfer/prior_share"]) > 0
