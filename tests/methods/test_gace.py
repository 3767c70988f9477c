import copy
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from probes import Doors, make_network, make_observation, make_steps, train_agent

from lgrl.agents import ActorCritic
from lgrl.errors import UserError
from lgrl.methods import Gace, Gdan
from lgrl.methods.gdan import GoalAttention
from lgrl.methods.goal_classes import Discriminator, gace_loss
from lgrl.methods.goal_storage import GoalStateFinder, GoalStorage


@given(st.lists(st.booleans(), min_size=24, max_size=24), st.integers(0, 5), st.sampled_from([1, 2, 3, 8]))
def test_goal_states_come_from_their_own_episode_across_rollouts(done, offset, rollout_steps):
    steps, finder = make_steps([done]), GoalStateFinder(offset)
    columns = (steps.image, steps.next_image, steps.is_init, steps.success)
    goal_states = torch.cat(
        [finder(*chunks) for chunks in zip(*(column.split(rollout_steps, dim=1) for column in columns), strict=True)]
    )
    expected, episode = [], []
    for step_index, is_done in enumerate(done):
        episode.append(step_index)
        if is_done:
            frames, episode = [*episode, step_index + 1000], []
            expected.append(frames[max(len(frames) - 1 - offset, 0)])
    assert goal_states.tolist() == expected


@given(st.lists(st.integers(1, 12), min_size=1, max_size=6))
def test_storage_keeps_the_newest_frames_with_their_labels(counts):
    storage, all_labels = GoalStorage(7, (1, 1)), torch.arange(sum(counts))
    for labels in all_labels.split(counts):
        storage.add(labels.byte().view(-1, 1, 1, 1).expand(-1, 1, 1, 3), labels)
    frames, labels = storage.sample(300)
    assert frames[:, 0, 0, 0].tolist() == labels.tolist()
    assert set(labels.tolist()) == set(all_labels[-7:].tolist())


def test_the_gace_loss_matches_the_expected_value():
    logits = torch.tensor([[1.0, 3], [1, 1]]).log()
    loss = gace_loss(torch.nn.Identity(), torch.nn.Identity(), logits, torch.tensor([1, 0]))
    assert loss.item() == pytest.approx(-(math.log(0.75) + math.log(0.5)) / 2)


def test_attention_matches_the_expected_value():
    attention = GoalAttention(Discriminator(2, 4), state=4)
    for layer in (attention.query[0], attention.from_query, attention.from_key):
        layer.load_state_dict({"weight": torch.eye(2), "bias": torch.zeros(2)})
    output = attention(torch.tensor([0.5, -1, 2, 3]), features=torch.tensor([0.25, 1]))
    assert output.tolist() == pytest.approx([2 * math.tanh(0.75), 3 * math.tanh(1)])


def test_only_successes_are_stored_and_the_gradient_reaches_vision_but_not_the_goal():
    task, gace = Doors(goals=["bed", "stove"]), Gace(batch_size=3, offset=1)
    agent = ActorCritic(task, make_network(task), {"gace": gace})
    steps = make_steps(
        [[1, 1, 1]],
        image=torch.randint(256, (1, 3, 8, 12, 3), dtype=torch.uint8),
        goal=torch.tensor([[1, 1, 5]]),
        success=torch.tensor([[False, True, True]]),
    )
    gace.observe(steps)
    assert len(gace.storage) == 2 and set(gace.storage.sample(50)[1].tolist()) == {1, 5}
    assert gace.extra_frames() is None
    gace.observe(steps)
    gace.extra_frames_loss(agent.network.vision(gace.extra_frames())).backward()
    names_with_gradient = {
        name for name, value in agent.network.named_parameters() if value.grad is not None and value.grad.any()
    }
    assert names_with_gradient == {f"vision.{name}" for name, _ in agent.network.vision.named_parameters()}


@pytest.mark.parametrize("fusion", ["gate", "film"])
def test_goal_states_give_the_same_gradients_in_a_shared_and_a_separate_forward_pass(fusion):
    def train_and_get_gradients(is_batch_invariant):
        torch.manual_seed(0)
        task, gace = Doors(), Gace(batch_size=3, offset=1, weight=1)
        agent = ActorCritic(task, make_network(task, fusion=fusion), {"gace": gace}, learning_rate=1e-9)
        agent.network.vision.is_batch_invariant, forward_passes = is_batch_invariant, []
        agent.network.vision.register_forward_hook(lambda layer, *_: forward_passes.append(layer.training))
        train_agent(agent, 256)
        assert "gace/loss" in agent.pop_metrics()
        return sum(forward_passes) / agent.updates, {
            name: parameter.grad for name, parameter in agent.named_parameters()
        }

    (forward_passes, shared_gradients), (separate_passes, separate_gradients) = (
        train_and_get_gradients(True),
        train_and_get_gradients(False),
    )
    assert forward_passes == 1 < separate_passes
    torch.testing.assert_close(shared_gradients, separate_gradients, rtol=1e-3, atol=1e-6)
    assert not make_network(Doors(), normalisation="frame").vision.is_batch_invariant


def test_a_frozen_discriminator_keeps_its_weights_and_is_still_scored():
    task, gace = Doors(), Gace(batch_size=8, offset=1, freeze_at=512)
    agent = ActorCritic(task, make_network(task), {"gace": gace, "gdan": Gdan()})
    untrained = copy.deepcopy(gace.discriminator.state_dict())
    train_agent(agent, 512)
    frozen, vision = copy.deepcopy((gace.discriminator.state_dict(), agent.network.vision.state_dict()))
    assert "gace/loss" in agent.pop_metrics() and not torch.equal(frozen["query.0.weight"], untrained["query.0.weight"])
    train_agent(agent.train(), 512)
    torch.testing.assert_close(gace.discriminator.state_dict(), frozen, atol=0, rtol=0)
    assert not torch.equal(agent.network.vision.state_dict()["projection.0.weight"], vision["projection.0.weight"])
    assert {"gace/loss", "gace/accuracy"} & set(agent.pop_metrics()) == {"gace/accuracy"}


def test_the_discriminators_query_reaches_the_heads_in_acting_and_learning():
    """This checks the connection only, as a trained agent's reliance on the query varies with the seed."""
    task, gace = Doors(), Gace(weight=0)
    agent = ActorCritic(task, make_network(task), {"gace": gace, "gdan": Gdan()})
    query, observation = gace.discriminator.query[0], make_observation(agent, 200)
    initial_weight = query.weight.detach().clone()
    train_agent(agent, 256)
    assert not torch.equal(initial_weight, query.weight)  # by the agent's own loss, as GACE's has no weight
    original_output = agent.head(agent.forward_step(observation, agent.create_initial_memory(1))[0])
    gace.discriminator.query.register_forward_hook(lambda _, __, output: output.roll(1, dims=-1))
    assert not torch.allclose(
        original_output, agent.head(agent.forward_step(observation, agent.create_initial_memory(1))[0])
    )


def test_gdan_needs_gace():
    with pytest.raises(UserError, match="needs GACE"):
        ActorCritic(Doors(), make_network(Doors()), {"gdan": Gdan()})
