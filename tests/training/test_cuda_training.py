"""`lgrl fit --backend cuda`. Without a GPU, it runs on the kernels' CPU target with emulated CUDA graphs."""

import json
from collections import Counter

import numpy as np
import pytest
import torch
from emulated_graphs import EmulatedGraph
from probes import have_equal_weights, make_network, read_metrics

from lgrl.agents import ActorCritic
from lgrl.config import compose_config
from lgrl.data import Rollouts
from lgrl.data.collection import RolloutCollector
from lgrl.data.device_collection import DeviceCollector
from lgrl.data.device_env import DeviceTrainingEnv
from lgrl.data.env import TrainingEnv
from lgrl.envs.navigation import HomesTask, NavigationTask
from lgrl.experiments.benchmark.training import build_preset_run
from lgrl.networks.transformer import TransformerInstruction

# Two objects in front of the agent, in a random order. Only the instruction tells which one to walk to.
PROBE_CONFIG = """
task:
  image_size: [16, 24]
  scene:
    rooms: {hall: {x: [0, 4], z: [0, 4]}}
    start: {x: [2, 2], z: [2, 2]}
    objects: {box: {shape: box, colour: red}, ball: {shape: ball, colour: blue}}
    scatter: {x: [0.6, 3.4], z: [0.6, 3.4], from_start: 1.3, apart: 1.8}
    agent: {step: 0.7, turn: 45}
    rules: {max_steps: 12, wrong_target_reward: -1}
model: {learning_rate: 3e-3, epochs: 2, minibatches: 2}
data: {num_envs: 32, rollout_steps: 8}
"""
SMALL_CONFIG = """
backend: cuda
task: {image_size: [16, 24]}
network: {convolutions: [[8, 4, 4]], columns: 16, features: 32, embedding: 16, memory: 32, state: 32, bfloat16: false}
model: {epochs: 1, minibatches: 2, relabelled: 0.25, decay_steps: 4000}
data: {num_envs: 8, rollout_steps: 4, validate_every: 128, validation_episodes: 4, test_episodes: 4}
"""
METHODS = ["-c", "method/gdan", "-c", "method/hindsight", "--methods.gace.batch_size", 4]
requires_cpu_target = pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU's sums have no fixed order")


@pytest.fixture
def fit(run_lgrl, tmp_path, cuda_target):
    (path := tmp_path / "small.yaml").write_text(SMALL_CONFIG)

    def fit_small_run(name, *options):
        return run_lgrl("fit", "-c", "encoder/subword", "-c", path, *options, "--run_dir", tmp_path / name)

    return fit_small_run


def test_it_learns_a_probe_task_and_scores_the_same_on_the_cpu_simulator(fit, run_lgrl, tmp_path):
    (path := tmp_path / "probe.yaml").write_text(PROBE_CONFIG)
    options = ["-c", "task/v1", "-c", "network/transformer", "-c", "method/gace", "-c", path, "--until", 0.9]
    options += ["--steps", 60_000, "--model.decay_steps", 60_000, "--data.validate_every", 2560]
    result = fit("run", *options, "--data.validation_episodes", 100, "--data.test_episodes", 200)
    assert "without a CUDA graph" not in result.err
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    score = run_lgrl("test", "--run_dir", tmp_path / "run", "--json").json
    assert summary["success_rate"] > 0.8 and score["success_rate"] == pytest.approx(summary["success_rate"], abs=0.02)


@requires_cpu_target
@pytest.mark.parametrize(
    "options",
    [
        ["-c", "task/homes", "-c", "network/transformer", "--task.max_steps", 10, "--task.rooms", "[2, 2]"],
        ["-c", "task/mixed", "-c", "agent/a2c", "--task.frame_stack", 2],
    ],
    ids=["homes", "mixed"],
)
def test_graphs_and_resuming_do_not_change_a_run(options, fit, tmp_path, monkeypatch):
    monkeypatch.setattr("lgrl.data.missions.MIN_ROW_LIMIT", 64)  # so that the table's rows are renumbered
    monkeypatch.setattr(EmulatedGraph, "replay_count", 0)
    fit("captured", *options, *METHODS, "--steps", 512)
    assert EmulatedGraph.replay_count > 12
    for steps in (256, 512):
        fit("resumed", *options, *METHODS, "--steps", steps, "--data.cuda_graphs", "false")
    rows = read_metrics(tmp_path / "captured")
    assert rows == read_metrics(tmp_path / "resumed") and have_equal_weights(
        tmp_path / "captured", tmp_path / "resumed"
    )
    assert [int(row["updates"]) for row in rows] == [8, 16, 24, 32]
    assert float(rows[-1]["gace/loss"]) > 0 and sum(float(row["hindsight/per_1000_steps"]) for row in rows) > 0
    assert torch.load(tmp_path / "captured/checkpoints/last.ckpt", weights_only=True)["global_step"] == 32


