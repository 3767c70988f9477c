"""The built-in missions of homes: finding an object or a room, and fetching an object."""

import numpy as np

from lgrl.envs.navigation.homes.goals import FETCH_FORMS, GOAL_FORMS, FetchGoal
from lgrl.envs.navigation.homes.world import HomeWorld
from lgrl.envs.navigation.missions.listed_goals import ListedGoalSampler
from lgrl.envs.navigation.missions.mission import Mission, Subgoal
from lgrl.envs.navigation.missions.world_state import WorldState
from lgrl.envs.reaching import select_instruction
from lgrl.envs.task import Task


def _find_indices(names: list[str], name: str | None) -> list[int]:
    return [index for index, other in enumerate(names) if other == name]


class HomeSampler(ListedGoalSampler):
    kinds = GOAL_FORMS

    def __init__(self, task: Task, world: HomeWorld, subgoal_action: str) -> None:
        super().__init__(task)
        self._goals, self._subgoal_action = world.goals_by_name, subgoal_action

    def create_mission(self, world: WorldState, goal: str, text: str) -> Mission:
        target = self._goals[goal]
        objects = _find_indices(world.object_names, target.kind)
        rooms = _find_indices(world.room_names, target.room) if target.room else []
        if objects and rooms:
            objects, rooms = [index for index in objects if world.object_rooms[index] in rooms], []
        return Mission(text, [Subgoal(self._subgoal_action, objects, rooms)], goal, target.form)


class FetchSampler(ListedGoalSampler):
    kinds = FETCH_FORMS

    def __init__(self, task: Task, world: HomeWorld) -> None:
        super().__init__(task)
        self._goals = world.goals_by_name

    def create_mission(self, world: WorldState, goal: str, text: str) -> Mission:
        target, names = self._goals[goal], world.object_names
        kind, source, destination = target.object_kinds
        objects = _find_indices(names, kind)
        if source:
            sources = _find_indices(names, source)
            objects = [index for index in objects if world.object_parents[index] in sources]
        subgoals = Subgoal("pick_up", objects), Subgoal("put_on", _find_indices(names, destination))
        return Mission(text, subgoals, goal, target.form)

    def relabel_mission(self, world: WorldState, objects: list[int], rng: np.random.Generator) -> Mission | None:
        """A wrong pick-up completes no mission, so only a wrong placement is relabelled."""
        goal = FetchGoal(world.object_names[objects[0]], None, world.object_names[objects[-1]]).name
        if goal not in self._task.goal_instructions:
            return None
        return self.create_mission(world, goal, select_instruction(self._task, goal, world.seed))
