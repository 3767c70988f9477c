"""The table and heat map of success on each goal after each stage of lifelong learning."""

from pathlib import Path
from typing import Any

import numpy as np

from lgrl.files import atomic_write
from lgrl.goals.similarity import format_table


def _build_success_matrix(lifelong: dict[str, Any]) -> tuple[list[str], list[str], np.ndarray]:
    """Return the row labels, the goals in learning order, and the success rates, with NaN for later goals."""
    stages = [stage for stage in lifelong["stages"] if stage["test"] is not None]
    goals = list({goal: None for score in [lifelong["before"], *(stage["test"] for stage in stages)] for goal in score})
    labels = ["prior"] + [
        f"+ {stage['goal']} ({stage['steps']:,} steps{'' if stage['passed'] else ', not passed'})" for stage in stages
    ]
    scores = [lifelong["before"], *(stage["test"] for stage in stages)]
    return labels, goals, np.array([[score.get(goal, np.nan) for goal in goals] for score in scores])


def format_stage_table(lifelong: dict[str, Any]) -> str:
    table = format_table(*_build_success_matrix(lifelong), style=".0%")
    remaining_goals = lifelong["not_reached"]
    return table + (f"\nThe budget ended before: {', '.join(remaining_goals)}" if remaining_goals else "")


def draw_heat_map(lifelong: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    labels, goals, success = _build_success_matrix(lifelong)
    figure = Figure(figsize=(3.2 + 0.6 * len(goals), 1.5 + 0.42 * len(labels)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(success, cmap="viridis", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(goals)), goals, rotation=40, ha="right", rotation_mode="anchor", parse_math=False)
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set_title("Held-out success after each stage, %")
    for (row, column), rate in np.ndenumerate(success):
        if not np.isnan(rate):
            axes.text(column, row, f"{100 * rate:.0f}", ha="center", va="center", color="k" if rate > 0.6 else "w")
    with atomic_write(path) as temporary_path:
        figure.savefig(temporary_path, dpi=110)
