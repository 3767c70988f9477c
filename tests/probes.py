"""Minimal tasks that each test one capability of an agent, fault-injection methods, and training helpers."""

import csv
import shutil

import numpy as np
import torch
from gymnasium import spaces
from lightning import Trainer

from lgrl.data import Replay, Rollouts, Steps
from lgrl.data.policy import convert_to_observation
from lgrl.envs.episodes import EpisodeSet, make_random_actor, select_expert_actions
from lgrl.envs.reaching import ReachingSimulator
from lgrl.envs.simulator import NO_INDEX
from lgrl.envs.task import FIRST_TEST_SEED, Task
from lgrl.goals import VectorsEncoder, encode_goals
from lgrl.methods import Method
from lgrl.networks import Network

SMALL_NETWORK_SETTINGS = {"convolutions": ((8, 4, 4),), "features": 32, "embedding": 16, "memory": 32, "state": 32}
IMAGE_SPACE = spaces.Box(0, 255, (8, 12, 3), np.uint8)


class Doors(Task):
    """Three doors show three colours in a random order, and the goal is behind the one of its colour.

    Goals from one room share a colour. The observation is all zeros for `delay` steps before the choice.
    The colours are in the observation `observation_key`; all other observations are zeros.
    """

    actions = ("left", "middle", "right")
    evaluation_num_envs = 200
    privileged = ("achieved", "hindsight", "expert_action", "pose")
    GOAL_COLOURS = (0, 1, 2, 0, 1, 2)
    GOAL_NAMES = ("shower", "bed", "toaster", "bathtub", "nightstand", "stove")

    def __init__(self, delay: int = 0, goals=None, backend="batched", observation_key: str = "image"):
        super().__init__({name: f"Go to the {name}" for name in self.GOAL_NAMES}, goals)
        self.delay, self.observation_key = delay, observation_key
        extra_spaces = {"depth": spaces.Box(0, 3, (8, 12, 1)), "scent": spaces.Box(0, 1, (9,))}
        self.observation_space = {"image": IMAGE_SPACE} | (
            {observation_key: extra_spaces[observation_key]} if observation_key in extra_spaces else {}
        )

    def simulator(self, num_envs):
        return _DoorsSimulator(self, num_envs)


