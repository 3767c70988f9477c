"""PPO's rollout step and update read nothing on the host, and give the same results with and without padding."""

from contextlib import nullcontext

import pytest
import torch
from emulated_graphs import HostReadError, forbid_host_reads
from probes import Doors, make_network, make_steps, train_agent

from lgrl.agents import ActorCritic
from lgrl.data.collection import RolloutCollector
from lgrl.envs.navigation import HomesTask, NavigationTask
from lgrl.methods import Gace, Gdan, Hindsight, Imitation
from lgrl.networks.shapes import find_unique, force_static_shapes, select_indices


@pytest.mark.parametrize(
    "read",
    [
        lambda values: values.numpy(),
        lambda values: values.tolist(),
        lambda values: values[0].item(),
        lambda values: bool(values.any()),
        lambda values: values.nonzero(),
        lambda values: values.unique(),
        lambda values: values.bincount(),
        lambda values: values[values > 0],
        lambda values: values.repeat_interleave(values),
        lambda values: values.add(values, alpha=values[0]),
        lambda values: select_indices(values > 0),  # without `force_static_shapes`
    ],
)
def test_the_detector_rejects_each_kind_of_host_read(read):
    values = torch.arange(3)
    with pytest.raises(HostReadError), forbid_host_reads():
        read(values)


def build_agent(name, **settings):
    """Between them, these have both forms of GACE, each instruction encoder, subgoals, odometry and both optimisers."""
    film = {"fusion": "film", "columns": 8}
    task, network_settings, optimizer = {
        "doors": lambda: (Doors(delay=1).replace(goal_reward=None), {}, "adam"),
        "mixed": lambda: (NavigationTask("mixed", (16, 16)), film | {"instruction": "slots"}, "muon"),
        "mixed_classes": lambda: (NavigationTask("mixed", (16, 16)), {"instruction": "tokens"}, "adam"),
        "homes": lambda: (HomesTask(image_size=(16, 16), max_steps=20), film | {"odometry": True}, "muon"),
    }[name]()
    methods = {
        "gace": Gace(batch_size=2, capacity=24),
        "gdan": Gdan(),
        "hindsight": Hindsight(horizon=8),
        "imitation": Imitation(guided=0.5, decay_steps=10_000),
    }
    settings |= {"optimizer": optimizer, "relabelled": 0.25, "final_learning_rate": 0, "decay_steps": 10_000}
    return ActorCritic(task, make_network(task, **network_settings), methods, **settings)


@pytest.mark.parametrize("name", ["doors", "mixed", "mixed_classes", "homes"])
def test_the_rollout_step_and_the_update_read_nothing_on_the_host(name, monkeypatch):
    traces = {}

    def check_calls(owner, method_name):
        method = getattr(owner, method_name)

        def checked_method(*arguments):
            with forbid_host_reads() as trace:
                result = method(*arguments)
            traces.setdefault(method_name, []).append(trace)
            return result

        monkeypatch.setattr(owner, method_name, checked_method)

    agent = build_agent(name, epochs=1, minibatches=2)
    agent.missions.add_texts(agent.task.instructions)  # otherwise the table doubles as they occur
    check_calls(RolloutCollector, "_run_policy")
    check_calls(agent, "training_step")
    with force_static_shapes():
        train_agent(agent, 4 * 16 * 16, rollout_steps=16, validation_episodes=1)
    metrics = agent.pop_metrics()
    assert metrics["hindsight/per_1000_steps"] > 0 and metrics["gace/loss"] > 0 and metrics["imitation/loss"] > 0
    assert len(traces["_run_policy"]) == 4 * 16 and len(traces["training_step"]) == 4
    assert len(traces["training_step"][-1]) > 1000
    if not agent.missions.reads_tokens:  # otherwise the table is widened whenever a longer instruction starts
        assert traces["training_step"][-2] == traces["training_step"][-1]


@pytest.mark.parametrize("name", ["doors", "mixed", "mixed_classes", "homes"])
def test_padding_does_not_change_the_update(name, monkeypatch):
    """The two paths sample from different ranges, so sampling is replaced by a deterministic rule."""
    monkeypatch.setattr(torch, "randint", lambda high, size, **_: 7 * torch.arange(*size) % high)
    monkeypatch.setattr(torch, "randperm", torch.arange)

    def train_with(context):
        torch.manual_seed(0)
        agent = build_agent(name, epochs=1, minibatches=1, learning_rate=1e-9)
        with context:
            train_agent(agent, 3 * 16 * 16, rollout_steps=16, validation_episodes=1)
        gradients = {key: weight.grad for key, weight in agent.named_parameters() if weight.grad is not None}
        return gradients, dict(agent.named_buffers()), agent.methods["gace"].storage.state_dict(), agent.pop_metrics()

    unpadded, padded = train_with(nullcontext()), train_with(force_static_shapes())
    assert unpadded[-1]["hindsight/per_1000_steps"] > 0 and "gace/loss" in unpadded[-1]
    torch.testing.assert_close(padded, unpadded, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("is_static", [False, True])
def test_selection_matches_nonzero_and_unique(is_static):
    values = torch.tensor([7, 3, 7, 9, 3, 3])
    with force_static_shapes() if is_static else nullcontext():
        (indices, valid), (first_indices, inverse) = select_indices(values < 9), find_unique(values)
        assert select_indices(values < 9, capacity=2)[0].tolist() == [0, 1]
    assert indices[valid].tolist() == [0, 1, 2, 4, 5] and len(indices) == (6 if is_static else 5)
    assert first_indices[:3].tolist() == [1, 0, 3] and torch.equal(inverse, values.unique(return_inverse=True)[1])


@pytest.mark.parametrize("is_static", [False, True])
def test_hindsight_drops_the_first_whole_episodes_beyond_its_capacity(is_static):
    """Each of six steps ends a relabelled episode, of 1, 2, 3, 4, 4 and 4 steps. The capacity is 4 + 6."""
    ones = torch.ones(1, 6, dtype=torch.int64)
    labels = {f"hindsight_{key}": ones for key in ("target", "goal", "mission_id")}
    labels |= {"hindsight_rewards": torch.ones(1, 6, 2), "mission_id": ones, "episode_length": ones.cumsum(1)}
    with force_static_shapes() if is_static else nullcontext():
        episodes = Hindsight(horizon=4).relabel(make_steps([[0] * 6], **labels))
    assert episodes.numel() == (10 if is_static else 8)
    assert episodes.image[episodes.valid].tolist() == [1, 2, 3, 4, 2, 3, 4, 5]
    assert episodes.image[episodes.success].tolist() == [4, 5]
