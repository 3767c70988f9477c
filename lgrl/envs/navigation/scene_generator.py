"""The world generator and the mission sampler of scenes, whose floor plan and list of objects are fixed."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from lgrl.envs.navigation import shapes, walking
from lgrl.envs.navigation.compiling import BoundKernel
from lgrl.envs.navigation.generator import WorldGenerator
from lgrl.envs.navigation.missions.listed_goals import ListedGoalSampler
from lgrl.envs.navigation.missions.mission import Mission, Subgoal
from lgrl.envs.navigation.missions.world_state import WorldState
from lgrl.envs.navigation.rules.params import NEAREST_CELL, STATIC_FIELDS, EnvParams
from lgrl.envs.navigation.rules.progress import create_mission_state
from lgrl.envs.navigation.rules.subgoals import unpack_object_masks, unpack_room_masks
from lgrl.envs.navigation.scene import Scene
from lgrl.envs.navigation.scene_layout import sample_layouts
from lgrl.envs.navigation.state import create_env_state
from lgrl.envs.navigation.world import World
from lgrl.envs.reaching import select_goals
from lgrl.envs.task import Task

_SIZE_NAMES = {height: name for name, height in shapes.SIZES.items()}


class SceneGenerator(WorldGenerator):
    """A generated goal is an object's name. A seed selects it from `goals`."""

    def __init__(self, world: World, num_envs: int, goals: Sequence[str]) -> None:
        scene = world.scene
        state = create_env_state(num_envs, scene.slot_count, len(scene.rooms))
        super().__init__(world, world.params, state, world.floor_plans, create_mission_state(state, 0))
        self.world, self._goals, self._names, self._appearances = world, goals, list(scene.objects), scene.appearances
        self._slots = {name: slot for slot, name in enumerate(self._names)}
        self._sample_layouts = BoundKernel(sample_layouts, world.layout_params, state)
        self._fixed_slots = None if scene.draw else range(scene.slot_count)

    def generate_worlds(self, env_indices: np.ndarray, seeds: np.ndarray, goals: Sequence[str] | None) -> Sequence[Any]:
        goals = select_goals(self._goals, seeds) if goals is None else goals
        goal_slots = np.array([self._slots[goal] for goal in goals], np.int64)
        self._sample_layouts(env_indices, seeds, goal_slots)
        return goals

    def get_active_slots(self, env_index: int) -> Sequence[int]:
        return self._fixed_slots or super().get_active_slots(env_index)

    def get_object_name(self, env_index: int, slot: int) -> str:
        return self._names[slot]

    def get_object_attributes(self, env_index: int, slot: int) -> dict[str, Any]:
        appearance = self._appearances[self.state.mesh_ids[env_index, slot]]
        if appearance.mesh:
            return {"mesh": appearance.mesh, "height": appearance.height}
        size = {"size": _SIZE_NAMES[appearance.height]} if appearance.height in _SIZE_NAMES else {}
        return {"shape": appearance.shape, "colour": appearance.colour, "height": appearance.height} | size

    def get_room_names(self, env_index: int) -> list[str]:
        return list(self.world.scene.rooms)

    def get_target_ids(self, env_indices: np.ndarray) -> np.ndarray:
        return np.tile(np.arange(len(self._names)), (len(env_indices), 1))

    @cached_property
    def _wall_distances(self) -> walking.WallDistances:
        return walking.WallDistances(self.world.scene, self.params.room_inset)

    def get_path_metric(self, env_index: int, subgoal_index: int) -> tuple[EnvParams, np.ndarray]:
        scene, subgoal = self.world.scene, self.missions.subgoals[env_index, subgoal_index]
        if self.params.distance == STATIC_FIELDS or len(scene.rooms) == 1:
            return super().get_path_metric(env_index, subgoal_index)
        positions = self.state.object_poses[env_index, unpack_object_masks(subgoal, scene.slot_count), :2].tolist()
        rooms = np.flatnonzero(unpack_room_masks(subgoal, len(scene.rooms))).tolist()
        fields = [self._wall_distances.get_point_field(x, z) for x, z in positions]
        fields += [self._wall_distances.get_room_field(room) + self.params.reach for room in rooms]
        return self.params._replace(distance=NEAREST_CELL), np.min(fields, axis=0).astype(np.float32)


class SceneSampler(ListedGoalSampler):
    def __init__(self, task: Task, scene: Scene) -> None:
        super().__init__(task)
        self._fixed_indices = None if scene.draw else {name: index for index, name in enumerate(scene.objects)}

    def create_mission(self, world: WorldState, goal: str, text: str) -> Mission:
        index = self._fixed_indices[goal] if self._fixed_indices else world.object_names.index(goal)
        return _create_mission(text, index, goal)


@lru_cache(maxsize=1 << 12)
def _create_mission(text: str, object_index: int, goal: str) -> Mission:
    return Mission(text, [Subgoal("go_to", [object_index])], goal)
