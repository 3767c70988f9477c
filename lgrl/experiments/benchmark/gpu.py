"""Throughput on a GPU: the backend cuda beside the batched one, and a learner on the GPU beside one on the CPU."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

import gymnasium
import torch

from lgrl.envs.navigation.cuda import kernels
from lgrl.experiments.benchmark.simulators import step_randomly
from lgrl.experiments.benchmark.timing import BenchmarkConfig, Rows, build_comparison_row, measure_rate, run_interleaved
from lgrl.experiments.benchmark.training import build_preset_run, make_training_benchmark, select_fastest_thread_count

_HOMES_PRESETS = "task/homes", "encoder/vectors", "method/gace", "method/hindsight", "method/imitation"
_LEARNER_CASES = {  # name: (presets, `num_envs` override or None)
    "V1, PPO": (("task/v1",), None),
    "V1, PPO, 1,024 environments": (("task/v1",), 1024),
    "V1, PPO with GDAN and the paper's network": (("task/v1", "method/gdan", "network/paper"), None),
    "homes, PPO with GACE, hindsight and imitation": (_HOMES_PRESETS, None),
    "apartment, DRQN": (("task/apartment",), None),
}


def _step_randomly_on_device(env: gymnasium.vector.VectorEnv) -> Iterator[int]:
    """As `step_randomly`. Reading the count waits for the device."""
    resetting_count, device = 0, env.reset(seed=0)[0]["image"].device
    while True:
        _, _, terminated, truncated, _ = env.step(torch.randint(3, [env.num_envs], device=device))
        step_count, resetting_count = env.num_envs - resetting_count, int((terminated | truncated).sum())
        yield step_count


def measure_cuda_backend(config: BenchmarkConfig, num_envs: int = 4096) -> Rows:
    make_env = partial(gymnasium.make_vec, "lgrl/Homes-v0", num_envs, image_size=(64, 64), mission="tokens")
    with closing(make_env(backend="cuda")) as env, closing(make_env()) as batched_env:
        counts = {"cuda": _step_randomly_on_device(env), "batched": step_randomly(batched_env)}
        for iterator in [*counts.values()] * 3:  # compilation and graph capture
            next(iterator)
        rates = run_interleaved({name: partial(measure_rate, iterator) for name, iterator in counts.items()}, config)
    name = f"homes at 64×64, {num_envs:,} environments: make_vec steps/s on the backend cuda"
    yield build_comparison_row(name, rates["cuda"], "batched, on one core", rates["batched"])

    runs = {
        "cuda": build_preset_run("recipe/homes_gpu"),
        "uncaptured": build_preset_run("recipe/homes_gpu", data={"cuda_graphs": False}),
        "batched": build_preset_run(*_HOMES_PRESETS),
    }
    accelerator = kernels.get_device().type
    rates = run_interleaved({name: make_training_benchmark(run, accelerator) for name, run in runs.items()}, config)
    for key, baseline_name in {"uncaptured": "without CUDA graphs", "batched": "recipe/homes on the GPU"}.items():
        yield build_comparison_row("recipe/homes_gpu: training steps/s", rates["cuda"], baseline_name, rates[key])


def measure_gpu_learners(config: BenchmarkConfig) -> Rows:
    for name, (presets, num_envs) in _LEARNER_CASES.items():
        data = {"num_envs": num_envs} if num_envs else {}
        benchmarks = {
            device: make_training_benchmark(build_preset_run(*presets, data=data), device) for device in ("gpu", "cpu")
        }
        tuned_benchmarks = {
            key: select_fastest_thread_count(benchmark, config.cores, config.seconds / 2)
            for key, benchmark in benchmarks.items()
        }
        rates = run_interleaved(tuned_benchmarks, config)
        yield build_comparison_row(
            f"{name}: training steps/s on the GPU", rates["gpu"], "ours on the CPU", rates["cpu"]
        )
