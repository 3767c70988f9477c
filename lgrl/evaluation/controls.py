"""The policies that show how much of a score is luck."""

from collections.abc import Callable

import numpy as np

from lgrl.envs.episodes import EpisodeSet, Results, make_random_actor, select_expert_actions
from lgrl.evaluation.blind_explorer import BlindExplorer


def score_controls(results: Results, play_policy: Callable[[EpisodeSet], Results]) -> dict[str, float]:
    """Return the success rates of the control policies on the episodes of `results`."""
    episodes = results.episodes
    goals = np.array(list(map(episodes.task.generalise_goal, results.goal)), object)
    control_results = {"random": episodes.play(make_random_actor(episodes.task))}
    if episodes.task.turn_angle is not None and "pose" in episodes.task.privileged:
        control_results["blind"] = episodes.play(BlindExplorer(episodes))
    if "expert_action" in episodes.task.privileged:
        control_results["expert"] = episodes.play(select_expert_actions)
    if len(set(goals)) > 1:
        # Each episode gets the instruction of the next one that has another goal.
        change_indices = np.flatnonzero(goals != np.roll(goals, 1))
        other_indices = change_indices[
            change_indices.searchsorted(np.arange(len(goals)), "right") % len(change_indices)
        ]
        control_results["other_instruction"] = play_policy(
            episodes.with_instructions(results.final["mission"][other_indices])
        )
    return {name: float(control.success.mean()) for name, control in control_results.items()}
