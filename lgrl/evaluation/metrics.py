"""The score of played episodes: success rates, confidence intervals, path efficiency and wrong targets."""

import math
from collections import Counter
from statistics import NormalDist
from typing import Any

import numpy as np

from lgrl.envs.episodes import Results


def compute_wilson_interval(successes: int, count: int) -> list[float]:
    """Return the 95% interval. SciPy has it, but importing scipy.stats would add a sixth to every start-up."""
    z = NormalDist().inv_cdf(0.975)
    half_width = z * math.sqrt(successes * (count - successes) / count + z**2 / 4)
    low, high = ((successes + z**2 / 2 + sign * half_width) / (count + z**2) for sign in (-1, 1))
    return [low if successes else 0.0, high if successes < count else 1.0]


def compute_path_efficiency(success: np.ndarray, walked: np.ndarray, shortest: np.ndarray) -> np.ndarray:
    """Return the SPL of Anderson et al. for each episode."""
    return success * shortest / np.maximum(walked, shortest)


def score_results(results: Results) -> dict[str, Any]:
    success, efficiency = results.success, None
    if (shortest := results.episodes.task.shortest_paths(results.episodes.seeds, results.goal)) is not None:
        efficiency = compute_path_efficiency(success, results.final["walked"], shortest)

    def compute_metrics(episode_mask: np.ndarray) -> dict[str, Any]:
        return {
            "interval": compute_wilson_interval(int(success[episode_mask].sum()), int(episode_mask.sum())),
            "path_efficiency": None if efficiency is None else float(efficiency[episode_mask].mean()),
        }

    achieved, goals = results.final.get("achieved", np.full(len(success), "", object)), {}
    for goal in results.per_goal:
        goal_mask = results.goal == goal
        wrong_target_counts = Counter(filter(None, achieved[goal_mask & ~success]))
        goals[goal] = compute_metrics(goal_mask) | {
            "episodes": int(goal_mask.sum()),
            "wrong_targets": dict(wrong_target_counts.most_common()),
        }
    kinds = results.final.get("kind", ())
    per_kind = {kind: float(success[kinds == kind].mean()) for kind in sorted(set(kinds))}
    score = results.compute_scores() | compute_metrics(np.ones_like(success)) | {"goals": goals}
    return score | ({"per_kind": per_kind} if per_kind else {})
