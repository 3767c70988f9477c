import numpy as np
import pytest
import torch
from probes import Doors, make_network

from lgrl.agents import Drqn
from lgrl.data import Replay
from lgrl.envs.episodes import EpisodeSet
from lgrl.errors import UserError
from lgrl.goals import OneHotEncoder, SentenceEncoder, SpacyEncoder, VectorsEncoder
from lgrl.goals.vectors import write_vectors
from lgrl.methods import Transfer
from lgrl.methods.prior import Prior
from lgrl.training.loading import load_prior


class ConstantPolicy:
    """A prior's policy that always takes `action`, and records the instructions that it receives."""

    def __init__(self, action):
        self.action, self.instructions, task = action, [], Doors(goals=["shower", "bed", "toaster"])
        self.missions = Drqn(task, make_network(task)).missions

    def create_initial_memory(self, num_envs):
        return torch.zeros(num_envs)

    def act(self, observation, memory):
        known_vectors = self.missions.get_pooled_vectors(self.missions.task.instructions)
        self.instructions.append((observation["mission"] @ known_vectors.T).argmax(dim=1))
        return torch.full_like(observation["mission_id"], self.action), memory


def make_prior(policy):
    task = Doors(goals=["shower", "bed", "toaster"])
    return Prior("the prior", task, policy, {}, task.goals)


@pytest.fixture(scope="module")
def prior(prior_run):
    return load_prior(str(prior_run), ["probes"])


def make_transfer_agent(
    prior, epsilon=1.0, delay=1, encoder=None, similarity_encoder=None, goals=("bathtub",), **settings
):
    task, transfer, encoder = (
        Doors(delay, goals),
        Transfer(**settings, similarity=similarity_encoder and "similarity encoder"),
        encoder or VectorsEncoder(),
    )
    agent = Drqn(task, make_network(task, encoder), {"transfer": transfer}, epsilon=epsilon, final_epsilon=epsilon)
    return agent, transfer.use_prior(prior, lambda source: similarity_encoder if source else encoder)


def collect_steps(agent, num_envs=200, steps=60):
    new_steps = (
        Replay(agent.task, agent, num_envs=num_envs, rollout_steps=steps, learning_starts=10**9)
        .collect_batch()
        .new_steps
    )
    agent.observe(new_steps)
    return new_steps


@pytest.mark.parametrize(("epsilon", "alpha"), [(0.6, 0.2), (0.3, 0.7)])
def test_the_three_sources_of_actions_have_the_published_shares(epsilon, alpha):
    agent, _ = make_transfer_agent(make_prior(ConstantPolicy(1)), epsilon, alpha=alpha)
    agent.head.bias.data[0] = 100  # so the greedy action is 0, the prior's 1, and only a random action is 2
    action_shares = torch.bincount(collect_steps(agent, num_envs=500).action.flatten()) / 30_000
    measured = [action_shares[0] - action_shares[2], action_shares[1] - action_shares[2], 3 * action_shares[2]]
    expected = [1 - epsilon, epsilon * alpha, epsilon * (1 - alpha)]
    assert measured == pytest.approx(expected, abs=0.015)
    logged = agent.pop_metrics()
    assert [logged[f"transfer/{name}_share"] for name in ("greedy", "prior", "random")] == pytest.approx(
        expected, abs=0.01
    )


def test_the_priors_memory_follows_the_episode_also_when_it_does_not_act(prior):
    """The doors are visible only on the first step, so the prior succeeds only if it observed that step."""
    agent, _ = make_transfer_agent(prior, alpha=0.5)
    steps = collect_steps(agent)
    # Half of the last steps are the prior's and succeed; the rest are random.
    assert steps.success[steps.done].float().mean() == pytest.approx(0.5 + 0.5 / 3, abs=0.025)
    memory, shower = (
        prior.policy.create_initial_memory(200),
        torch.from_numpy(prior.policy.missions.add_texts(["Go to the shower"] * 200)),
    )
    for step in range(60):
        observation = prior.policy.missions.encode_instructions(steps[:, step], shower)
        _, memory = prior.policy.act(observation, memory)
    torch.testing.assert_close(agent.methods["transfer"]._memory, memory)


def test_evaluation_runs_with_the_prior_off():
    policy = ConstantPolicy(1)
    agent, _ = make_transfer_agent(make_prior(policy), alpha=1)
    agent.head.bias.data[0] = 100
    assert set(np.ravel(agent.play(EpisodeSet.from_task(agent.task, 0, 20)).actions)) == {0}
    assert not policy.instructions


