"""The built-in sampler of tasks that list their goals."""

from abc import abstractmethod

import numpy as np

from lgrl.envs.navigation.missions.mission import Mission
from lgrl.envs.navigation.missions.sampler import MissionSampler
from lgrl.envs.navigation.missions.world_state import WorldState
from lgrl.envs.reaching import select_instruction
from lgrl.envs.task import Task


class ListedGoalSampler(MissionSampler):
    """Asks for the goal that the world was generated for. The seed selects one of the goal's instructions."""

    uses_rng = False

    def __init__(self, task: Task) -> None:
        self._task = task

    @abstractmethod
    def create_mission(self, world: WorldState, goal: str, text: str) -> Mission: ...

    def sample_mission(self, world: WorldState, rng: np.random.Generator) -> Mission:
        goal = world.generated_goal
        return self.create_mission(world, goal, select_instruction(self._task, goal, world.seed))

    def relabel_mission(self, world: WorldState, objects: list[int], rng: np.random.Generator) -> Mission | None:
        if (
            goal := world.object_names[objects[-1]]
        ) not in self._task.goal_instructions:  # training does not include it
            return None
        return self.create_mission(world, goal, select_instruction(self._task, goal, world.seed))
