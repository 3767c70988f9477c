import math
from functools import cache
from unittest.mock import patch

import pytest
import torch
from early_stopping import stop_when_solved
from probes import ConstantRewardTask, Doors, make_network, make_observation, train_agent

from lgrl.agents import ActorCritic
from lgrl.agents.actor_critic import compute_action_floor_loss, compute_advantages, compute_policy_losses
from lgrl.data import Rollouts

A2C = {"clip": None, "epochs": 1, "minibatches": 1}


def test_advantages_match_expected_values():
    # The second step is truncated by the time limit, and the third ends its episode.
    reward, value, next_value = torch.tensor([[[1.0, 2, 3, 4]], [[1, 1, 1, 1]], [[1, 6, 9, 2]]])
    terminated, done = torch.tensor([[[0, 0, 1, 0]], [[0, 1, 1, 0]]]).bool()
    result = compute_advantages(reward, value, next_value, terminated, done, gamma=0.5, gae_lambda=0.5)
    assert result.tolist() == [[0.5 + 0.25 * 4, 4, 2, 4]]


def test_policy_losses_match_expected_values():
    log_prob, advantage = torch.tensor([2, 2, 0.5, 0.5]).log(), torch.tensor([1.0, -1, 1, -2])
    clipped, unclipped = (compute_policy_losses(log_prob, torch.zeros(4), advantage, clip) for clip in (0.2, None))
    assert clipped.tolist() == pytest.approx([-1.2, 2, -0.5, 1.6])
    assert unclipped.mean() == pytest.approx(-math.log(2) / 4)


@pytest.mark.parametrize(("settings", "steps"), [({}, 20_000), (A2C, 50_000)])
def test_actor_critic_learns_to_follow_instructions_from_memory(settings, steps):
    task = Doors(delay=1, goals=["shower", "bed", "toaster"])
    agent = ActorCritic(task, make_network(task), learning_rate=3e-3, entropy_weight=0.1, **settings)
    stop_when_solved(agent)
    train_agent(agent, steps)
    assert agent.results.success.mean() > 0.95


@pytest.mark.parametrize(("truncates", "expected"), [(True, 2), (False, 1.75)])
def test_the_value_bootstraps_through_a_time_limit_only(truncates, expected):
    task = ConstantRewardTask(truncates)
    schedule = {"learning_rate": 3e-3, "final_learning_rate": 0, "decay_steps": 2048}
    agent = ActorCritic(task, make_network(task), gamma=0.5, reward_scale=1, **schedule)
    train_agent(agent, 2048, validation_episodes=1)
    observation = make_observation(agent)
    assert agent.explore(observation, agent.create_initial_memory(1))["value"].item() == pytest.approx(
        expected, abs=0.06
    )


def test_a_time_limit_bootstraps_from_the_episodes_last_frame_and_memory():
    task = ConstantRewardTask(truncates=True, brightness_step=80)
    agent = ActorCritic(task, make_network(task))
    steps = Rollouts(task, agent, num_envs=1, rollout_steps=5).collect_batch()
    values, memory = [], agent.create_initial_memory(1)
    for step in range(4):  # the three frames that it acted on, and the one after them
        observation = make_observation(agent, 80 * step, step == 0, steps.action[0, step - 1])
        output, memory = agent.forward_step(observation, memory)
        values.append(agent.compute_value(output, None).item())
    assert agent.compute_next_values(steps)[0, :3].tolist() == pytest.approx(values[1:], abs=1e-6)
    assert min(abs(values[3] - other) for other in values[:3]) > 1e-4


@cache
def train_with_noisy_left_reward(least_entropy, least_share):
    """Return the trained policy's log-probabilities. Two tests share the run without floors."""
    task = ConstantRewardTask(truncates=False)
    step_physics = (simulator := type(task.simulator(1))).step_physics

    def reward_left_action(self, env_indices, actions):
        step, reached = step_physics(self, env_indices, actions)
        return step | {"reward": 0.5 * (actions == 0) + torch.randn(len(env_indices)).numpy()}, reached

    agent = ActorCritic(
        task, make_network(task), learning_rate=3e-3, gamma=0, least_entropy=least_entropy, least_share=least_share
    )
    with patch.object(simulator, "step_physics", reward_left_action):
        train_agent(agent, 3000, validation_episodes=1)
    log_probs, _ = agent.apply_heads(agent.forward_step(make_observation(agent), agent.create_initial_memory(1))[0])
    assert agent.failure_rate.item() == pytest.approx(1)
    return log_probs


@pytest.mark.parametrize(
    ("least_entropy", "lower_bound", "upper_bound"), [(0.0, 0, 0.05), (0.6, 0.1, 0.6 * math.log(2))]
)
def test_the_entropy_does_not_collapse_while_every_episode_fails(least_entropy, lower_bound, upper_bound):
    log_probs = train_with_noisy_left_reward(least_entropy=least_entropy, least_share=0)
    assert lower_bound <= -(log_probs.exp() * log_probs).sum() < upper_bound


def test_the_action_floor_has_a_gradient_at_near_zero_probability():
    """Two equally likely actions have an entropy of 0.69, above the entropy floor of 0.66, which so has no effect."""
    logits = torch.tensor([[[0.0, 0.0, -20.0]] * 2], requires_grad=True)
    valid, probabilities = torch.ones(2, dtype=torch.bool), torch.tensor([[0.2, 0.2, 0.6], [0.4, 0.2, 0.4]])
    assert compute_action_floor_loss(probabilities.log(), valid, torch.tensor(0.59)) == 0
    loss = compute_action_floor_loss(logits.log_softmax(dim=-1), valid[None], torch.tensor(0.6))
    shortfall = math.log(0.2) + 20 + math.log(2)
    assert loss.item() == pytest.approx(shortfall**2 / 2)
    assert torch.autograd.grad(loss, logits)[0][..., 2].sum().item() == pytest.approx(-shortfall)


@pytest.mark.parametrize(
    ("least_share", "lower_bound", "upper_bound"), [(0.0, 0, 0.05), (0.6, 0.25, 0.4)]
)  # the floor is 0.3
def test_each_action_keeps_a_minimum_probability_while_every_episode_fails(least_share, lower_bound, upper_bound):
    assert (
        lower_bound <= train_with_noisy_left_reward(least_entropy=0, least_share=least_share).exp().min() < upper_bound
    )
