"""Benchmarks of the public commands and APIs, each on a small and a large input."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import lgrl
from lgrl.errors import UserError
from lgrl.experiments.benchmark.simulators import step_randomly
from lgrl.experiments.benchmark.timing import Benchmark, measure_rate
from lgrl.experiments.sweep.plan import Trial, read_sweep
from lgrl.experiments.sweep.schedule import SweepScheduler
from lgrl.files import to_yaml
from lgrl.runs.directory import RunDirectory

_SINGLE_BATCH_FLAGS = ["--steps=1024", "--data.validation_episodes=8", "--data.test_episodes=8"]


class _ForwardPolicy:
    def act_batch(self, observations: Any, episode_starts: np.ndarray) -> list[str]:
        return ["forward"] * len(episode_starts)


def run_module(module: str, *arguments: Any, environment: dict[str, str] | None = None) -> str:
    """Run `python -m module` with `arguments`, and return its stdout."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    if process.returncode:
        raise UserError(f"{module} failed: {process.stderr.strip().splitlines()[-1]}")
    return process.stdout


def _make_duration_benchmark(function: Callable[[], Any]) -> Benchmark:
    def measure_duration(_: float) -> float:
        start_time = time.perf_counter()
        function()
        return time.perf_counter() - start_time

    return measure_duration


def _make_rate_benchmark(counts: Iterator[int]) -> Benchmark:
    next(counts)  # warm-up: triggers lazy loading
    return partial(measure_rate, counts)


def _call_repeatedly(function: Callable[[], Any], items_per_call: int = 1) -> Iterator[int]:
    while True:
        function()
        yield items_per_call


def _make_command_benchmark(*arguments: Any) -> Benchmark:
    return _make_duration_benchmark(partial(run_module, "lgrl", *arguments))


def _generate_env_benchmarks(env_id: str, num_envs: int) -> Iterator[tuple[str, Benchmark]]:
    with closing(gymnasium.make_vec(env_id, num_envs)) as env:
        yield "resets/s", _make_rate_benchmark(_call_repeatedly(env.reset, num_envs))
        yield "steps/s", _make_rate_benchmark(step_randomly(env))


def _make_act_benchmark(run_directory: Path) -> Benchmark:
    agent = lgrl.load(run_directory)
    with agent.make_env() as env:
        observation, _ = env.reset(seed=0)
    return _make_rate_benchmark(_call_repeatedly(partial(agent.act, observation)))


def _copy_run(run_directory: Path, destination: Path, seed: int) -> None:
    (run_copy := RunDirectory(destination)).path.mkdir(parents=True, exist_ok=True)
    for filename in ("metrics.csv", "summary.json"):
        shutil.copy(run_directory / filename, destination)
    run_copy.write_config(RunDirectory(run_directory).read_stored_config() | {"seed": seed})


def _make_sweep_benchmark(run_directory: Path, directory: Path, run_count: int) -> Benchmark:
    """Time the scheduling overhead of a sweep. Each trial copies `run_directory` instead of training."""
    (sweep_path := directory / "sweep.yaml").write_text(
        to_yaml({"config": "task/v1", "grid": {"seed": list(range(run_count))}})
    )

    def copy_run(trial: Trial, _: Any) -> None:
        shutil.copytree(
            run_directory, directory / "sweep" / trial.name, ignore=shutil.ignore_patterns("checkpoints", "tensorboard")
        )

    def run_sweep() -> None:
        shutil.rmtree(directory / "sweep", ignore_errors=True)
        SweepScheduler(trials := read_sweep(sweep_path), directory / "sweep", lambda _: None).run_trials(
            trials, copy_run, 2
        )

    return _make_duration_benchmark(run_sweep)


def _write_vectors_file(directory: Path, megabytes: int) -> Path:
    vector_text = " ".join(f"{value:.5f}" for value in np.random.default_rng(0).normal(size=300))
    word_count = megabytes * 10**6 // len(vector_text)
    with (path := directory / "vectors.txt").open("w") as file:
        file.writelines(f"word{index} {vector_text}\n" for index in range(word_count))
    return path


