import math

import pytest
import torch
from early_stopping import stop_when_solved
from probes import ContinuousDoors, Doors, make_network, make_steps, train_agent

from lgrl.agents import ActorCritic, Drqn, Sac
from lgrl.data import Rollouts
from lgrl.methods import Imitation


def test_the_loss_matches_the_expected_value_decays_to_zero_and_skips_relabelled_steps():
    imitation = Imitation(weight=2, decay_steps=100)
    agent = ActorCritic(Doors(), make_network(Doors()), {"imitation": imitation})
    agent.head.load_state_dict({"weight": torch.zeros(4, 64), "bias": torch.tensor([1.0, 1, 2, 1]).log()})
    steps = make_steps([[0, 0]], expert_action=torch.tensor([[2, 0]]), relabelled=torch.tensor([[False, True]]))
    agent.env_steps = 75
    assert imitation.policy_loss(steps, torch.zeros(1, 2, 64)).item() == pytest.approx(0.5 * math.log(2) / 2)
    agent.env_steps = 100
    assert imitation.policy_loss(steps, torch.zeros(1, 2, 64)) is None


@pytest.mark.parametrize(
    ("agent_class", "no_reward"),
    [
        (ActorCritic, {"reward_scale": 1e-9, "normalise_advantages": False}),
        (Drqn, {"reward_limit": 1e-9}),
        (Sac, {"reward_scale": 1e-9}),
    ],
)
def test_every_agent_learns_from_the_labels_of_its_own_states_alone(agent_class, no_reward):
    task = (ContinuousDoors if agent_class is Sac else Doors)(goals=["shower", "bed", "toaster"])
    agent = agent_class(
        task, make_network(task, recurrent=False), {"imitation": Imitation(guided=0)}, learning_rate=5e-3, **no_reward
    )
    stop_when_solved(agent)
    train_agent(agent, 2048)
    assert agent.results.success.mean() > 0.95


def test_guided_episodes_are_excluded_from_the_agents_metrics_and_loss():
    def train_and_get_weights(overwrite_guided_rewards):
        torch.manual_seed(0)
        agent = ActorCritic(Doors(), make_network(Doors()), {"imitation": Imitation(weight=0, guided=0.5)})
        agent.observe = lambda steps: (
            steps.reward.masked_fill_(steps.guided & overwrite_guided_rewards, -5),
            ActorCritic.observe(agent, steps),
        )
        train_agent(agent, 128)
        assert agent.pop_metrics()["train/success_rate"] < 0.5
        return agent.state_dict()

    torch.testing.assert_close(train_and_get_weights(False), train_and_get_weights(True), atol=0, rtol=0)
    agent = ActorCritic(Doors(), make_network(Doors()), {"imitation": Imitation(guided=0.5, decay_steps=100)})
    agent.env_steps = 50
    steps = Rollouts(Doors(), agent, num_envs=8).collect_batch()
    assert steps.success.all(dim=1).tolist() == steps.guided[:, 0].tolist() == [True] * 2 + [False] * 6
