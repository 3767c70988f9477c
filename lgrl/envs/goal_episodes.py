"""Finds episodes for goals that a user names."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lgrl.envs.episodes import EpisodeSet
from lgrl.envs.task import Task
from lgrl.errors import make_unknown_name_error

_SEARCHED_EPISODES = 2000


class GoalEpisodeFinder:
    """Requests the goals where the task allows that, and otherwise searches its episodes for them."""

    def __init__(self, task: Task, first_seed: int) -> None:
        self._task, self._first_seed = task, first_seed
        self._can_request = bool(task.targets or task.parse_goal(task.get_example_mission()))

    @cached_property
    def _missions(self) -> list[tuple[str, str]]:
        return EpisodeSet.from_task(self._task, self._first_seed, _SEARCHED_EPISODES).list_missions()

    @cached_property
    def _indices_by_name(self) -> dict[str, list[int]]:
        """A name is a goal or a mission's text, in lower case."""
        indices: dict[str, list[int]] = {}
        for index, names in enumerate(self._missions):
            for name in set(map(str.casefold, names)):
                indices.setdefault(name, []).append(index)
        return indices

    def resolve_goal(self, name: str) -> str:
        """Return the task's spelling of the goal `name`. Raises `UserError` if no episode can be set up for it."""
        if self._can_request:
            self.create_episodes([goal := self._task.resolve_goal(name)]).list_missions()
            return goal
        if not (indices := self._indices_by_name.get(name.strip().casefold())):
            known_goals = sorted({goal for goal, _ in self._missions})
            kind = f"goal among {_SEARCHED_EPISODES:,} episodes:"
            raise make_unknown_name_error(kind, name, known_goals, listed_by="lgrl test")
        return next(known for known in self._missions[indices[0]] if known.casefold() == name.strip().casefold())

    def create_episodes(self, goals: Sequence[str]) -> EpisodeSet:
        """Return one episode for each of the resolved `goals`, in the task's own wording."""
        if self._can_request:
            return EpisodeSet(self._task, self._first_seed + np.arange(len(goals)), np.array(goals, object))
        offsets, use_counts = [], Counter[str]()
        for goal in map(str.casefold, goals):
            indices = self._indices_by_name[goal]
            offsets.append(indices[use_counts[goal] % len(indices)])
            use_counts[goal] += 1
        return EpisodeSet(self._task, self._first_seed + np.array(offsets))
