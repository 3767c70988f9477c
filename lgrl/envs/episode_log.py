"""The seeds, goals and actions of the current episodes, from which a new simulator reaches the same state.

Copies of an environment are restored this way, since PyBullet clients and OpenGL contexts cannot be copied.
"""

import numpy as np

from lgrl.envs.autoreset import assign_entries
from lgrl.envs.simulator import Arrays, Simulator

_TRIM_INTERVAL = 64  # steps


def reset_simulator(simulator: Simulator, env_indices: np.ndarray, seeds: np.ndarray, goals: np.ndarray) -> Arrays:
    """Call `simulator.reset`. Where an entry of `goals` is None, the seed determines the goal."""
    goal_list = goals.tolist()
    unset_count = goal_list.count(None)
    if unset_count in (0, len(goal_list)):
        return simulator.reset(env_indices, seeds, None if unset_count == len(goal_list) else goal_list)
    is_set = np.array([goal is not None for goal in goal_list])
    parts = [reset_simulator(simulator, env_indices[mask], seeds[mask], goals[mask]) for mask in (is_set, ~is_set)]
    order = np.argsort(np.concatenate([np.flatnonzero(is_set), np.flatnonzero(~is_set)]))
    return {key: np.concatenate([part[key] for part in parts])[order] for key in parts[0]}


class EpisodeLog:
    """Keeps references to the arrays given to `record_step`, so callers must not modify them."""

    def __init__(self, num_envs: int) -> None:
        self._seeds, self._goals = np.zeros(num_envs, np.int64), np.full(num_envs, None)
        self._start_indices = np.zeros(num_envs, np.int64)  # in `_steps`, of each episode's first step
        self._steps: list[tuple[np.ndarray, np.ndarray]] = []
        self._trim_length = _TRIM_INTERVAL

    def record_reset(self, env_indices: np.ndarray, seeds: np.ndarray, goals: np.ndarray) -> None:
        self._seeds[env_indices], self._goals[env_indices] = seeds, goals
        self._start_indices[env_indices] = len(self._steps)

    def record_step(self, env_indices: np.ndarray, actions: np.ndarray) -> None:
        self._steps.append((env_indices, actions))
        if len(self._steps) >= self._trim_length:
            expired_count = self._start_indices.min()
            del self._steps[:expired_count]
            self._start_indices -= expired_count
            self._trim_length = len(self._steps) + _TRIM_INTERVAL

    def replay_episodes(self, simulator: Simulator) -> Arrays:
        """Replay the episodes in `simulator`, and return the result of `reset` with the current observations."""
        observation = reset_simulator(simulator, np.arange(len(self._seeds)), self._seeds, self._goals)
        for step_index, (env_indices, actions) in enumerate(self._steps):
            if (is_current := self._start_indices[env_indices] <= step_index).any():
                step = simulator.step(env_indices[is_current], actions[is_current])
                assign_entries(
                    observation, env_indices[is_current], {key: step[key] for key in observation if key in step}
                )
        return observation
