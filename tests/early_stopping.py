"""Ends a test's training as soon as the agent has learned its task."""

from lgrl.envs.episodes import EpisodeSet
from lgrl.envs.task import FIRST_TEST_SEED

CHECK_INTERVAL_STEPS = 512


def stop_when_solved(agent, condition=lambda: True):
    """Stop training once `condition()` holds and `agent` solves 120 episodes, none of them validation episodes."""
    episodes = EpisodeSet.from_task(agent.task, FIRST_TEST_SEED, 120)

    def on_train_batch_end(*_):
        if agent.env_steps % CHECK_INTERVAL_STEPS == 0 and condition() and agent.play(episodes).success.all():
            agent.finish_training()

    agent.on_train_batch_end = on_train_batch_end
