"""The rooms that `lgrl play` sets up for a sentence in free wording."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from lgrl.analysis.play import play_sentence
from lgrl.config import read_encoder_block
from lgrl.errors import UserError
from lgrl.training.loading import open_run

STORED_RUNS = Path(__file__).parents[1] / "stored" / "format_2"
EPISODE_COUNT = 6


@cache
def load_run(name):
    return open_run(STORED_RUNS / name, encoder=read_encoder_block("encoder/spacy"))


@pytest.mark.parametrize(
    ("run_name", "sentence", "expected_goal", "expected_objects"),
    [
        ("level", "could you walk over to the big blue cone?", "large blue cone", ["large blue cone"]),
        ("level", "do not touch the tiny crimson sphere", "small red ball", ["small red ball"]),
        ("level", "I want the green one", "green thing", ["green"]),
        ("level", "stop at the red pillar near the wall", "red pillar", ["red pillar"]),
        ("level", "I like the red box beside the blue ball", "red box next to blue ball", ["red box", "blue ball"]),
        ("level", "now go to the ball after the pillar, thanks", "pillar, then ball", ["pillar", "ball"]),
        ("homes", "could you walk over to the piano?", "piano", ["piano"]),
        ("homes", "where is my teddy bear", "teddy bear", ["teddy bear"]),
        ("homes", "I need the blender now", "blender", ["blender"]),
        ("homes", "head for the stove in the kitchen", "stove", ["stove"]),
        ("homes", "wash this in the bathroom sink", "sink in the bathroom", ["sink"]),
    ],
)
def test_each_room_contains_the_objects_that_the_sentence_names(run_name, sentence, expected_goal, expected_objects):
    run = load_run(run_name)
    lines, results, captions = play_sentence(run, sentence, None, EPISODE_COUNT)
    assert set(results.goal) == {expected_goal} and f"set up for the goal: {expected_goal}." in " ".join(lines)
    assert all(caption.success is None for caption in captions)
    simulator, env_indices = run.task.simulator(EPISODE_COUNT), np.arange(EPISODE_COUNT)
    simulator.reset(env_indices, results.episodes.seeds, results.episodes.goals)
    for env_index in env_indices:
        assert all(
            any(expected in name for name in simulator.get_slot_names(env_index)) for expected in expected_objects
        )


@pytest.mark.parametrize(
    ("run_name", "sentence", "goals"),
    [
        ("level", "either the red box or the blue cone", ["red box", "blue cone"]),
        ("homes", "leave the bed and look for the piano", ["bed", "piano"]),
        ("homes", "is the stove in the bedroom?", ["stove", "bedroom"]),
    ],
)
def test_ambiguous_sentence_requires_a_goal(run_name, sentence, goals):
    with pytest.raises(UserError, match="ambiguous: it names '{}' and '{}'.*--goal".format(*goals)):
        play_sentence(load_run(run_name), sentence, None, 1)
    assert list(play_sentence(load_run(run_name), sentence, goals[1], 1)[1].goal) == [goals[1]]


@pytest.mark.parametrize("run_name", ["level", "homes"])
def test_sentence_that_names_no_goal_is_reported_as_a_guess(run_name):
    lines, results, _ = play_sentence(load_run(run_name), "I am hungry", None, 1)
    assert f"set up for the goal: {results.goal[0]}. That is a guess" in " ".join(lines)
