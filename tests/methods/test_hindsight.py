from contextlib import closing

import numpy as np
import pytest
import torch
from probes import ContinuousDoors, Doors, have_equal_weights, make_network, read_metrics, train_agent

from lgrl.agents import ActorCritic, Drqn, Sac
from lgrl.data import Rollouts
from lgrl.data.policy import convert_to_observation
from lgrl.envs.arm import ArmTask
from lgrl.envs.navigation import NavigationTask
from lgrl.methods import Gace, Hindsight, Method


class RelabelledStepRecorder(Method):
    """Records the relabelled steps of each update."""

    def __init__(self):
        super().__init__()
        self.batches = []

    def loss(self, steps, features):
        if "relabelled" in steps:
            self.batches.append(steps[steps.relabelled & steps.valid])


@pytest.mark.parametrize(
    "make_task",
    [lambda: NavigationTask("v1", (16, 16), "straight"), lambda: ArmTask(image_size=(16, 16))],
    ids=["v1", "arm"],
)
def test_hindsight_rewards_are_those_of_the_same_actions_under_that_goal(make_task):
    task, checked_count = make_task(), 0
    with closing(task.simulator(2)) as simulator:
        for seed in range(6):
            env_indices, (requested_goal, other_goal) = np.arange(2), task.goals[:2]
            simulator.reset(env_indices, np.full(2, seed), [requested_goal, other_goal])
            done = False
            while not done:
                step = simulator.step(env_indices, simulator.expert_action(env_indices)[[1, 1]])
                hindsight, done = (
                    simulator.hindsight(env_indices, step["reward"]),
                    step["terminated"][1] | step["truncated"][1],
                )
                assert hindsight["rewards"][0, :2] == pytest.approx(step["reward"], abs=1e-5)
            if step["success"][1]:
                assert (hindsight["mission"].tolist(), hindsight["target"].tolist()) == (
                    [task.targets[other_goal], ""],
                    [1, -1],
                )
                checked_count += 1
    assert checked_count >= 5


