import pytest
import torch
from early_stopping import stop_when_solved
from probes import ConstantRewardTask, ContinuousDoors, make_network, make_observation, train_agent
from torch.distributions import Normal, TanhTransform, TransformedDistribution

from lgrl.agents import Sac
from lgrl.agents.sac import sample_squashed_gaussian
from lgrl.data import Replay


def test_the_log_density_is_that_of_a_squashed_gaussian():
    mean, log_std, noise = torch.randn(3, 5, 2, dtype=torch.float64) / 2
    action, log_prob = sample_squashed_gaussian(mean, log_std, noise)
    reference = TransformedDistribution(Normal(mean, log_std.exp()), TanhTransform())
    torch.testing.assert_close(log_prob, reference.log_prob(action).sum(dim=-1))


def sample_sequences(agent):
    (sequences,) = Replay(agent.task, agent, num_envs=8, rollout_steps=16, learning_starts=0).collect_batch().samples
    return sequences.steps, sequences.window


def test_each_loss_has_gradients_only_for_its_own_parameters():
    agent = Sac(ContinuousDoors(), make_network(ContinuousDoors(), recurrent=False))
    sequences = sample_sequences(agent)
    for name, expected_modules in {
        "critic": {"network", "critics"},
        "actor": {"head"},
        "temperature": {"log_temperature"},
    }.items():
        agent.zero_grad()
        agent.compute_losses(*sequences)[0][name].backward()
        assert {
            key.split(".")[0] for key, value in agent.named_parameters() if value.grad is not None
        } == expected_modules


def test_the_losses_use_the_minimum_of_the_twin_critics():
    task = ConstantRewardTask(truncates=True, continuous=True)
    agent = Sac(task, make_network(task), gamma=0.5, reward_scale=1, temperature=1e-9)
    for critics, values in ((agent.critics, (1, 5)), (agent.target_critics, (8, 4))):
        for twin, value in zip(critics.twins, values, strict=True):
            twin[-1].weight.data.zero_()
            twin[-1].bias.data.fill_(value)
    losses, *_ = agent.compute_losses(*sample_sequences(agent))
    assert (losses["critic"].item(), losses["actor"].item()) == pytest.approx(((3 - 1) ** 2 + (3 - 5) ** 2, -1))


@pytest.mark.parametrize("n_steps", [1, 2])
def test_the_target_includes_the_entropy_of_each_of_its_n_steps(n_steps):
    task = ConstantRewardTask(truncates=True, continuous=True)
    agent = Sac(task, make_network(task), gamma=0.5, reward_scale=1, temperature=2, n_steps=n_steps)
    for twin in (*agent.critics.twins, *agent.target_critics.twins):
        twin[-1].weight.data.zero_()
        twin[-1].bias.data.zero_()
    agent.sample_actions = lambda output: (output[..., :2], torch.full(output.shape[:-1], -3.0))
    steps, window = sample_sequences(agent)
    steps.valid[:] &= steps.is_init & (torch.arange(8) < 4)
    one_step = 1 + 0.5 * 2 * 3
    target = one_step if n_steps == 1 else one_step + 0.5 * one_step
    assert agent.compute_losses(steps, window)[0]["critic"].item() == pytest.approx(2 * target**2)


def test_sac_learns_to_follow_instructions_and_tunes_its_temperature():
    task = ContinuousDoors(goals=["shower", "bed", "toaster"])
    agent = Sac(
        task, make_network(task, recurrent=False), learning_rate=2e-3, hidden=64, temperature=0.5, target_entropy=-1
    )
    stop_when_solved(agent, lambda: agent.log_temperature.exp() < 0.4)
    train_agent(agent, 8000, steps_per_update=8)
    assert agent.results.success.mean() > 0.9
    assert agent.log_temperature.exp() < 0.4


@pytest.mark.parametrize(("truncates", "expected"), [(True, 2), (False, 1.75)])
def test_values_bootstrap_through_a_time_limit_only(truncates, expected):
    task = ConstantRewardTask(truncates, continuous=True)
    settings = {"gamma": 0.5, "reward_scale": 1, "temperature": 1e-6, "tau": 0.4, "hidden": 32}
    agent = Sac(task, make_network(task), learning_rate=3e-3, final_learning_rate=0, decay_steps=4096, **settings)
    train_agent(agent, 4096, validation_episodes=1)
    output, _ = agent.forward_step(make_observation(agent), agent.create_initial_memory(1))
    assert agent.critics(output, agent.select_greedy_actions(output))[:, 0].tolist() == pytest.approx(
        [expected] * 2, abs=0.1
    )
