import pytest
import torch
from probes import ContinuousDoors, Doors, make_network, train_agent
from torch import nn

from lgrl.agents import ActorCritic, Drqn, Sac


@pytest.mark.parametrize("agent_class", [ActorCritic, Drqn, Sac])
def test_a_part_in_eval_mode_keeps_its_batch_norm_statistics(agent_class):
    task = ContinuousDoors() if agent_class is Sac else Doors()
    layers = {"convolutions": ((8, 2, 2), (8, 2, 2), (8, 1, 1)), "normalisation": "batch"}
    network = make_network(task, **layers)
    first, second, third = (module for module in network.modules() if isinstance(module, nn.BatchNorm2d))
    first.eval()
    agent = agent_class(task, network)
    train_agent(agent, 256, validation_episodes=4)
    assert first.num_batches_tracked == 0 and not first.running_mean.any() and second.num_batches_tracked > 0

    second.eval()  # between two fits
    frozen_mean, batch_count = second.running_mean.clone(), int(third.num_batches_tracked)
    data = train_agent(agent, 256, validation_episodes=4)
    assert torch.equal(second.running_mean, frozen_mean) and third.num_batches_tracked > batch_count
    assert first.num_batches_tracked == 0

    batch_count = int(third.num_batches_tracked)
    agent.play(data.validation_set)
    assert third.num_batches_tracked == batch_count and third.training