class _DoorsSimulator(ReachingSimulator):
    def __init__(self, task, num_envs):
        super().__init__(task, num_envs)
        self.door_colours, self.step_counts = np.zeros((num_envs, 3), int), np.zeros(num_envs, int)

    def _make_zero_observations(self, env_indices):
        return {
            key: np.zeros((len(env_indices), *box.shape), box.dtype) for key, box in self.task.observation_space.items()
        }

    def reset_episodes(self, env_indices, seeds, goal_ids):
        self.door_colours[env_indices] = (seeds[:, None] // 7 + np.arange(3) * (1 + seeds[:, None] // 21 % 2)) % 3
        self.step_counts[env_indices], observations, key = (
            0,
            self._make_zero_observations(env_indices),
            self.task.observation_key,
        )
        if key == "scent":
            observations[key][:] = np.eye(3)[self.door_colours[env_indices]].reshape(-1, 9)
        else:
            colours = 255 * np.eye(3) if key == "image" else np.array([[0.5], [1.5], [2.5]])
            observations[key][:] = colours[self.door_colours[env_indices]].repeat(4, axis=1)[:, None]
        return observations

    def step_physics(self, env_indices, actions):
        actions = np.digitize(actions[:, 0], [-1 / 3, 1 / 3]) if self.task.continuous else actions
        self.step_counts[env_indices] += 1
        done = self.step_counts[env_indices] > self.task.delay
        success = done & (actions == self._get_goal_door(env_indices))
        outcome = {"reward": 10.0 * success, "terminated": done, "truncated": np.zeros_like(done)}
        opened_colour = np.where(
            done, self.door_colours[env_indices, actions], NO_INDEX
        )  # the first three targets are the colours
        return self._make_zero_observations(env_indices) | outcome, np.where(
            success, self._goal_ids[env_indices], opened_colour
        )

    def _get_goal_door(self, env_indices):
        return (
            self.door_colours[env_indices] == np.take(Doors.GOAL_COLOURS, self._goal_ids[env_indices])[:, None]
        ).argmax(axis=1)

    def expert_action(self, env_indices):
        return (
            (self._get_goal_door(env_indices)[:, None].astype(np.float32) - 1) * 0.7
            if self.task.continuous
            else self._get_goal_door(env_indices)
        )

    def get_poses(self, env_indices):
        """Return each environment's index, step count and first door's colour."""
        return np.stack([env_indices, self.step_counts[env_indices], self.door_colours[env_indices, 0]], axis=1).astype(
            np.float32
        )

    def compute_rewards_by_target(self, env_indices, reward):
        reached = self._reached_ids[env_indices, None]
        return 10.0 * ((reached != NO_INDEX) & (np.take(Doors.GOAL_COLOURS, reached) == Doors.GOAL_COLOURS))


class ConstantRewardTask(Task):
    """Gives a reward of 1 per step. After three steps it truncates if `truncates`, and otherwise terminates.

    Each step adds `brightness_step` to every pixel.
    """

    observation_space = {"image": IMAGE_SPACE}  # noqa: RUF012
    actions = ("left", "right")

    def __init__(self, truncates, brightness_step=0, continuous=False):
        super().__init__({"bed": "Go to the bed"})
        self.truncates, self.brightness_step, self.continuous = truncates, brightness_step, continuous

    def simulator(self, num_envs):
        return _ConstantRewardSimulator(self, num_envs)


class _ConstantRewardSimulator(ReachingSimulator):
    def __init__(self, task, num_envs):
        super().__init__(task, num_envs)
        self.step_counts = np.zeros(num_envs, np.uint8)

    def _render_images(self, env_indices):
        return (
            np.ones((len(env_indices), 8, 12, 3), np.uint8)
            * (self.step_counts[env_indices] * self.task.brightness_step)[:, None, None, None]
        )

    def reset_episodes(self, env_indices, seeds, goal_ids):
        self.step_counts[env_indices] = 0
        return {"image": self._render_images(env_indices)}

    def step_physics(self, env_indices, actions):
        self.step_counts[env_indices] += 1
        done, truncates = self.step_counts[env_indices] == 3, self.task.truncates
        done_flags = {"terminated": done & (not truncates), "truncated": done & truncates}
        return {"image": self._render_images(env_indices), "reward": np.ones(len(env_indices)), **done_flags}, np.full(
            len(env_indices), NO_INDEX
        )


class ContinuousDoors(Doors):
    """Doors with a continuous action: below -1/3 is left, and above 1/3 right."""

    actions = ("position",)
    continuous = True


class NanLossMethod(Method):
    """From step 1,536, makes the loss NaN, or only its gradient if `part` is "gradient"."""

    def __init__(self, part: str = "loss"):
        super().__init__()
        self.part = part

    def loss(self, steps, features):
        if self.env_steps >= 1536:
            return (features.sum() * 0).sqrt() if self.part == "gradient" else features.sum() * torch.nan


class DeleteRunDirectory(Method):
    """At step 5,376, deletes `directory` and zeroes the weights, so that the best checkpoint is a deleted one."""

    def __init__(self, directory: str = "."):
        super().__init__()
        self.directory = directory

    def setup(self, host):
        self.host = host

    def observe(self, steps):
        if self.env_steps == 5376:
            shutil.rmtree(self.directory)
        if self.env_steps >= 5376:
            for weight in self.host.network.parameters():
                weight.data.zero_()


class RankStateRecorder(Method):
    """Saves each rank's weights, torch seed and first batch of frames to `directory`."""

    def __init__(self, directory: str = "."):
        super().__init__()
        self.directory, self.frames = directory, None

    def setup(self, host):
        self.host = host

    def observe(self, steps):
        self.frames = steps.image if self.frames is None else self.frames
        rank_state = {"frames": self.frames, "weights": self.host.network.state_dict(), "seed": torch.initial_seed()}
        torch.save(rank_state, f"{self.directory}/rank{torch.distributed.get_rank()}.pt")


def make_observation(agent, brightness=0, is_init=True, last_action=0):
    """Return a batch of one `ConstantRewardTask` observation whose pixels equal `brightness`."""
    arrays = {"image": np.full((1, 8, 12, 3), brightness, np.uint8), "mission": np.array(["Go to the bed"], object)}
    arrays |= {"last_action": agent.task.make_zero_actions(1) + int(last_action), "is_init": np.array([is_init])}
    return convert_to_observation(arrays, agent.missions)


def compute_baseline_success_rate(task, episode_count, use_expert):
    """Return the success rate of the expert if `use_expert`, and otherwise of random actions."""
    actor = select_expert_actions if use_expert else make_random_actor(task)
    return EpisodeSet.from_task(task, FIRST_TEST_SEED, episode_count).play(actor).success.mean()


def make_network(task, encoder=None, **settings):
    return Network(
        task, encode_goals(encoder or VectorsEncoder(), task.targets, task.goals), **SMALL_NETWORK_SETTINGS | settings
    )


def train_agent(agent, steps, goal_sampler=None, **settings):
    """Train `agent` for `steps` environment steps with a plain Lightning Trainer, and return the DataModule."""
    settings = {"num_envs": 16, "validate_every": steps, "validation_episodes": 120} | settings
    if agent.replays:
        data = Replay(agent.task, agent, **{"steps_per_update": 32, "batch_size": 16, "learning_starts": 0} | settings)
    else:
        data = Rollouts(agent.task, agent, **{"rollout_steps": 8} | settings)
    data.sample_goals_with(goal_sampler)
    trainer_settings = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    Trainer(
        accelerator="cpu", max_epochs=1, num_sanity_val_steps=0, enable_model_summary=False, **trainer_settings
    ).fit(agent, data)
    return data


def make_steps(done, **fields):
    """Return steps whose episodes end where `done` is 1. An image is its step's index, plus 1000 if it is terminal."""
    done = torch.as_tensor(done).bool()
    step_index = torch.arange(done.numel()).view(done.shape)
    zeros, is_init = torch.zeros_like(step_index), done.roll(1, dims=1)
    is_init[:, 0] = True
    defaults = {
        "image": step_index,
        "next_image": torch.where(done, step_index + 1000, step_index + 1),
        "goal": zeros,
        "last_action": zeros,
        "action": zeros,
        "is_init": is_init,
        "done": done,
        "memory": zeros[..., None].float(),
        "reward": zeros.float(),
        "terminated": done,
        "truncated": torch.zeros_like(done),
        "success": done,
        "valid": torch.ones_like(done),
    }
    return Steps(defaults | fields, done.shape)


def read_metrics(directory):
    """Return the rows of metrics.csv in `directory`, without the timing columns."""
    with (directory / "metrics.csv").open(encoding="utf-8") as file:
        return [
            {name: value for name, value in row.items() if not name.startswith(("seconds", "time/"))}
            for row in csv.DictReader(file)
        ]


def have_equal_weights(*directories):
    first, second = (
        torch.load(path / "checkpoints/last.ckpt", weights_only=True)["state_dict"] for path in directories
    )
    return all(torch.equal(first[name], second[name]) for name in first)