@pytest.mark.parametrize(("rollout_steps", "horizon"), [(1, 8), (3, 8), (16, 2)])
def test_wrong_target_episodes_are_relabelled_in_full_across_rollouts(rollout_steps, horizon):
    task, gace = Doors(delay=3, goals=["shower", "bed"]), Gace(offset=1)
    agent = ActorCritic(task, make_network(task), {"gace": gace, "hindsight": Hindsight(horizon)})
    data = Rollouts(task, agent, num_envs=6, rollout_steps=rollout_steps)
    rollouts = [data.collect_batch() for _ in range(48 // rollout_steps)]
    relabelled = torch.cat([hindsight for steps in rollouts if (hindsight := agent.relabel(steps)) is not None], dim=1)
    episodes, kept_steps = torch.cat(rollouts, dim=1).view(-1, 4), min(horizon, 4)
    relabelled = relabelled.view(-1, kept_steps)
    # The toaster is not among this run's goals, so no episode may be relabelled with it.
    opened_colours = episodes.image[torch.arange(72), 0, 0, 4 * episodes.action[:, -1]].argmax(dim=-1)
    wrong_target_episodes = episodes[~episodes.success[:, -1] & (opened_colours < 2)]
    assert len(relabelled) == len(wrong_target_episodes) == len(gace.storage) > 10
    assert sorted(relabelled.memory[:, -1].sum(dim=1).tolist()) == sorted(
        wrong_target_episodes.memory[:, -1].sum(dim=1).tolist()
    )
    assert (relabelled.reward == torch.tensor([0, 0, 0, 10])[-kept_steps:]).all() and torch.equal(
        relabelled.success, relabelled.done
    )
    assert relabelled.is_init[:, 0].all() and not relabelled.is_init[:, 1:].any()
    assert relabelled.goal.sum() == kept_steps * (1 - wrong_target_episodes.goal[:, 0]).sum()
    texts = agent.missions.get_texts(relabelled.mission_id.flatten().tolist())
    assert texts == [task.instructions[goal] for goal in relabelled.goal.flatten().tolist()]


@pytest.mark.parametrize("agent_class", [ActorCritic, Drqn, Sac])
def test_a_goal_that_is_never_sampled_is_learned_in_hindsight(agent_class):
    """That goal has only successful episodes, so a replay agent learns the value of its correct door only.

    PPO's critic is left untrained, as it would learn to predict those successes, which makes their advantage zero.
    """
    task = (ContinuousDoors if agent_class is Sac else Doors)(goals=["shower", "bed", "toaster"])
    settings = {
        ActorCritic: {"relabelled": 0.5, "entropy_weight": 0.5, "value_weight": 0, "normalise_advantages": False},
        Drqn: {"target_every": 5},
        Sac: {"temperature": 1.0, "reward_scale": 0.1},
    }
    simulator, env_indices = task.simulator(42), np.arange(42)
    first_step = simulator.reset(env_indices, env_indices, ["bed", "toaster"] * 21)
    first_step |= {"last_action": task.make_zero_actions(42), "is_init": np.ones(42, bool)}
    expert_actions, scores = torch.from_numpy(simulator.expert_action(env_indices)), []
    recorder = RelabelledStepRecorder()
    for methods in ({}, {"hindsight": Hindsight(), "recorder": recorder}):
        agent = agent_class(
            task, make_network(task, recurrent=False), methods, learning_rate=5e-3, **settings[agent_class]
        )
        train_agent(agent, 2048, goal_sampler=lambda env_indices, _: ["shower"] * len(env_indices))
        output, _ = agent.forward_step(
            convert_to_observation(first_step, agent.missions), agent.create_initial_memory(42)
        )
        scores.append(
            (
                agent.compute_value(output, expert_actions)
                if agent.replays
                else agent.select_greedy_actions(output) == expert_actions
            )
            .float()
            .mean()
        )
    assert scores[1] > scores[0] + 0.3, scores
    # Wrong labels would raise a replay agent's values too, so check what it learned from.
    steps = torch.cat(recorder.batches)
    doors = torch.bucketize(steps.action[:, 0], torch.tensor([-1 / 3, 1 / 3])) if task.continuous else steps.action
    opened_colours = steps.image[torch.arange(len(steps)), 0, 4 * doors].argmax(dim=-1)
    assert set(opened_colours.tolist()) == {1, 2} and (steps.reward == 10).all()
    assert torch.equal(steps.mission, agent.missions.get_pooled_vectors(task.instructions)[opened_colours])


def test_relabelled_sequences_do_not_change_the_update_count_on_which_ranks_synchronise():
    """With fewer environments than minibatches, added sequences could fill more minibatches."""
    methods = {"hindsight": Hindsight(), "recorder": (recorder := RelabelledStepRecorder())}
    agent = ActorCritic(Doors(), make_network(Doors()), methods, epochs=1, minibatches=4, relabelled=1)
    train_agent(agent, 128, num_envs=2)
    assert sum(map(len, recorder.batches)) >= 32 and agent.updates == 8 * 2


def test_a_task_without_wrong_target_endings_is_rejected(run_expecting_error, tmp_path):
    assert "needs hindsight" in run_expecting_error(
        "fit", "-c", "task/apartment", "-c", "method/hindsight", "--run_dir", tmp_path
    )


@pytest.mark.parametrize("agent", ["ppo", "drqn"])
def test_the_whole_recipe_resumes_exactly(agent, run_lgrl, tmp_path):
    command = ["fit", "-c", "task/mixed", "-c", f"agent/{agent}", "-c", "encoder/vectors"]
    command += ["-c", "method/gdan", "-c", "method/hindsight", "-c", "method/imitation", "--model.optimizer", "muon"]
    command += ["--model.decay_steps", 1280, *["--model.epsilon_steps", 1280] * (agent == "drqn")]
    command += ["--task.image_size", "[16, 24]", "--methods.gace.batch_size", 4]
    command += ["--methods.imitation.decay_steps", 1500, "--methods.imitation.guided", 0.3]
    command += ["--data.num_envs", 16, "--data.validate_every", 640]
    command += ["--data.validation_episodes", 4, "--data.test_episodes", 2]
    command += ["--data.learning_starts", 256, "--data.batch_size", 4] * (agent == "drqn")
    for directory, steps in (("uninterrupted", 1280), ("extended", 640), ("extended", 1280)):
        run_lgrl(*command, "--steps", steps, "--run_dir", tmp_path / directory)
    assert float(read_metrics(tmp_path / "uninterrupted")[0]["hindsight/per_1000_steps"]) > 0
    assert read_metrics(tmp_path / "uninterrupted") == read_metrics(tmp_path / "extended")
    assert have_equal_weights(tmp_path / "uninterrupted", tmp_path / "extended")
