"""Shared code of the built-in tasks: image spaces, frame stacking, and missions to reach one of a list of targets."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from lgrl.envs.simulator import NO_INDEX, Arrays, Simulator
from lgrl.envs.task import Task, validate_image_size
from lgrl.errors import UserError

UNSEEN = "unseen textures"
MAX_FRAME_STACK = 16


def make_image_spaces(
    image_size: Sequence[int], max_depth: float, depth: bool, top_view: bool, frame_stack: int
) -> dict[str, spaces.Box]:
    """Return the spaces of `image`, and of `top_view` and `depth` if enabled. `max_depth` is in metres."""
    if not 1 <= frame_stack <= MAX_FRAME_STACK:
        raise UserError(f"frame_stack must be 1 to {MAX_FRAME_STACK}, got {frame_stack}.")
    size = validate_image_size(image_size)
    image_spaces = {
        key: spaces.Box(0, 255, (*size, 3 * frame_stack), np.uint8) for key in ["image", *["top_view"] * top_view]
    }
    return image_spaces | ({"depth": spaces.Box(0, max_depth, (*size, frame_stack), np.float32)} if depth else {})


def _push_frames(stacks: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Drop the oldest frame of each stack and append `frames`, in place. `stacks` must be contiguous."""
    channel_count, values = frames.shape[-1], stacks.reshape(-1, copy=False)
    values[:-channel_count] = values[channel_count:]  # one memmove shifts the channels of every pixel
    stacks[..., -channel_count:] = frames
    return stacks


class FrameStacks:
    """Replaces each image in a batch by its environment's latest `task.frame_stack` frames."""

    def __init__(self, task: Task, num_envs: int) -> None:
        self._frame_count = task.frame_stack
        self._stacks = {
            key: np.zeros((num_envs, *space.shape), space.dtype)
            for key, space in task.observation_space.items()
            if task.frame_stack > 1 and len(space.shape) == 3
        }

    def fill(self, env_indices: np.ndarray, observation: Arrays) -> Arrays:
        for key, stack in self._stacks.items():
            stack[env_indices] = observation[key] = np.tile(observation[key], self._frame_count)
        return observation

    def push(self, env_indices: np.ndarray, step: Arrays) -> Arrays:
        for key, stack in self._stacks.items():
            stack[env_indices] = step[key] = _push_frames(stack[env_indices], step[key])
        return step


def select_goals(goals: Sequence[str], seeds: np.ndarray) -> list[str]:
    return [goals[seed % len(goals)] for seed in seeds.tolist()]


def select_instruction(task: Task, goal: str, seed: int) -> str:
    """Return one of the goal's training instructions, or its default one if it is not a training goal."""
    texts = task.goal_instructions.get(goal)
    return texts[seed // len(task.goals) % len(texts)] if texts else task.targets[goal]


class ReachingSimulator(Simulator):
    """Handles goal names, missions, hindsight and frame stacking. Subclasses use target ids and single frames."""

    def __init__(self, task: Task, num_envs: int) -> None:
        self.task = task
        self._target_names = np.array([*task.targets, ""], object)  # NO_INDEX selects the empty name
        self._goal_ids, self._reached_ids = np.zeros(num_envs, np.int64), np.full(num_envs, NO_INDEX)
        self._seeds = np.zeros(num_envs, np.int64)
        self._frame_stacks = FrameStacks(task, num_envs)

    @abstractmethod
    def reset_episodes(self, env_indices: np.ndarray, seeds: np.ndarray, goal_ids: np.ndarray) -> Arrays:
        """Sample the worlds and return the observations, which must not reveal which target is the goal."""

    @abstractmethod
    def step_physics(self, env_indices: np.ndarray, actions: np.ndarray) -> tuple[Arrays, np.ndarray]:
        """Return the result of `step` without `success`, and the id of the target that each environment reached."""

    def reset(
        self, env_indices: np.ndarray, seeds: np.ndarray, goals: Sequence[str] | np.ndarray | None = None
    ) -> Arrays:
        goals = select_goals(self.task.goals, seeds) if goals is None else goals
        self._goal_ids[env_indices] = goal_ids = np.array([self.task.get_goal_id(goal) for goal in goals], np.int64)
        missions = [select_instruction(self.task, goal, seed) for goal, seed in zip(goals, seeds.tolist(), strict=True)]
        observation = self.reset_episodes(env_indices, seeds, goal_ids) | {
            "goal": self._target_names[goal_ids],
            "mission": np.array(missions, object),
        }
        self._reached_ids[env_indices], self._seeds[env_indices] = NO_INDEX, seeds
        return self._frame_stacks.fill(env_indices, observation)

    def step(self, env_indices: np.ndarray, actions: np.ndarray) -> Arrays:
        step, reached = self.step_physics(env_indices, actions)
        self._reached_ids[env_indices], step["success"] = reached, reached == self._goal_ids[env_indices]
        return self._frame_stacks.push(env_indices, step)

    def achieved(self, env_indices: np.ndarray) -> np.ndarray:
        return self._target_names[self._reached_ids[env_indices]]

    def compute_rewards_by_target(self, env_indices: np.ndarray, reward: np.ndarray) -> np.ndarray:
        """Return [env, target]: the latest step's reward with each target as the goal, given the actual `reward`."""
        raise NotImplementedError

    def get_fulfilled_missions(self, env_indices: np.ndarray) -> list[tuple[str, str]]:
        """For episodes that ended at a wrong target, return its training (goal, mission), or empty strings."""
        task, pairs = (
            self.task,
            zip(self.achieved(env_indices).tolist(), self._seeds[env_indices].tolist(), strict=True),
        )
        return [
            (goal, select_instruction(task, goal, seed)) if goal in task.goal_instructions else ("", "")
            for goal, seed in pairs
        ]

    def hindsight(self, env_indices: np.ndarray, reward: np.ndarray) -> Arrays:
        reached, texts = self._reached_ids[env_indices], np.full((len(env_indices), 2), "", object)
        if (is_wrong := (reached != NO_INDEX) & (reached != self._goal_ids[env_indices])).any():
            texts[is_wrong] = self.get_fulfilled_missions(env_indices[is_wrong])
        target, rewards = (
            np.where(texts[:, 0] != "", reached, NO_INDEX),
            self.compute_rewards_by_target(env_indices, reward),
        )
        return {"goal": texts[:, 0], "mission": texts[:, 1], "target": target, "rewards": rewards.astype(np.float32)}

    def report(self, env_indices: np.ndarray) -> Arrays:
        return {"achieved": self.achieved(env_indices)}
