"""A report's metrics. A curve is a pair of arrays: x values and validation success rates."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

Curve = tuple[np.ndarray, np.ndarray]


def find_threshold_crossing(curve: Curve, threshold: float) -> float | None:
    """Return the first x with a success rate >= `threshold`, without interpolation, or None if there is none."""
    x, success_rates = curve
    indices = np.flatnonzero(success_rates >= threshold)
    return float(x[indices[0]]) if len(indices) else None


def compute_srr(cost: float, baseline_cost: float) -> float:
    """Return the sample requirement ratio of Kim et al. (2021), in percent."""
    return 100 * cost / baseline_cost


def compute_sei(cost: float, baseline_cost: float) -> float:
    """Return the sample efficiency improvement of Kim et al. (2021), in percent."""
    return 100 * (baseline_cost - cost) / cost


def get_shared_range(curves: Sequence[Curve]) -> tuple[float, float]:
    return max(x[0] for x, _ in curves), min(x[-1] for x, _ in curves)


def compute_normalized_auc(curve: Curve, x_range: tuple[float, float]) -> float:
    """Return the area under `curve` over `x_range`, divided by the width of `x_range`."""
    x, success_rates = curve
    points = np.unique(np.clip([*x, *x_range], *x_range))
    return float(np.trapezoid(np.interp(points, x, success_rates), points) / (x_range[1] - x_range[0]))


def compute_confidence_band(curves: Sequence[Curve]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return x, the mean and the half-width of Student's 95% interval, over the x range that all `curves` cover."""
    x_min, x_max = get_shared_range(curves)
    points = np.unique([point for x, _ in curves for point in x if x_min <= point <= x_max])
    values = np.array([np.interp(points, *curve) for curve in curves])
    if len(curves) == 1:
        return points, values[0], np.zeros_like(points)
    return (
        points,
        values.mean(axis=0),
        stats.t.ppf(0.975, len(curves) - 1) * values.std(axis=0, ddof=1) / len(curves) ** 0.5,
    )
