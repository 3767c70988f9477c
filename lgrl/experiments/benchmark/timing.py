"""Interleaved, repeated timing measurements and their summary statistics."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Benchmark = Callable[[float], float]  # takes an approximate duration in seconds, and returns the measured value
Rows = Iterator[dict[str, Any]]


@dataclass(frozen=True)
class BenchmarkConfig:
    seconds: float  # duration of one measurement
    repeats: int
    cores: int
    baseline_num_envs: int  # one process per environment


def measure_rate(counts: Iterator[int], seconds: float) -> float:
    """Return the sum of `counts` per second, over at least `seconds`. Each `next` does work and yields its amount."""
    total_count, start_time = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start_time) < seconds or not total_count:
        total_count += next(counts)
    return total_count / elapsed


def summarize_samples(values: Sequence[float]) -> dict[str, Any]:
    return {"median": statistics.median(values), "low": min(values), "high": max(values), "all": list(values)}


def run_interleaved(benchmarks: Mapping[str, Benchmark], config: BenchmarkConfig) -> dict[str, list[float]]:
    rounds = [
        {name: benchmark(config.seconds) for name, benchmark in benchmarks.items()} for _ in range(config.repeats)
    ]
    return {name: [rates[name] for rates in rounds] for name in benchmarks}


def build_comparison_row(
    metric_name: str, lgrl_values: Sequence[float], baseline_name: str, baseline_values: Sequence[float]
) -> dict[str, Any]:
    """Return a result row. Each ratio pairs the two measurements of one repeat."""
    ratios = [
        lgrl_value / baseline_value for lgrl_value, baseline_value in zip(lgrl_values, baseline_values, strict=True)
    ]
    return {
        "measure": metric_name,
        "ours": summarize_samples(lgrl_values),
        "against": baseline_name,
        "theirs": summarize_samples(baseline_values),
        "ratio": summarize_samples(ratios),
    }
