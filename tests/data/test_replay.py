import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from probes import make_steps

from lgrl.data.sequence_buffer import SequenceBuffer


def make_filled_buffer(done, capacity, length, chunk_length=4):
    steps = make_steps(done)
    replay = SequenceBuffer(steps, capacity, length)
    for start in range(0, steps.reward.shape[1], chunk_length):
        replay.extend(steps[:, start : start + chunk_length])
    return replay, steps


@given(st.lists(st.lists(st.booleans(), min_size=40, max_size=40), min_size=1, max_size=3), st.integers(9, 100))
def test_sampled_sequences_match_the_source_also_after_wraparound(done, ring_size):
    replay, source = make_filled_buffer(done, ring_size * len(done), length=4)
    steps, window = (sequences := replay.sample(64)).steps, sequences.window
    step_indices = steps.image[steps.valid]
    for name in ("next_image", "terminated", "is_init"):
        assert torch.equal(getattr(steps, name)[steps.valid], getattr(source, name).flatten()[step_indices])
    assert (steps.image[~steps.valid] >= 1000).all()
    assert window.is_init[:, 1:][~steps.valid].all()
    assert (step_indices % 40 >= 40 - ring_size).all()


def test_short_episodes_and_final_steps_are_sampled_uniformly():
    done = [[1, 0, 1] + [0] * 16 + [1]] * 1
    replay, _ = make_filled_buffer([done[0] * 40], capacity=10_000, length=8)
    steps = replay.sample(20_000).steps
    frequencies = torch.bincount(steps.image[steps.valid] % 20) / steps.valid.sum()
    assert frequencies.tolist() == pytest.approx([1 / 20] * 20, rel=0.08)


def test_each_frame_is_stored_once():
    replay, _ = make_filled_buffer([[0, 0, 1, 0, 0, 0, 1, 0]], capacity=10, length=2)
    assert replay.columns["image"].tolist() == [0, 1, 2, 1002, 3, 4, 5, 6, 1006, 7]
    assert "next_image" not in replay.columns
