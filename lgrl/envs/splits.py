"""The official episodes. Episode `i` of a split has a fixed seed, goal and instruction, whatever else is played."""

import numpy as np

from lgrl.envs.episodes import EpisodeSet
from lgrl.envs.task import FIRST_TEST_SEED, FIRST_TRAINING_SEED, FIRST_VALIDATION_SEED, Task

FIRST_SEEDS = {"train": FIRST_TRAINING_SEED, "validation": FIRST_VALIDATION_SEED, "test": FIRST_TEST_SEED}
VALIDATION_EPISODES, TEST_EPISODES = 400, 1000
MAX_SPLIT_EPISODES = 2**29  # an external environment's seeds have 31 bits, in which the splits must stay disjoint


def create_split_episodes(task: Task, split: str, indices: range | np.ndarray) -> EpisodeSet:
    return EpisodeSet.from_indices(task, FIRST_SEEDS[split], np.asarray(indices, np.int64))
