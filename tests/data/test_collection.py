import pytest
import torch
from probes import ConstantRewardTask, ContinuousDoors, Doors, make_network, train_agent
from tensordict import TensorDict
from torchrl.envs.utils import check_env_specs

from lgrl.agents import ActorCritic, Drqn, Sac
from lgrl.data import Rollouts
from lgrl.data.env import TrainingEnv
from lgrl.data.policy import GreedyActor
from lgrl.envs.episodes import EpisodeSet
from lgrl.envs.navigation import NavigationTask
from lgrl.envs.task import FIRST_TEST_SEED
from lgrl.errors import UserError
from lgrl.methods import Imitation, Method
from lgrl.training.base_curriculum import WeightedGoalSampler


def test_training_env_passes_torchrls_spec_check():
    task = Doors(delay=5)
    env = TrainingEnv(task, 3, 0, ActorCritic(task, make_network(task)).missions)
    check_env_specs(env)
    assert env.rollout(4)["next", "image"].shape == (3, 4, 8, 12, 3)


def test_rollouts_are_contiguous_and_keep_final_frames():
    task = ConstantRewardTask(truncates=True, brightness_step=True)
    data = Rollouts(task, ActorCritic(task, make_network(task)), num_envs=2, rollout_steps=4)
    first, second = data.collect_batch(), data.collect_batch()
    assert first.image[0, :, 0, 0, 0].tolist() == [0, 1, 2, 0]
    assert first.next_image[0, :, 0, 0, 0].tolist() == [1, 2, 3, 1]
    assert second.image[0, :, 0, 0, 0].tolist() == [1, 2, 0, 1]
    assert (first.is_init[0].tolist(), first.truncated[0].tolist()) == ([1, 0, 0, 1], [0, 0, 1, 0])
    assert torch.equal(second.last_action[:, 0], first.action[:, -1])
    assert torch.equal(second.memory[:, 0], first.next_memory[:, -1]) and isinstance(first, TensorDict)
    assert torch.equal(first.memory[:, 1:], first.next_memory[:, :-1]) and first.next_memory.all()
    assert first.episode_return[0].tolist() == first.episode_length[0].tolist() == [1, 2, 3, 1]


def test_goals_are_sampled_by_their_weights():
    task = Doors()
    data = Rollouts(task, ActorCritic(task, make_network(task)), num_envs=2, rollout_steps=400)
    assert torch.bincount(data.collect_batch().goal.flatten()).tolist() == pytest.approx([800 / 6] * 6, rel=0.25)
    data.sample_goals_with(sampler := WeightedGoalSampler(task.goals, 2))
    sampler.weights[:] = [[0, 0, 0, 0, 0, 1], [3, 0, 1, 0, 0, 0]]
    goal_ids = data.collect_batch().goal[:, 1:]
    assert set(goal_ids[0].tolist()) == {5} and set(goal_ids[1].tolist()) == {0, 2}
    assert 0.68 < (goal_ids[1] == 0).float().mean() < 0.82


class InputDependentPolicy:
    """Its actions depend on its frames, memory and last action, so swapping environments changes its episodes."""

    missions = None

    def create_initial_memory(self, num_envs):
        return torch.zeros(num_envs, dtype=torch.int64)

    def act(self, observation, memory):
        memory = (memory + observation["last_action"]) * ~observation["is_init"] + observation["image"].sum((1, 2, 3))
        return (memory % 5).clamp(max=2), memory


def test_evaluation_results_do_not_depend_on_num_envs():
    episodes = EpisodeSet.from_task(NavigationTask(), FIRST_TEST_SEED, 40)
    first, *other_results = (
        episodes.play(GreedyActor(InputDependentPolicy()), num_envs=num_envs) for num_envs in (1, 7, 256)
    )
    assert len(set(map(len, first.actions))) > 3 and first.goal.tolist() == list(episodes.task.goals) * 10
    for results in other_results:
        assert (results.actions, results.final["achieved"].tolist()) == (
            first.actions,
            first.final["achieved"].tolist(),
        )


class LabelledDoors(Doors):
    """Has keys that lgrl does not define: an observation, and a label of each step."""

    def simulator(self, num_envs):
        simulator = super().simulator(num_envs)
        step = simulator.step
        simulator.step = lambda env_indices, actions: (
            step(env_indices, actions) | {"first_colour": simulator.door_colours[env_indices, 0]}
        )
        return simulator


