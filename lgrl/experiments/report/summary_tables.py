"""A report's tables, as rows of text."""

from collections.abc import Sequence

import numpy as np

from lgrl.experiments.modes import Summary, format_overlapped_count, has_mixed_modes, is_overlapped
from lgrl.experiments.report.groups import RunRecord
from lgrl.experiments.report.metrics import (
    compute_normalized_auc,
    compute_sei,
    compute_srr,
    find_threshold_crossing,
    get_shared_range,
)
from lgrl.experiments.report.settings import compare_values, flatten_configs, list_keys

Groups = dict[str, list[RunRecord]]
Table = list[list[str]]
AXIS_COLUMNS = {"steps": "env_steps", "updates": "updates", "seconds": "seconds"}


def format_mean_std(values: Sequence[float], format_spec: str) -> str:
    """Format as mean ± sample standard deviation, or as the value alone if there is only one."""
    if not values:
        return "n/a"
    return format(np.mean(values), format_spec) + (
        f" ± {np.std(values, ddof=1):{format_spec}}" if len(values) > 1 else ""
    )


def _select_finished_runs(runs: list[RunRecord]) -> list[RunRecord]:
    """Return the finished runs, or all `runs` if none is finished."""
    return [run for run in runs if run.summary] or runs


def get_summaries(groups: Groups) -> dict[str, list[Summary]]:
    """Return the summaries of each group's finished runs."""
    return {name: [run.summary for run in runs if run.summary] for name, runs in groups.items()}


def build_settings_table(groups: Groups) -> Table:
    """Return every setting that differs between groups, with the groups that have each value."""
    all_settings = flatten_configs([runs[0].config for runs in groups.values()])
    settings_by_group = dict(zip(groups, all_settings, strict=True))
    table = [["setting", "value", "groups"]]
    for key in list_keys(all_settings):
        table += [[key, value, "; ".join(names)] for value, names in compare_values(key, settings_by_group).items()]
    return table


def build_scores_table(groups: Groups, axis: str) -> Table:
    summaries = get_summaries(groups)
    conditions = list(
        {
            key: None
            for group_summaries in summaries.values()
            for summary in group_summaries
            for key in summary.get("held_out", {})
        }
    )
    # Unfinished runs are excluded, because they would shorten the x range of every group.
    all_runs = [run for runs in groups.values() for run in runs]
    x_range = get_shared_range([run.get_curve(AXIS_COLUMNS[axis]) for run in _select_finished_runs(all_runs)])
    area_header = f"area %, {x_range[0]:,.0f} to {x_range[1]:,.0f} {axis}" if x_range[0] < x_range[1] else "area %"
    table = [["group", "runs", "test success %", *(f"with {key} %" for key in conditions), area_header]]
    for name, runs in groups.items():
        group_summaries, unfinished_count = summaries[name], len(runs) - len(summaries[name])
        summaries_by_condition = [
            group_summaries,
            *(
                [summary["held_out"][key] for summary in group_summaries if key in summary.get("held_out", {})]
                for key in conditions
            ),
        ]
        curves = (run.get_curve(AXIS_COLUMNS[axis]) for run in runs)
        areas = [
            100 * compute_normalized_auc((x, y), x_range) for x, y in curves if x[0] <= x_range[0] < x_range[1] <= x[-1]
        ]
        success_cells = (
            format_mean_std([100 * summary["success_rate"] for summary in condition_summaries], ".1f")
            for condition_summaries in summaries_by_condition
        )
        count_cell = (
            f"{len(runs)} ({unfinished_count} unfinished, with no test)" if unfinished_count else str(len(runs))
        )
        table.append([name, count_cell, *success_cells, format_mean_std(areas, ".1f")])
    if has_mixed_modes(summaries):
        for row, cell in zip(
            table, ["overlapped runs", *map(format_overlapped_count, summaries.values())], strict=True
        ):
            row.append(cell)
    return table


def build_efficiency_table(groups: Groups, axis: str, thresholds: Sequence[float], baseline: str | None) -> Table:
    labeled_thresholds = [(f"{100 * threshold:g}", threshold) for threshold in thresholds]
    if baseline is not None:
        baseline_best = min(
            run.get_curve(AXIS_COLUMNS[axis])[1].max() for run in _select_finished_runs(groups[baseline])
        )
        if baseline_best > 0:
            labeled_thresholds.insert(0, (f"{100 * baseline_best:.4g} (the baseline's best)", baseline_best))
    table = [["threshold %", "group", f"{axis} to reach it", *(["SRR %", "SEI %"] if baseline else [])]]
    for label, threshold in labeled_thresholds:
        costs_by_group = {
            name: [find_threshold_crossing(run.get_curve(AXIS_COLUMNS[axis]), threshold) for run in runs]
            for name, runs in groups.items()
        }
        for name, costs in costs_by_group.items():
            row = [label, name, format_threshold_costs(costs)]
            if baseline is not None:
                means = [
                    np.mean(np.array(seed_costs, float)) for seed_costs in (costs, costs_by_group[baseline])
                ]  # NaN if any is None
                # If the baseline starts at the threshold, its cost is only the validation interval.
                is_learned = any(run.get_curve(AXIS_COLUMNS[axis])[1][0] < threshold for run in groups[baseline])
                is_defined = is_learned and all(mean > 0 for mean in means)
                row += [
                    f"{compute_ratio(*means):.2f}" if is_defined else "n/a"
                    for compute_ratio in (compute_srr, compute_sei)
                ]
            table.append(row)
    return table


def format_threshold_costs(costs: Sequence[float | None]) -> str:
    if None in costs:
        return "; ".join("never" if cost is None else f"{cost:,.0f}" for cost in costs)
    return format_mean_std([cost for cost in costs if cost is not None], ",.0f")


def build_runs_table(groups: Groups) -> Table:
    table = [["group", "run", "seed", "test success %", "steps", "updates", "seconds", "overlapped"]]
    for name, runs in groups.items():
        for run in runs:
            success = f"{100 * run.summary['success_rate']:.1f}" if run.summary else "unfinished"
            totals = (f"{run.metric_rows[-1][column]:.0f}" for column in AXIS_COLUMNS.values())
            overlapped = "unknown" if not run.summary else "yes" if is_overlapped(run.summary) else "no"
            table.append([name, run.path.resolve().name, str(run.config.get("seed")), success, *totals, overlapped])
    return table
