"""Autoreset: after a step, replace the final observation of each ended episode by the first of a new episode.

Training, evaluation, the Gymnasium vector environment and the benchmark differ only in the callbacks that they pass.
"""

from collections.abc import Callable

import numpy as np

from lgrl.envs.simulator import Arrays
from lgrl.envs.task import FIRST_TRAINING_SEED

SEED_LIMIT = 2**63  # exclusive

# Takes indices into the batch, starts a new episode at each, and returns the first observations.
EpisodeStarter = Callable[[np.ndarray], Arrays]


def sample_training_seeds(rng: np.random.Generator, count: int | None = None) -> np.ndarray:
    """Return `count` episode seeds from the training range, or one scalar seed if `count` is None."""
    return rng.integers(FIRST_TRAINING_SEED, SEED_LIMIT, count)


def get_done_mask(step: Arrays) -> np.ndarray:
    return step["terminated"] | step["truncated"]


def select_entries(batch: Arrays, indices: np.ndarray) -> Arrays:
    return {key: values[indices] for key, values in batch.items()}


def assign_entries(batch: Arrays, indices: np.ndarray, entries: Arrays) -> None:
    for key, values in entries.items():
        batch[key][indices] = values


def merge_step(observation: Arrays, step: Arrays) -> Arrays:
    """Return the observation after `step`. Keys that `step` lacks, such as `mission`, keep their arrays."""
    return {key: step.get(key, values) for key, values in observation.items()}


def apply_autoreset(
    observation: Arrays,
    step: Arrays,
    start_episodes: EpisodeStarter,
    on_end: Callable[[np.ndarray, Arrays], None] | None = None,
    max_resets: int | None = None,
    in_place: bool = True,
) -> Arrays:
    """Return the observation that follows `step`, with new episodes in place of those that `step` ended.

    Args:
        observation: The observation before `step`.
        step: The result of `Simulator.step` for the same environments.
        start_episodes: Called at most once, with the indices to reset in ascending order.
        on_end: Called with the indices of the ended episodes and a copy of their final observations. It runs before
            any reset, so the simulator is still in those episodes' final state.
        max_resets: The maximum number of episodes to start. Other ended episodes keep their final observations.
        in_place: Whether to overwrite entries in the arrays of `observation` and `step`, which saves a copy.
    """
    observation = merge_step(observation, step)
    (ended_indices,) = get_done_mask(step).nonzero()
    if on_end and len(ended_indices):
        on_end(ended_indices, select_entries(observation, ended_indices))
    if len(reset_indices := ended_indices[:max_resets]):
        if not in_place:
            observation = {key: values.copy() for key, values in observation.items()}
        assign_entries(observation, reset_indices, start_episodes(reset_indices))
    return observation
