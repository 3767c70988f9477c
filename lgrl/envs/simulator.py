"""The simulator interface. A simulator samples each episode's world and mission, and computes rewards and endings."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

NO_INDEX = -1  # an index or id that refers to nothing
SURROUNDING = 100  # in `locate_goals`: the goal is the room that the agent is in

Arrays = dict[str, np.ndarray]  # each array has one entry per index in `env_indices`. Strings have the dtype `object`


class Simulator(ABC):
    """A batch of environments without autoreset. Each call applies to the environments in `env_indices`.

    Collection, replay and evaluation pass through all keys that `reset` and `step` return.
    """

    @abstractmethod
    def reset(
        self, env_indices: np.ndarray, seeds: np.ndarray, goals: Sequence[str] | np.ndarray | None = None
    ) -> Arrays:
        """Start episodes. Each seed determines the world, and also the goal if `goals` is None.

        Return the observations, `goal`, and `mission` if the task has missions. The last two are constant per episode.
        """

    @abstractmethod
    def step(self, env_indices: np.ndarray, actions: np.ndarray) -> Arrays:
        """Apply `actions`, and return the observations, `reward`, `terminated`, `truncated` and `success`.

        For an episode that ends, the observations are its final ones.
        """

    def achieved(self, env_indices: np.ndarray) -> np.ndarray:
        """Privileged: return the name of the target that the latest step reached, or "" if it reached none."""
        raise NotImplementedError

    def hindsight(self, env_indices: np.ndarray, reward: np.ndarray) -> Arrays:
        """Privileged: return hindsight labels for the latest step, whose actual reward was `reward`.

        `rewards` is the step's reward with each target as the goal. If the step ended its episode at a wrong target,
        `target` is that target's id, and `goal` and `mission` are a training goal and mission that the episode
        satisfies. Otherwise, or if training has no such mission, `target` is NO_INDEX and the strings are empty.
        """
        raise NotImplementedError

    def expert_action(self, env_indices: np.ndarray) -> np.ndarray:
        """Privileged: return the next action of the scripted expert, which reads the full world state."""
        raise NotImplementedError

    def get_poses(self, env_indices: np.ndarray) -> np.ndarray:
        """Privileged: return float32 [env, (x, z, heading)], in metres and in radians from -pi to pi."""
        raise NotImplementedError

    def locate_goals(self, env_indices: np.ndarray) -> np.ndarray:
        """Privileged: return int8 [env, goal, target] for `task.goals`: where the nearest visible instance is.

        Target 0 is where the goal ends, and any target 1 is the object to pick up. A value is a percentage of the
        frame's width from the left, or NO_INDEX if none is visible, or SURROUNDING.
        """
        raise NotImplementedError

    def get_target_status(self, env_indices: np.ndarray) -> np.ndarray:
        """Privileged: return bool [env, 2]: whether the agent's room has a target, and whether one is in reach."""
        raise NotImplementedError

    def get_world_state(self, env_index: int) -> Any:
        """Return a navigation task's current `WorldState`, or None in any other task. Learners never receive it."""
        return None

    def report(self, env_indices: np.ndarray) -> Arrays:
        """Return evaluation statistics of episodes that ended in the latest step. Learners never receive them."""
        return {}

    def render_masks(self, env_indices: np.ndarray) -> np.ndarray | None:
        """Return the target id at each pixel of the current frames, or None if unsupported. For analysis only."""
        return None

    def render_pictures(self, env_indices: np.ndarray, size: tuple[int, int]) -> np.ndarray | None:
        """Return the current views for display, rendered at `size` (height, width), or None if unsupported."""
        return None

    def get_goal_mask_ids(self, env_indices: np.ndarray) -> np.ndarray | None:
        """Return the id in `render_masks` of the current subgoal's object, or None if it equals the goal's id."""
        return None

    def close(self) -> None:  # noqa: B027  (most simulators hold no resources)
        pass