@pytest.mark.parametrize("create_task", [lambda: HomesTask(max_steps=6), lambda: NavigationTask("mixed")])
def test_a_rollout_equals_that_of_the_cpu_from_the_same_state(create_task, cuda_target):
    task, privileged = create_task(), ("hindsight", "pose")
    agent = ActorCritic(task, make_network(task, instruction="tokens")).to(cuda_target)
    env = DeviceTrainingEnv(task, 8, 0, agent.missions, privileged)
    collector = DeviceCollector(env, agent, 5, None, pool_refresh=1, is_captured=True)
    for _ in range(3):
        collector.collect_rollout()
    state, steps = collector.state_dict(), collector.collect_rollout().cpu()
    actions, explore = iter(steps.action.T), agent.explore
    agent.explore = lambda *arguments: explore(*arguments) | {"action": next(actions)}
    host_env = TrainingEnv(task, 8, 0, agent.missions, privileged, state=state["env"])
    expected = RolloutCollector(host_env, agent, 5, state).collect_rollout().cpu()
    assert set(steps.keys()) == set(expected.keys())
    is_same_episode = steps.done.cumsum(1) == steps.done.long()
    for key, values in expected.exclude("log_prob").items():
        assert (steps[key].dtype, steps[key].shape) == (values.dtype, values.shape), key
        error = (steps[key][is_same_episode].double() - values[is_same_episode].double()).abs().mean()
        assert error <= {"image": 1.5, "memory": 0.01, "value": 0.01}.get(key.removeprefix("next_"), 1e-6), key


@pytest.mark.parametrize(
    ("options", "messages"),
    [
        (["-c", "method/rad"], ["Updates run without a CUDA graph, because of rad."]),
        (
            ["-c", "method/imitation"],
            [
                "The rules run on the CPU, which computes expert_action. The GPU renders.",
                "Rollouts run without a CUDA graph, because of imitation, expert_action.",
                "Updates run without a CUDA graph, because of imitation.",
            ],
        ),
        (
            ["--network.parts.memory", "parts.GruMemory"],
            [f"{part} run without a CUDA graph, because of GruMemory." for part in ("Rollouts", "Updates")],
        ),
    ],
)
def test_the_log_names_what_cannot_be_captured(options, messages, fit, tmp_path):
    lines = fit("run", *options, "--steps", 128).err.splitlines()
    assert [line for line in lines if "CUDA graph" in line or "CPU" in line] == messages
    assert read_metrics(tmp_path / "run")[-1]["updates"] == "8"


@pytest.mark.usefixtures("cuda_target")
def test_drqn_trains(run_lgrl, tmp_path):
    options = ["--task.image_size", "[16, 24]", "--data.validation_episodes", 4, "--data.test_episodes", 4]
    options += ["-c", "agent/drqn", "-c", "method/hindsight", "--data.learning_starts", 0, "--steps", 512]
    result = run_lgrl("fit", "--backend", "cuda", *options, "--run_dir", tmp_path)
    assert "Updates run without a CUDA graph, because of Drqn." in result.err
    assert np.isfinite(float(read_metrics(tmp_path)[-1]["train/q_loss"]))


def test_a_curriculum_moves_the_running_episodes_to_the_cpu(cuda_target):
    task = NavigationTask(image_size=(16, 24), backend="cuda")
    data = Rollouts(task, ActorCritic(task, make_network(task)).to(cuda_target), num_envs=4, rollout_steps=30)
    before = data.collect_rollout().cpu()
    data.sample_goals_with(lambda env_indices, rng: ["toy"] * len(env_indices))
    after = data.collect_rollout().cpu()
    assert torch.equal(after.episode_length[:, 0], before.episode_length[:, -1] * ~before.done[:, -1] + 1)
    assert len(before.goal.unique()) > 1 and (after.goal[:, -1] == task.get_goal_id("toy")).all()


def test_the_simulation_time_excludes_waiting_for_the_device(cuda_target, monkeypatch):
    task, clock = NavigationTask(image_size=(16, 24), backend="cuda"), Counter()
    data = Rollouts(task, ActorCritic(task, make_network(task)).to(cuda_target), num_envs=4, rollout_steps=2)
    data.collect_rollout()
    simulator = data.collector.env.simulator
    monkeypatch.setattr("time.perf_counter", clock.total)
    monkeypatch.setattr(simulator._generator, "generate_episodes", lambda *_: clock.update(generation=3))
    monkeypatch.setattr(simulator.rows, "upload_episodes", lambda *_: clock.update(upload=100))
    data.collect_rollout()
    assert data.collector.seconds == pytest.approx({"simulate": 3, "act": 0}) and clock.total() == 103


def test_running_out_of_memory_names_the_settings(cuda_target, run_expecting_error, tmp_path, monkeypatch):
    def raise_memory_error(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("lgrl.envs.cuda.simulator.EpisodeRows", raise_memory_error)
    flags = ["--backend", "cuda", "--trainer.enable_progress_bar", "false"]
    assert "Lower data.num_envs" in run_expecting_error("fit", *flags, "--run_dir", tmp_path)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
@pytest.mark.parametrize("options", [["--backend", "cuda"], ["-c", "recipe/homes_gpu"]])
def test_without_a_gpu_it_is_refused_before_a_run_directory_exists(options, run_expecting_error, tmp_path):
    assert "The backend cuda needs an NVIDIA GPU" in run_expecting_error("fit", *options, "--run_dir", tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("task", "epoch_count"), [("homes", 4), ("objectnav", 10), ("fetch", 10), ("mixed", 10)])
def test_a_gpu_recipe_has_the_transformer_and_no_privileged_signal(task, epoch_count):
    run = build_preset_run(f"recipe/{task}_gpu", backend="batched")
    assert compose_config([f"recipe/{task}_gpu"])["backend"] == "cuda" and run.agent.privileged == ()
    assert isinstance(run.agent.network.instruction, TransformerInstruction)
    assert run.agent.decay_steps == run.config["steps"] == epoch_count * run.data.epoch_batches * run.data.batch_steps
