import pytest
import torch
from probes import ConstantRewardTask, Doors, make_network, make_observation, train_agent

from lgrl.agents import Drqn
from lgrl.agents.returns import compute_n_step_returns
from lgrl.data import Replay
from lgrl.methods import Gace, Gdan


def test_n_step_returns_match_expected_values():
    # The second step is truncated by the time limit, and the fourth ends its episode.
    reward, next_value = torch.tensor([[[1.0, 2, 3, 4, 5, 6, 7, 8]], [[10, 20, 30, 40, 50, 60, 70, 80]]])
    terminated, done = torch.tensor([[[0, 0, 0, 1, 0, 0, 0, 0]], [[0, 1, 0, 1, 0, 0, 0, 0]]]).bool()
    returns = compute_n_step_returns(reward, next_value, terminated, done, gamma=0.5, n_steps=3)
    assert returns.tolist() == [[1 + 1 + 5, 2 + 10, 3 + 2, 4, 5 + 3 + 1.75 + 8.75, 6 + 3.5 + 2 + 10, 7 + 4 + 20, 48]]


def test_the_online_network_selects_the_next_action_and_the_target_network_evaluates_it():
    task = ConstantRewardTask(truncates=True)
    agent = Drqn(task, make_network(task), gamma=0.5, n_steps=1)
    for head, (left, right) in ((agent.head, (1, 3)), (agent.target_head, (20, 8))):
        head.weight.data.zero_()
        head.bias.data = torch.tensor([left, right, (left + right) / 2])
    (sequences,) = Replay(task, agent, num_envs=8, rollout_steps=16, learning_starts=0).collect_batch().samples
    sequences.window.action[:] = 0
    assert agent.compute_loss(sequences.steps, sequences.window)[0].item() == pytest.approx(1 + 0.5 * 8 - 1 - 0.5)


def test_no_loss_crosses_an_episodes_end():
    task = ConstantRewardTask(truncates=True, brightness_step=True)
    agent = Drqn(task, make_network(task))
    sequences = (
        Replay(task, agent, num_envs=1, rollout_steps=16, steps_per_update=16, learning_starts=0)
        .collect_batch()
        .samples[0]
    )
    steps, window = sequences.steps, sequences.window
    is_later_episode = window.is_init.clone()
    is_later_episode[:, 0] = False
    is_later_episode = is_later_episode.cumsum(dim=1) > 0
    steps.valid[is_later_episode[:, :-1]] = False
    original_loss, *_ = agent.compute_loss(steps, window)
    window.image[is_later_episode], window.reward[is_later_episode] = 200, 99
    assert agent.compute_loss(steps, window)[0].item() == original_loss.item() > 0


@pytest.mark.parametrize("with_gdan", [False, True])
def test_drqn_learns_to_follow_instructions_from_memory(with_gdan):
    task = Doors(delay=1, goals=["shower", "bed", "toaster"])
    methods = {"gace": Gace(), "gdan": Gdan()} if with_gdan else {}
    agent = Drqn(task, make_network(task), methods, learning_rate=3e-3, epsilon_steps=2000, target_every=10)
    train_agent(agent, 8000)
    assert agent.results.success.mean() > 0.95
    assert ("gace/loss" in agent.pop_metrics()) == with_gdan


@pytest.mark.parametrize(("truncates", "expected"), [(True, 2), (False, 1.75)])
def test_values_bootstrap_through_a_time_limit_only(truncates, expected):
    task = ConstantRewardTask(truncates)
    agent = Drqn(task, make_network(task), gamma=0.5, target_every=5, final_learning_rate=0, decay_steps=6000)
    train_agent(agent, 6000)
    observation = make_observation(agent)
    values = agent.head(agent.forward_step(observation, agent.create_initial_memory(1))[0])
    assert values[0].tolist() == pytest.approx([expected] * 2, abs=0.1)


@pytest.mark.parametrize(("final_epsilon", "should_stop"), [(0.01, True), (0.5, False)])
def test_stop_success_ends_training_only_after_epsilon_has_decayed(final_epsilon, should_stop):
    task = Doors(goals=["shower"])
    schedule = {"epsilon_steps": 2000, "final_epsilon": final_epsilon, "stop_success": 0.95, "stop_window": 500}
    agent = Drqn(task, make_network(task), learning_rate=3e-3, **schedule)
    train_agent(agent, 4096)
    assert (2000 <= agent.env_steps < 3000) if should_stop else agent.env_steps == 4096