class LabelledContinuousDoors(LabelledDoors, ContinuousDoors):
    pass


@pytest.mark.parametrize("agent_class", [ActorCritic, Drqn, Sac])
def test_custom_keys_reach_the_network_methods_and_results_of_every_agent(agent_class):
    check_results = []

    class KeyChecker(Method):
        def loss(self, steps, features):
            valid_steps = steps[steps.valid]
            check_results.append(
                torch.equal(valid_steps.scent[:, :3].argmax(dim=1), valid_steps.first_colour)
                and not valid_steps.next_scent.any()
            )

    task = (LabelledContinuousDoors if agent_class is Sac else LabelledDoors)(
        goals=["shower", "bed", "toaster"], observation_key="scent"
    )
    settings = {ActorCritic: {"entropy_weight": 0.1}, Drqn: {"epsilon_steps": 2000}, Sac: {"hidden": 32}}[agent_class]
    agent = agent_class(
        task, make_network(task, recurrent=False), {"checker": KeyChecker()}, learning_rate=3e-3, **settings
    )
    train_agent(
        agent, 8000, **{"sequence_length": 1, "batch_size": 64, "steps_per_update": 16} if agent_class is Sac else {}
    )
    assert len(check_results) > 100 and all(check_results) and agent.results.success.mean() > 0.9
    assert set(agent.results.final["first_colour"]) == {0, 1, 2}


def test_policy_learns_from_the_depth_key_alone():
    task = Doors(goals=["shower", "bed", "toaster"], observation_key="depth")
    agent = ActorCritic(task, make_network(task), {"imitation": Imitation(weight=5)}, learning_rate=5e-3)
    train_agent(agent, 3072)
    assert agent.results.success.mean() > 0.95


def test_privileged_keys_are_collected_only_if_a_method_declares_them():
    class PrivilegedMethod(Method):
        privileged = ("expert_action", "achieved")

    task = Doors()
    plain_steps, privileged_steps = (
        Rollouts(task, ActorCritic(task, make_network(task), methods)).collect_batch()
        for methods in ({}, {"privileged": PrivilegedMethod()})
    )
    assert not {"expert_action", "achieved", "pose"} & set(plain_steps.keys())
    assert (
        torch.equal(privileged_steps.success, privileged_steps.action == privileged_steps.expert_action)
        and 0.2 < privileged_steps.success.float().mean() < 0.5
    )
    opened_colour = (
        privileged_steps.image[:, :, 0, ::4].argmax(dim=-1).gather(-1, privileged_steps.action[..., None])[..., 0]
    )  # the door's colour
    assert torch.equal(
        privileged_steps.achieved, torch.where(privileged_steps.success, privileged_steps.goal, opened_colour)
    )
    with pytest.raises(UserError, match="needs expert_action"):
        ActorCritic(task := ConstantRewardTask(True), make_network(task), {"privileged": PrivilegedMethod()})


@pytest.mark.parametrize("agent_class", [ActorCritic, Drqn])
def test_method_that_declares_pose_gets_it_before_and_after_each_step(agent_class):
    batches = []

    class PoseRecorder(Method):
        privileged = ("pose",)

        def loss(self, steps, features):
            batches.append(steps[steps.valid])

    task = Doors(delay=2)
    train_agent(agent_class(task, make_network(task), {"recorder": PoseRecorder()}), 256, num_envs=4)
    steps = torch.cat(batches)
    assert steps.pose.dtype == torch.float32 and set(steps.pose[:, 0].tolist()) == {0, 1, 2, 3} and steps.done.any()
    assert torch.equal(steps.pose[:, 1].long(), steps.episode_length - 1)
    assert torch.equal(steps.next_pose, steps.pose + torch.tensor([0, 1, 0]))
    with pytest.raises(UserError, match="needs pose"):
        agent_class(task := ConstantRewardTask(True), make_network(task), {"recorder": PoseRecorder()})


def test_task_is_immutable():
    task = NavigationTask()
    with pytest.raises(AttributeError, match="is immutable"):
        task.goals = ("tree",)
    initial_state = repr(vars(task))
    train_agent(ActorCritic(task, make_network(task)), 128, validation_episodes=2)
    assert repr(vars(task)) == initial_state
