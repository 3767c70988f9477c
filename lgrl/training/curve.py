"""Draws a run's learning curve."""

from collections.abc import Sequence
from pathlib import Path

from lgrl.files import atomic_write

_LINE_STYLES = {
    "val/success_rate": ("validation success (greedy)", "-"),
    "train/success_rate": ("training success (exploring)", "--"),
    "gace/accuracy": ("discriminator accuracy on new goal states", ":"),
}


def draw_curve(rows: Sequence[dict[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    figure = Figure(figsize=(7, 4))
    figure.subplots_adjust(left=0.08, right=0.97, bottom=0.12, top=0.97)  # a layout engine would draw it twice
    axes = figure.subplots()
    for column, (label, style) in _LINE_STYLES.items():
        if points := [(row["env_steps"], row[column]) for row in rows if column in row]:
            axes.plot(*zip(*points, strict=True), linestyle=style, marker=".", label=label)
    axes.set(xlabel="environment steps", xlim=(0, None), ylim=(0, 1.02))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend()
    with atomic_write(path) as temporary_path:
        figure.savefig(temporary_path, dpi=110)
