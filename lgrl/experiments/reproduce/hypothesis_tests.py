"""Hypothesis tests of the papers' claims. docs/reproducing.md states the decision rule."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from lgrl.experiments.report.groups import RunRecord
from lgrl.experiments.report.metrics import compute_normalized_auc, find_threshold_crossing
from lgrl.experiments.report.summary_tables import Groups, format_mean_std, format_threshold_costs

HOLDS, FAILS, INCONCLUSIVE, CEILING = "holds", "does not hold", "cannot tell", "ceiling"
MIN_SEEDS = 3
CONFIDENCE = 0.9  # so that each end of an interval is a one-sided test at 5%
POINTS_MARGIN, RATIO_MARGIN, CORRELATION_MARGIN = 5.0, 1.25, 0.2  # equivalence margins


class StudyData(NamedTuple):
    runs: Groups  # each arm's finished runs; a list may be empty
    measurement_rows: list[dict[str, str]]  # rows of the study's measurement file; empty if it does not exist


class TestResult(NamedTuple):
    estimate: str
    interval: str
    verdict: str


HypothesisTest = Callable[[StudyData], TestResult]
NOT_RUN = TestResult("not run", "", INCONCLUSIVE)


@dataclass(frozen=True)
class Metric:
    get_values: Callable[[StudyData, str], Sequence[float | None]]  # per seed; None if undefined
    margin: float = POINTS_MARGIN
    is_cost: bool = False  # if True, lower is better, and arms are compared by ratio
    max_value: float = math.inf  # a control arm within `margin` of this gives the verdict CEILING
    get_resolution: Callable[[StudyData, str], float] = lambda *_: 0.0  # upper bound on the rounding error

    def get_defined_values(self, study_data: StudyData, arm: str) -> list[float]:
        return [value for value in self.get_values(study_data, arm) if value is not None]


def make_run_metric(get_value: Callable[[RunRecord], float | None], **metric_options: Any) -> Metric:
    return Metric(lambda study_data, arm: list(map(get_value, study_data.runs[arm])), **metric_options)


def make_success_metric(held_out: str | None = None) -> Metric:
    def get_success_rate(run: RunRecord) -> float:
        assert run.summary is not None
        return float(100 * (run.summary["held_out"][held_out] if held_out else run.summary)["success_rate"])

    return make_run_metric(get_success_rate, max_value=100)


def make_auc_metric() -> Metric:
    def compute_run_auc(run: RunRecord) -> float:
        steps, values = run.get_curve("env_steps")
        return 100 * (
            compute_normalized_auc((steps, values), (steps[0], steps[-1])) if len(steps) > 1 else float(values.sum())
        )

    return make_run_metric(compute_run_auc)


def make_steps_metric(threshold: float) -> Metric:
    def get_validation_interval(study_data: StudyData, arm: str) -> float:
        return max(float(np.diff(run.get_curve("env_steps")[0], prepend=0).max()) for run in study_data.runs[arm])

    metric_options = {"margin": math.log(RATIO_MARGIN), "is_cost": True, "get_resolution": get_validation_interval}
    return make_run_metric(lambda run: find_threshold_crossing(run.get_curve("env_steps"), threshold), **metric_options)


def compute_interquartile_mean(values: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.asarray(stats.trim_mean(values, 0.25, axis=-1))


def compute_bootstrap_interval(
    samples: Sequence[Sequence[float]], resolutions: Sequence[float] = (0, 0), is_cost: bool = False
) -> tuple[float, float]:
    """Return the bootstrap interval of the first sample's interquartile mean minus the second's, if there is one.

    If `is_cost`, values are transformed to negative logarithms. Percentile intervals are too narrow for small samples,
    so this uses the expanded percentiles of Hesterberg (2015).
    """
    rng, sample_sizes = np.random.default_rng(0), list(map(len, samples))

    def compute_difference(*resamples: np.ndarray, axis: int) -> np.ndarray:
        dithered = (
            sample - resolution * rng.random(sample.shape)
            for sample, resolution in zip(resamples, resolutions, strict=False)
        )
        first, *second = (compute_interquartile_mean(-np.log(sample) if is_cost else sample) for sample in dithered)
        return first - sum(second)

    critical_value = stats.t.ppf((1 + CONFIDENCE) / 2, sum(sample_sizes) - len(sample_sizes)) * math.sqrt(
        min(sample_sizes) / (min(sample_sizes) - 1)
    )
    confidence_level = 2 * stats.norm.cdf(critical_value) - 1
    result = stats.bootstrap(
        samples, compute_difference, confidence_level=confidence_level, method="percentile", random_state=rng
    )
    return float(result.confidence_interval.low), float(result.confidence_interval.high)


def get_superiority_verdict(low: float, high: float, margin: float) -> str:
    return HOLDS if low > 0 else FAILS if high < margin else INCONCLUSIVE


def get_equivalence_verdict(low: float, high: float, margin: float) -> str:
    return HOLDS if -margin < low and high < margin else FAILS if low > margin or high < -margin else INCONCLUSIVE


def check_superiority(metric: Metric, treatment_arms: Sequence[str], control_arms: Sequence[str]) -> HypothesisTest:
    """Return a test that each treatment arm exceeds each control arm, or exceeds zero if `control_arms` is empty."""
    return lambda study_data: _compare_arms(study_data, metric, treatment_arms, control_arms, get_superiority_verdict)


def check_equivalence(metric: Metric, first_arm: str, second_arm: str) -> HypothesisTest:
    """Return a test that the difference between the two arms is within `metric.margin`."""
    return lambda study_data: _compare_arms(study_data, metric, [first_arm], [second_arm], get_equivalence_verdict)


def _compare_arms(
    study_data: StudyData,
    metric: Metric,
    treatment_arms: Sequence[str],
    control_arms: Sequence[str],
    get_verdict: Callable[[float, float, float], str],
) -> TestResult:
    values = {arm: metric.get_values(study_data, arm) for arm in (*treatment_arms, *control_arms)}
    if not any(values.values()):
        return NOT_RUN
    estimate = ", ".join(f"{arm} {_format_values(arm_values, metric)}" for arm, arm_values in values.items())
    intervals, verdicts = [], []
    for pair in product(treatment_arms, control_arms) if control_arms else zip(treatment_arms):
        samples = [metric.get_defined_values(study_data, arm) for arm in pair]
        if any(len(sample) < max(len(values[arm]), MIN_SEEDS) for sample, arm in zip(samples, pair, strict=True)):
            intervals.append("none")
            verdicts.append(INCONCLUSIVE)
            continue
        low, high = compute_bootstrap_interval(
            samples, [metric.get_resolution(study_data, arm) for arm in pair], metric.is_cost
        )
        intervals.append(
            f"×{math.exp(-high):.2f} to {math.exp(-low):.2f}" if metric.is_cost else f"{low:+.1f} to {high:+.1f}"
        )
        is_at_ceiling = (
            get_verdict is get_superiority_verdict
            and control_arms
            and compute_interquartile_mean(samples[-1]) > metric.max_value - metric.margin
        )
        verdicts.append(CEILING if is_at_ceiling else get_verdict(low, high, metric.margin))
    verdict = next(verdict for verdict in (FAILS, INCONCLUSIVE, CEILING, HOLDS) if verdict in verdicts)
    return TestResult(estimate, "; ".join(intervals), verdict)


def _format_values(values: Sequence[float | None], metric: Metric) -> str:
    if not values:
        return "not run"
    text = (
        format_threshold_costs(values)
        if metric.is_cost
        else format_mean_std([value for value in values if value is not None], ".1f")
    )
    return f"({text})" if None in values else text


def check_rank_correlation(x_values: Sequence[float], y_values: Sequence[float], seed_count: int) -> TestResult:
    """Test that Spearman's correlation is positive, with the interval of Bonett and Wright."""
    rho = float(stats.spearmanr(x_values, y_values).statistic)
    half_width = stats.norm.ppf((1 + CONFIDENCE) / 2) * math.sqrt((1 + rho**2 / 2) / (len(x_values) - 3))
    low, high = np.tanh(np.arctanh(np.clip(rho, -0.9999, 0.9999)) + np.array([-half_width, half_width]))
    verdict = get_superiority_verdict(low, high, CORRELATION_MARGIN) if seed_count > 1 else INCONCLUSIVE
    return TestResult(f"{rho:.2f}", f"{low:+.2f} to {high:+.2f}", verdict)
