"""Tests that the benchmark runs and that its comparisons are fair. No test asserts on a duration."""

from contextlib import closing

import gymnasium
import pytest
from processes import start_fork_server

from lgrl.envs.navigation.scene_file import load_scene
from lgrl.experiments.benchmark import baselines, gpu, interfaces, suite, training
from lgrl.experiments.benchmark.simulators import SimulatorPool
from lgrl.experiments.benchmark.timing import BenchmarkConfig, build_comparison_row, run_interleaved
from lgrl.experiments.benchmark.training import build_preset_run
from lgrl.process_state import preserve_process_state
from lgrl.sb3 import make_vec_env

# Rates per repeat, by (scene, interface, num_envs). No median ratio equals the ratio of the medians.
RATES = {
    ("mixed", "batched", 64): [100, 200, 900],
    ("mixed", "raw", 64): [200, 800, 1000],
    ("mixed", "miniworld", 1): [1, 4, 5],
    ("v1", "batched", 64): [400, 1000, 1500],
}


def test_benchmarks_are_interleaved_and_ratios_are_paired_by_repeat():
    rates = iter([10, 1, 20, 4, 90, 3])
    measurements = run_interleaved(dict.fromkeys("ab", lambda _: next(rates)), BenchmarkConfig(0, 3, 1, 1))
    assert build_comparison_row("", measurements["a"], "", measurements["b"])["ratio"] == {
        "median": 10,
        "low": 5,
        "high": 30,
        "all": [10, 5, 30],
    }


def test_quick_benchmark_includes_every_learner_and_baseline(run_lgrl, monkeypatch):
    name = "V1, PPO with GDAN"  # its baselines are those of "V1, PPO"
    monkeypatch.setitem(suite._LEARNER_CASES, name, (suite._LEARNER_CASES[name][0], None, None))
    start_fork_server()  # otherwise the baselines would start it with their own preloaded modules
    command = ["benchmark", "--quick", "--seconds", "0.01", "--json"]
    command += ["-c", "task/v1", "--only", "simulators,learners"]  # MiniWorld is slow to load the other scenes
    with preserve_process_state():
        rows = run_lgrl(*command).json["rows"]
    baseline_names = [row["against"] for row in rows]
    assert (
        baseline_names.count("MiniWorld") == baseline_names.count("the raw simulator") == 1
        and baseline_names.count("the network alone") == 6
    )
    assert {"RecurrentPPO on MiniWorld", "DQN on our simulator", "SAC on PyBullet"} < set(baseline_names)


def test_simulator_rows_use_the_rates_of_the_named_baselines(monkeypatch):
    def make_benchmark(_, settings, interface, num_envs, cores, warmup_seconds):
        rates = iter(RATES[settings["scene"], interface, num_envs])
        return lambda seconds: next(rates)

    monkeypatch.setattr(SimulatorPool, "make_benchmark", make_benchmark)
    rows = suite.measure_simulators(BenchmarkConfig(0, 3, 1, 1), 64, ["task/mixed"])
    assert {
        row["against"]: (row["ours"]["median"], row["theirs"]["median"], row["ratio"]["median"]) for row in rows
    } == {
        "MiniWorld": (200, 4, 100),
        "the raw simulator": (200, 800, 0.5),
        "ours on V1": (200, 1000, 0.25),
    }


def test_learner_rows_use_the_rates_of_the_named_baselines(monkeypatch):
    monkeypatch.setattr(suite, "_LEARNER_CASES", {name: suite._LEARNER_CASES[name] for name in ("V1, PPO", "R1, SAC")})
    monkeypatch.setattr(training, "make_training_benchmark", lambda run: lambda seconds: 960)
    monkeypatch.setattr(training, "make_network_benchmark", lambda run: lambda seconds: 1920)
    monkeypatch.setattr(
        suite,
        "_make_baseline_benchmarks",
        lambda run, env_id, algorithm_name, *_: {algorithm_name: lambda seconds: 240},
    )
    rows = suite.measure_learners(BenchmarkConfig(0, 1, 1, 1))
    update_rate = 960 / build_preset_run("task/r1").data.steps_per_update
    assert [(row["measure"], row["against"], row["ours"]["median"], row["ratio"]["median"]) for row in rows] == [
        ("V1, PPO: training steps/s", "the network alone", 960, 0.5),
        ("V1, PPO: training steps/s", "RecurrentPPO", 960, 4),
        ("R1, SAC: training updates/s", "the network alone", update_rate, 0.5),
        ("R1, SAC: training updates/s", "SAC", update_rate, 4),
    ]


@pytest.mark.parametrize("name", [name for name, (_, env_id, _) in suite._LEARNER_CASES.items() if env_id])
def test_baseline_envs_match_the_agent_image_size(name):
    presets, env_id, _ = suite._LEARNER_CASES[name]
    run = build_preset_run(*presets)
    with closing(baselines.make_batched_env(run, env_id)) as batched_env, gymnasium.make(env_id) as reference_env:
        for env in (batched_env, reference_env):
            assert env.observation_space["image"] == run.task.observation_space["image"]


def test_baselines_match_the_update_ratio_and_parameter_count():
    ppo, drqn = build_preset_run("task/v1"), build_preset_run("task/apartment")
    model = baselines.make_recurrent_ppo(ppo, make_vec_env("lgrl/NavV1-v0", 8, image_size=ppo.task.image_size))
    parameter_counts = [sum(weight.numel() for weight in module.parameters()) for module in (model.policy, ppo.agent)]
    assert parameter_counts[0] == pytest.approx(parameter_counts[1], rel=0.1) and (
        8 * model.n_steps,
        model.n_epochs,
    ) == (1024, 2)
    model = baselines.make_off_policy_model(drqn, make_vec_env("lgrl/Apartment-v0", 8))
    assert model.batch_size / (8 * model.train_freq.frequency) == 32 * 8 / 128


def test_large_scene_has_ten_times_the_rooms_and_objects():
    scene = load_scene(suite.build_apartments_scene(10))
    assert (len(scene.rooms), len(scene.objects)) == (40, 100)


def test_every_interface_is_timed(run_lgrl, monkeypatch):
    monkeypatch.setattr(interfaces, "run_module", lambda _, *arguments: run_lgrl(*arguments))  # in-process, for speed
    metric_names = " ".join(
        row["measure"] for row in suite.measure_interfaces(BenchmarkConfig(0, 1, 1, 1), include_large=False)
    )
    for name in (
        "Homes",
        "resets",
        "agent.act",
        "fit",
        "test",
        "play",
        "saliency",
        "evaluate",
        "align",
        "scene",
        "report",
        "sweep",
        "goals",
    ):
        assert name in metric_names


def test_the_cuda_backend_is_timed_beside_the_batched_one(cuda_target, monkeypatch):
    def build_small_run(*presets, data=None):
        sizes = {"num_envs": 2, "rollout_steps": 2, "validation_episodes": 1} | (data or {})
        return build_preset_run(*presets, data=sizes, task={"image_size": [16, 16]}, trainer={"precision": None})

    monkeypatch.setattr(gpu, "build_preset_run", build_small_run)
    rows = list(gpu.measure_cuda_backend(BenchmarkConfig(0, 1, 1, 1), num_envs=2))
    assert [row["against"] for row in rows] == [
        "batched, on one core",
        "without CUDA graphs",
        "recipe/homes on the GPU",
    ]
    assert all(row["ours"]["median"] > 0 for row in rows)