def generate_interface_benchmarks(
    directory: Path, scenes: dict[str, Any], include_large: bool = True
) -> Iterator[tuple[str, Benchmark]]:
    """Yield (metric name, benchmark) pairs. Run each benchmark before advancing: they share files in `directory`.

    `scenes` maps names to a small scene and a large scene, in that order.
    """

    def select_sizes(*all_sizes: Any) -> tuple[Any, ...]:
        return all_sizes if include_large else all_sizes[:1]

    for name in ("lgrl/NavV1-v0", "lgrl/Homes-v0", "lgrl/ObjectNav-v0", "lgrl/Fetch-v0"):
        for size in select_sizes(1, 32, 1024):
            yield from (
                (f"{name} × {size:,}: {unit}", benchmark) for unit, benchmark in _generate_env_benchmarks(name, size)
            )

    run_directory = directory / "run"

    def run_fit() -> None:
        shutil.rmtree(run_directory, ignore_errors=True)
        run_module("lgrl", "fit", *_SINGLE_BATCH_FLAGS, "--run_dir", run_directory)

    def run_align(sentence_count: int) -> None:
        shutil.rmtree(aligned_directory := directory / "aligned", ignore_errors=True)
        flags = "--sentence_count", sentence_count, "--run_dir", aligned_directory
        run_module("lgrl", "align", "--prior", run_directory, *flags)

    yield "lgrl --help: seconds", _make_command_benchmark("--help")
    yield "lgrl fit, one batch: seconds", _make_duration_benchmark(run_fit)
    yield "agent.act: calls/s", _make_act_benchmark(run_directory)
    for count in select_sizes(10, 10_000):
        yield (
            f"lgrl test, {count:,} episodes: seconds",
            _make_command_benchmark("test", "--run_dir", run_directory, "--episodes", count),
        )
    for count in select_sizes(1, 20):
        play_benchmark = _make_command_benchmark(
            "play", run_directory, "Get the tree", "--episodes", count, "--out", directory / "play.gif"
        )
        yield f"lgrl play --episodes {count}: seconds", play_benchmark
    for count in select_sizes(2, 40):
        saliency_benchmark = _make_command_benchmark(
            "saliency", run_directory, "--episodes", count, "--out", directory / "saliency"
        )
        yield f"lgrl saliency, {count} episodes: seconds", saliency_benchmark
    for count in select_sizes(10, 1000):
        for form, policy in {"a function": lambda _: "forward", "a batched policy": _ForwardPolicy()}.items():
            benchmark = _make_duration_benchmark(partial(lgrl.evaluate, policy, "objectnav", episodes=count))
            yield f"lgrl.evaluate, {form}, {count:,} episodes of objectnav: seconds", benchmark
    for count in select_sizes(100, 30_000):
        yield f"lgrl align, {count:,} sentences: seconds", _make_duration_benchmark(partial(run_align, count))
    for name in select_sizes(*scenes):
        (scene_path := directory / "scene.yaml").write_text(to_yaml(scenes[name]))
        yield (
            f"lgrl scene, {name}: seconds",
            _make_command_benchmark("scene", scene_path, "--out", directory / "scene.png"),
        )
    for count in select_sizes(10, 1000):
        for seed in range(count):
            _copy_run(run_directory, directory / "runs" / str(seed), seed)
        yield (
            f"lgrl report, {count:,} runs: seconds",
            _make_command_benchmark("report", directory / "runs", "--out", directory / "report"),
        )
        yield (
            f"a sweep of {count:,} runs, without training: seconds",
            _make_sweep_benchmark(run_directory, directory, count),
        )
    for size in select_sizes(2, 2000):
        vectors_benchmark = _make_command_benchmark(
            "goals", "similarity", "word1", "word2", "--encoder.path", _write_vectors_file(directory, size)
        )
        yield f"lgrl goals, a vectors file of {size:,} MB: seconds", vectors_benchmark
