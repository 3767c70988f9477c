from functools import cache

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from probes import Doors, make_network

from lgrl.data import Steps
from lgrl.networks.frame_norm import FrameNorm
from lgrl.networks.instruction import alias_embedding
from lgrl.networks.keypoints import Keypoints
from lgrl.networks.memory import Lstm
from lgrl.networks.vision import standardise_frames


def make_observations(is_init):
    shape = is_init.shape
    fields = {"image": torch.randint(256, (*shape, 8, 12, 3), dtype=torch.uint8), "is_init": is_init}
    mission_ids = torch.randint(4, shape)
    fields |= {"mission_id": mission_ids, "mission": torch.randn(4, 300)[mission_ids] / 17}
    return Steps(fields | {"last_action": torch.randint(3, shape)}, shape)


@cache
def get_shared_network(fusion):
    """One network serves all of Hypothesis's examples."""
    return make_network(Doors(), fusion=fusion)


@pytest.mark.parametrize("fusion", ["gate", "concatenate", "film"])
@given(st.lists(st.lists(st.booleans(), min_size=5, max_size=5), min_size=1, max_size=4))
def test_sequence_outputs_equal_stepwise_outputs(fusion, is_init):
    network, observation = get_shared_network(fusion), make_observations(torch.tensor(is_init))
    memory = torch.randn(len(is_init), 64)
    batched = network(network.vision(observation.image), observation, memory)
    for step in range(5):
        output, memory = network.step(observation[:, step], memory)
        torch.testing.assert_close(output, batched[:, step], atol=1e-5, rtol=1e-4)


def test_memory_and_last_action_are_ignored_at_an_episodes_start():
    network, first = make_network(Doors()), make_observations(torch.ones(3, dtype=torch.bool))
    other = first.copy().set("last_action", (first.last_action + 1) % 3)
    torch.testing.assert_close(network.step(first, torch.randn(3, 64)), network.step(other, torch.randn(3, 64)))


def test_alias_gets_its_sources_embedding_and_preserves_the_others():
    network = make_network(Doors())
    embed, vectors = (
        network.goal_embedding,
        torch.from_numpy(network.goal_vectors.get_pooled_vectors(Doors().instructions)),
    )
    original_embeddings = embed(vectors).detach()
    alias_embedding(embed, vectors[[3, 5]], vectors[[0, 2]], vectors[:3])
    torch.testing.assert_close(embed(vectors)[[0, 1, 2, 3, 5]], original_embeddings[[0, 1, 2, 0, 2]], atol=1e-4, rtol=0)


@pytest.mark.parametrize("instruction", ["tokens", "slots"])
def test_instruction_embedding_is_independent_of_padding_and_batch(instruction):
    network, tokens = make_network(Doors(), instruction=instruction), torch.randn(2, 6, 300) / 17
    tokens[0, 3:] = 0
    mission_ids = torch.tensor([[1, 0], [0, 0]])
    batched = network.embed_missions({"mission_id": mission_ids, "mission_tokens": tokens[mission_ids]})
    unbatched = network.instruction({"mission_tokens": tokens[:1, :3]})
    torch.testing.assert_close(batched[1], unbatched.expand(2, -1))
    assert not torch.allclose(batched[0, 0], batched[0, 1])


def test_bfloat16_approximates_training_outputs_and_does_not_affect_acting(monkeypatch):
    monkeypatch.setattr("lgrl.networks.precision.has_bfloat16", lambda _: True)
    task = Doors()
    float32_network, bfloat16_network = make_network(task).eval(), make_network(task, bfloat16=True).eval()
    bfloat16_network.load_state_dict(float32_network.state_dict())
    observation, memory = (
        make_observations(torch.zeros(4, 3, dtype=torch.bool)),
        float32_network.create_initial_memory(4),
    )
    expected, actual = (
        network(network.vision(observation.image), observation, memory)
        for network in (float32_network, bfloat16_network)
    )
    assert actual.dtype == torch.float32 and 0 < (expected - actual).abs().max() < 0.03
    first = observation[:, 0]
    assert torch.equal(float32_network.step(first, memory)[0], bfloat16_network.step(first, memory)[0])


def test_lstm_sequence_gradients_equal_stepwise_gradients():
    memory, is_init = Lstm(3, 4), torch.tensor([[0, 1, 1, 0, 0], [1, 0, 0, 0, 1], [0, 0, 0, 0, 0]]).bool()
    inputs, state, grad_output = torch.randn(3, 5, 3, requires_grad=True), torch.randn(3, 8), torch.randn(3, 5, 4)
    batched, stepwise = memory(inputs, is_init, state), []
    for step in range(5):
        output, state = memory.step(inputs[:, step], is_init[:, step], state)
        stepwise.append(output)
    differentiated_inputs = inputs, *memory.parameters()
    torch.testing.assert_close(
        *(
            torch.autograd.grad(outputs, differentiated_inputs, grad_output)
            for outputs in (batched, torch.stack(stepwise, 1))
        )
    )


def test_frame_norm_is_per_frame_and_keeps_no_batch_statistics():
    vision, frames = (
        make_network(Doors(), normalisation="frame").vision,
        make_observations(torch.ones(2, 3).bool()).image,
    )
    unbatched = torch.stack([vision.eval()(frame[None])[0] for frame in frames[0]])
    as_goal_states = vision.train()(frames[0])
    assert not torch.allclose(as_goal_states, unbatched, atol=0.01)
    torch.testing.assert_close(vision(frames)[0], unbatched, atol=1e-4, rtol=0)
    torch.testing.assert_close(vision.eval()(frames[0]), unbatched, atol=1e-4, rtol=0)


def test_keypoints_locate_a_peak_and_pass_gradcheck():
    keypoints, maps = Keypoints(3, 5).double(), torch.zeros(1, 3, 5, 2, dtype=torch.float64)
    maps[0, 0, 3, 1] = 20
    assert keypoints(maps)[0].tolist() == pytest.approx([0, -2, 0, 1])
    assert torch.autograd.gradcheck(keypoints, torch.randn_like(maps, requires_grad=True))


def test_standardised_frame_has_zero_mean_and_unit_variance():
    frames = torch.randint(100, (2, 8, 12, 3), dtype=torch.uint8)
    centred = frames - frames.float().mean((1, 2), keepdim=True)
    expected = centred / (centred.square().mean((1, 2, 3), keepdim=True) + 1).sqrt()
    torch.testing.assert_close(standardise_frames(frames), expected)
    assert not standardise_frames(torch.full_like(frames, 7)).any()
    vision, colour_offset = (
        make_network(Doors(), standardise=True).vision,
        torch.tensor([100, 0, 30], dtype=torch.uint8),
    )
    torch.testing.assert_close(vision(frames + colour_offset), vision(frames), atol=1e-4, rtol=0)


def test_frame_norm_and_its_gradient_equal_instance_norm():
    norm, maps = FrameNorm(3).double(), torch.randn(2, 3, 4, 5, dtype=torch.float64, requires_grad=True)
    inputs, grad_output = (maps, *map(torch.nn.init.normal_, norm.parameters())), torch.randn_like(maps)
    actual, expected = norm(maps), torch.nn.functional.instance_norm(maps, weight=norm.weight, bias=norm.bias)
    torch.testing.assert_close(
        *((outputs, *torch.autograd.grad(outputs, inputs, grad_output)) for outputs in (actual, expected))
    )
