"""A control policy for navigation tasks that reads neither the instruction nor the pixels."""

import numpy as np

from lgrl.envs.episodes import EpisodeSet, TimeStep

_MIN_TURN, _MAX_TURN = np.radians([30, 150])
_TURN_PROBABILITY = 0.05  # after a step that was not blocked
_COMMIT_PROBABILITY = 0.25  # of `stop` or `interact` after a blocked step, when an object may be straight ahead


class BlindExplorer:
    """An actor for `episodes` that walks forward, and turns by a random angle when it is blocked.

    It uses the privileged pose only to detect a blocked step.
    """

    def __init__(self, episodes: EpisodeSet, seed: int = 0) -> None:
        task, self._rng = episodes.task, np.random.default_rng(seed)
        assert task.turn_angle is not None
        self._turn_angle = task.turn_angle
        self._left, self._right, self._forward = map(task.actions.index, ("left", "right", "forward"))
        self._commit_actions = np.arange(self._forward + 1, len(task.actions))
        self._positions = np.zeros((len(episodes), 2), np.float32)
        self._remaining_turns = np.zeros(len(episodes), np.int64)  # positive to the left

    def __call__(self, time_step: TimeStep) -> np.ndarray:
        indices, observation, rng = time_step.episode_indices, time_step.observation, self._rng
        count, positions = len(indices), time_step.simulator.get_poses(time_step.env_indices)[:, :2]
        has_stepped = (observation["last_action"] == self._forward) & ~observation["is_init"]
        is_blocked = has_stepped & (positions == self._positions[indices]).all(axis=1)
        starts_turn = is_blocked | (has_stepped & (rng.random(count) < _TURN_PROBABILITY))
        new_turns = np.ceil(rng.uniform(_MIN_TURN, _MAX_TURN, count) / self._turn_angle) * rng.choice([-1, 1], count)
        turns = np.where(starts_turn, new_turns, self._remaining_turns[indices])
        actions = np.select([turns > 0, turns < 0], [self._left, self._right], self._forward)
        if len(self._commit_actions):
            commits = is_blocked & (rng.random(count) < _COMMIT_PROBABILITY)
            actions = np.where(commits, rng.choice(self._commit_actions, count), actions)
        self._positions[indices] = positions
        self._remaining_turns[indices] = turns - np.sign(turns) * (actions < self._forward)
        return actions