def test_each_goal_follows_the_nearest_or_the_named_prior_goal():
    _, report = make_transfer_agent(make_prior(ConstantPolicy(0)), goals=["bathtub", "stove"])
    assert "bathtub follows shower\nstove follows toaster" in report and "0.76" in report
    assert make_transfer_agent(make_prior(ConstantPolicy(0)), prior_goal=" Bed")[1] == "bathtub follows bed"
    with pytest.raises(UserError, match="mastered goal"):
        make_transfer_agent(make_prior(ConstantPolicy(0)), prior_goal="stove")


def test_one_hot_vectors_need_a_named_goal_or_a_similarity_encoder():
    with pytest.raises(UserError, match="one-hot vectors have no nearest goal"):
        make_transfer_agent(make_prior(ConstantPolicy(0)), encoder=OneHotEncoder())
    assert (
        "follows bed"
        in make_transfer_agent(make_prior(ConstantPolicy(0)), encoder=OneHotEncoder(), prior_goal="bed")[1]
    )
    assert (
        "MiniLM"
        in make_transfer_agent(
            make_prior(ConstantPolicy(0)), encoder=OneHotEncoder(), similarity_encoder=SentenceEncoder()
        )[1]
    )


def test_prior_goals_are_sampled_by_similarity_once_per_episode():
    policy = ConstantPolicy(0)
    collect_steps(make_transfer_agent(make_prior(policy), priors=2, temperature=0.25)[0])
    prior_goals = torch.stack(policy.instructions[-60:], dim=1)
    assert torch.equal(prior_goals[:, ::2], prior_goals[:, 1::2])
    shower = 1 / (1 + np.exp((0.50 - 0.76) / 0.25))
    assert (torch.bincount(prior_goals.flatten(), minlength=3) / 12_000).tolist() == pytest.approx(
        [shower, 1 - shower, 0], abs=0.025
    )


def test_a_stretch_lasts_its_steps_and_ends_with_the_episode():
    agent, _ = make_transfer_agent(make_prior(ConstantPolicy(1)), epsilon=0.05, delay=9, alpha=1, stretch=4)
    agent.head.bias.data[0] = 100
    episodes = ["".join(map(str, row)) for row in collect_steps(agent).action.reshape(-1, 10).tolist()]
    stretch_lengths = [len(run) for episode in episodes for run in episode.rstrip("1").split("0") if run]
    assert len(stretch_lengths) > 100 and all(length % 4 == 0 for length in stretch_lengths)
    assert np.mean([episode[0] == "1" for episode in episodes]) == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize(("prior_goal", "share"), [("shower", 0.5), ("bed", 0.025)])
def test_an_adaptive_agent_stops_following_an_unrewarded_prior_goal(prior, prior_goal, share):
    agent, _ = make_transfer_agent(prior, alpha=0.5, prior_goal=prior_goal, adaptive=True)
    data = Replay(agent.task, agent, num_envs=200, rollout_steps=10, learning_starts=10**9)
    for _ in range(15):
        agent.pop_metrics()
        agent.observe(data.collect_batch().new_steps)
    assert agent.pop_metrics()["transfer/prior_share"] == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize("encoder", [VectorsEncoder, SpacyEncoder])
def test_a_warm_start_behaves_as_the_nearest_goal(prior, encoder):
    agent, _ = make_transfer_agent(prior, encoder=encoder(), goals=["bathtub", "stove", "bed"], warm_start=True)
    assert agent.play(EpisodeSet.from_task(agent.task, 0, 90)).success.all()


def test_a_prior_never_receives_vectors_of_another_space_even_of_equal_width(prior, tmp_path):
    words = list(Doors().targets)
    write_vectors(tmp_path / "other.txt", words, VectorsEncoder().encode(words)[:, ::-1])
    other = VectorsEncoder(str(tmp_path / "other.txt"))
    with pytest.raises(UserError, match=r"other\.txt gives other vectors"):
        make_transfer_agent(prior, encoder=other, warm_start=True)
    steps = collect_steps(make_transfer_agent(prior, encoder=other, alpha=1)[0])  # it reads its own stored vectors
    assert steps.success[steps.done].float().mean() > 0.99


def test_a_stored_config_as_the_similarity_encoder_needs_trust(
    prior_run, doors_drqn_options, run_expecting_error, tmp_path
):
    (config_path := tmp_path / "config.yaml").write_text("format: 2\nencoder: {class_path: untrusted_package.Encoder}")
    command = ["fit", *doors_drqn_options, "-c", "method/transfer", "--prior", prior_run, "--trust", "probes"]
    command += ["--goals", "stove", "--task.delay", 1, "--run_dir", tmp_path / "run"]
    command += ["--methods.transfer.similarity", config_path]
    assert "add --trust untrusted_package" in run_expecting_error(*command)
    assert "add --trust" not in run_expecting_error(*command, "--trust", "untrusted_package")
