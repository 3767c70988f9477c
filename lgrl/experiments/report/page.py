"""Writes a report's figures, tables and page."""

import math
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from lgrl.analysis import pages
from lgrl.errors import make_unknown_name_error
from lgrl.experiments.modes import describe_mixed_modes
from lgrl.experiments.report.metrics import compute_confidence_band
from lgrl.experiments.report.summary_tables import (
    AXIS_COLUMNS,
    Groups,
    Table,
    build_efficiency_table,
    build_runs_table,
    build_scores_table,
    build_settings_table,
    get_summaries,
)
from lgrl.files import atomic_write, write_text
from lgrl.tables import format_csv, format_latex, format_markdown

_AXIS_MARGIN = 0.04  # of the data's range
_RATE_COLUMNS = re.compile(r".*/(success_rate|accuracy)|(val/goal|train/action_share)/.*")  # shown in percent
SRR_AND_SEI = (
    "SRR is the sample requirement ratio, 100 n / n_ref, and SEI the sample efficiency improvement, "
    "100 (n_ref − n) / n, where n is what a group needs to reach the threshold, and n_ref the baseline's."
)
_NOTES = {
    "scores": "Mean ± deviation over seeds. Success is the best checkpoint's, on test episodes. The area under the "
    "validation curve is over the stretch that all finished runs share, as a share of the most that it could be.",
    "settings": "Every setting that differs between the groups. Any of them may account for a difference in score.",
    "efficiency": "Until the first validation at or above the threshold. If any seed never gets there, each seed is "
    "listed, and nothing is averaged. There is no ratio at a threshold that the baseline meets at its first "
    "validation. " + SRR_AND_SEI,
    "runs": "Every run in this report.",
}


def compute_axis_limits(values: Sequence[float]) -> tuple[float, float]:
    """Return the range of the finite `values` with a margin. A confidence band may be far wider, and is cut off."""
    finite_values = list(filter(math.isfinite, values)) or [0.0]
    low, high = min(finite_values), max(finite_values)
    margin = _AXIS_MARGIN * (high - low or abs(high) or 1)
    return low - margin, high + margin


def plot_curves(
    groups: Groups, axis: str, column: str = "val/success_rate", label: str = "validation success"
) -> Figure:
    """Plot `column` against `axis`. Groups without `column` are skipped, which does not shift the others' colours."""
    labels = {name: textwrap.fill(name, 55) for name in groups}
    line_counts = sorted((text.count("\n") + 1 for text in labels.values()), reverse=True)
    legend_height = 0.2 * sum(line_counts[: (len(groups) + 1) // 2])  # inches, for the taller of two columns
    figure = Figure(figsize=(9, 4.5 + legend_height), layout="constrained")
    axes, handles, values = figure.subplots(), {}, list[float]()
    for index, (name, runs) in enumerate(groups.items()):
        style: dict[str, Any] = {
            "color": colormaps["tab10"](index % 10),
            "linestyle": ("-", "--", ":", "-.")[index // 10 % 4],
        }
        if not (seed_curves := [curve for run in runs if len((curve := run.get_curve(AXIS_COLUMNS[axis], column))[0])]):
            continue
        for seed_curve in seed_curves:
            values += seed_curve[1].tolist()
            axes.plot(*seed_curve, linewidth=0.7, alpha=0.5, marker="." if len(seed_curve[0]) == 1 else "", **style)
        x, mean, half_width = compute_confidence_band(seed_curves)
        if len(seed_curves) > 2:  # with two seeds, the interval spans the whole y axis
            axes.fill_between(x, mean - half_width, mean + half_width, color=style["color"], alpha=0.12, linewidth=0)
        (handles[labels[name]],) = axes.plot(x, mean, linewidth=2, **style)
    axes.set(xlabel=axis, xlim=(0, None), ylim=compute_axis_limits(values))
    axes.set_ylabel(label, parse_math=False)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if _RATE_COLUMNS.fullmatch(column):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    legend = figure.legend(handles.values(), handles, loc="outside lower center", ncols=2, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def save_figure(figure: Figure, output_directory: Path, name: str) -> Path:
    """Save `figure` as PNG and PDF, and return the PNG's path."""
    for extension in ("png", "pdf"):
        with atomic_write(output_directory / f"{name}.{extension}") as temporary_path:
            figure.savefig(temporary_path, dpi=120)
    return output_directory / f"{name}.png"


def save_table(table: Table, output_directory: Path, name: str) -> None:
    for extension, format_table in (("md", format_markdown), ("csv", format_csv), ("tex", format_latex)):
        write_text(output_directory / f"{name}.{extension}", format_table(table))


def _name_metric_figures(groups: Groups, metrics: Sequence[str]) -> dict[str, str]:
    """Return the file stem of each metric's figure. Raises `UserError` for a metric that no run has logged."""
    columns = {name: None for runs in groups.values() for run in runs for row in run.metric_rows for name in row}
    stems: dict[str, str] = {}
    for metric in dict.fromkeys(metrics):
        if metric not in columns:
            raise make_unknown_name_error("metric", metric, columns, listed_by="A run's metrics.csv")
        stem = "metric_" + re.sub(r"\W+", "_", metric.lower())[:80]
        stems[metric] = f"{stem}_{len(stems)}" if stem in stems.values() else stem
    return stems


def write_report(
    groups: Groups,
    axis: str,
    thresholds: Sequence[float],
    baseline: str | None,
    output_directory: Path,
    metrics: Sequence[str] = (),
) -> dict[str, Table]:
    """`metrics` are further columns of the runs' metrics to plot."""
    metric_stems = _name_metric_figures(groups, metrics)
    tables = {
        "scores": build_scores_table(groups, axis),
        "settings": build_settings_table(groups),
        "efficiency": build_efficiency_table(groups, axis, thresholds, baseline),
        "runs": build_runs_table(groups),
    }
    pages.claim_output_directory(
        output_directory,
        *(f"{stem}.p[nd][gf]" for stem in ("curves", *metric_stems.values())),
        *(f"{name}.{extension}" for name in tables for extension in ("md", "csv", "tex")),
    )
    parts = [
        *map(pages.render_paragraph, describe_mixed_modes(get_summaries(groups))),
        pages.render_paragraph(
            "Thin lines are seeds. Thick lines are their mean, with its 95% interval from three seeds on."
        ),
        pages.render_picture(
            save_figure(plot_curves(groups, axis), output_directory, "curves"), f"Validation success against {axis}"
        ),
    ]
    for metric, stem in metric_stems.items():
        path = save_figure(plot_curves(groups, axis, metric, metric), output_directory, stem)
        parts.append(pages.render_picture(path, f"{metric} against {axis}"))
    for name, table in tables.items():
        save_table(table, output_directory, name)
        if len(table) == 1:
            continue
        baseline_note = f" The baseline is {baseline}." if baseline and name == "efficiency" else ""
        parts += [
            pages.render_heading(name.capitalize()),
            pages.render_paragraph(_NOTES[name] + baseline_note),
            pages.render_table(table),
        ]
    write_text(output_directory / "index.html", pages.render_page("Report", parts))
    return tables
