"""Scores a homes run on its new words, and with those words shuffled across rooms: python tools/new_words.py RUN_DIR

Training never uses these words' vectors, so shuffling them at test time is equivalent to shuffling before training.
"""

import sys

import numpy as np

from lgrl.envs.navigation.homes.task import NEW_WORDS
from lgrl.training.loading import open_run

if __name__ == "__main__":
    run = open_run(sys.argv[1])
    episodes = run.data.test_set.with_variant(task := run.task.variants()[NEW_WORDS])
    # Episodes cycle through the goals, one per room type. Each cycle shifts the words by a different offset.
    goal_count, episode_indices = len(task.goals), np.arange(len(episodes))
    shifted_goals = (episode_indices + 1 + episode_indices // goal_count % (goal_count - 1)) % goal_count
    instructions = [
        task.goal_instructions[task.goals[goal]][index // goal_count % 2] for index, goal in enumerate(shifted_goals)
    ]
    for name, episode_set in {
        "Own word": episodes,
        "Another room's word": episodes.with_instructions(instructions),
    }.items():
        print(
            "{}: {success_rate:.1%}, with {right_room:.1%} of the time in the right room".format(
                name, **run.agent.play(episode_set).compute_scores()
            )
        )
