"""Simulator throughput under random actions, with one process per core."""

import json
import multiprocessing
import os
import pkgutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from typing import Any, Literal

import gymnasium
import numpy as np

from lgrl.envs.autoreset import apply_autoreset, sample_training_seeds
from lgrl.envs.simulator import Arrays
from lgrl.experiments.benchmark.timing import Benchmark, measure_rate

# Software OpenGL is fastest single-threaded when there is one process per core.
SINGLE_THREADED_GL = {"LP_NUM_THREADS": "0"}

Interface = Literal["batched", "miniworld", "raw"]  # `make_vec` on either back end, or the batched simulator itself


def step_randomly(env: gymnasium.vector.VectorEnv) -> Iterator[int]:
    """Yield the number of transitions of each `env.step` call, excluding environments that only autoreset."""
    num_envs, rng = env.num_envs, np.random.default_rng(0)
    env.reset(seed=0)
    resetting_count = 0
    while True:
        _, _, terminated, truncated, _ = env.step(rng.integers(3, size=num_envs))
        yield num_envs - resetting_count
        resetting_count = int(np.count_nonzero(terminated | truncated))


def _step_raw_simulator(settings: dict[str, Any], num_envs: int) -> Iterator[int]:
    task = pkgutil.resolve_name(settings.pop("task"))(**settings)
    simulator, rng = task.simulator(num_envs), np.random.default_rng(0)

    def start_episodes(indices: np.ndarray) -> Arrays:
        return simulator.reset(indices, sample_training_seeds(rng, len(indices)))

    observation = start_episodes(env_indices := np.arange(num_envs))
    while True:
        step = simulator.step(env_indices, rng.integers(3, size=num_envs))
        observation = apply_autoreset(observation, step, start_episodes)
        yield num_envs


@lru_cache(maxsize=32)
def _get_step_iterator(settings_json: str, interface: Interface, num_envs: int) -> Iterator[int]:
    os.environ.update(SINGLE_THREADED_GL)
    task_settings = json.loads(settings_json)
    if interface == "raw":
        return _step_raw_simulator(task_settings, num_envs)
    # `task_settings` selects the task class. This id is used because it has no default settings.
    return step_randomly(gymnasium.make_vec("lgrl/Homes-v0", num_envs, backend=interface, **task_settings))


def _measure_step_rate(settings_json: str, interface: Interface, num_envs: int, seconds: float) -> float:
    """Return steps per second, including the cost of resets and of rendering their frames."""
    return measure_rate(_get_step_iterator(settings_json, interface, num_envs), seconds)


class SimulatorPool:
    def __init__(self, cores: int) -> None:
        self._executors = [ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for _ in range(cores)]

    def make_benchmark(
        self, settings: dict[str, Any], interface: Interface, num_envs: int, cores: int, warmup_seconds: float
    ) -> Benchmark:
        """Return a warmed-up benchmark that steps `num_envs` environments in each of `cores` processes."""

        def measure_step_rate(seconds: float) -> float:
            arguments = json.dumps(settings), interface, num_envs, seconds
            return sum(
                future.result()
                for future in [executor.submit(_measure_step_rate, *arguments) for executor in self._executors[:cores]]
            )

        for seconds in (1e-3, warmup_seconds):  # the first step compiles, and MiniWorld loads textures lazily
            measure_step_rate(seconds)
        return measure_step_rate

    def close(self) -> None:
        for executor in self._executors:
            executor.shutdown()
