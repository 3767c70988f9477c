"""Detects comparisons in which only some runs overlapped rollout collection with learning."""

from collections.abc import Mapping, Sequence
from typing import Any

Summary = Mapping[str, Any]


def is_overlapped(summary: Summary) -> bool:
    """Return `hardware.overlapped`. Older summaries lack the key, and those runs never overlapped."""
    return bool(summary.get("hardware", {}).get("overlapped"))


def has_mixed_modes(summaries: Mapping[str, Sequence[Summary]]) -> bool:
    return len({is_overlapped(summary) for group in summaries.values() for summary in group}) > 1


def format_overlapped_count(summaries: Sequence[Summary]) -> str:
    return f"{sum(map(is_overlapped, summaries))} of {len(summaries)}" if summaries else "unknown"


def describe_mixed_modes(summaries: Mapping[str, Sequence[Summary]]) -> list[str]:
    """Return one paragraph, or none if all runs had one mode. `summaries` has each group's finished runs."""
    if not has_mixed_modes(summaries):
        return []
    counts = "; ".join(f"{format_overlapped_count(group)} in {name}" for name, group in summaries.items() if group)
    return [
        "These runs did not train in the same mode, which can change their scores and times. "
        f"Runs that overlapped collection with learning: {counts}."
    ]
