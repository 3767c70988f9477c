"""The base class of world generators, which fill the arrays of an environment from a seed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.rules.fields import create_field_buffers
from lgrl.envs.navigation.rules.params import EnvParams
from lgrl.envs.navigation.rules.progress import MissionState
from lgrl.envs.navigation.state import INACTIVE_POSITION, EnvState
from lgrl.envs.navigation.world import RenderAssets


class WorldGenerator(ABC):
    """It owns the arrays of all of a simulator's environments."""

    def __init__(
        self, assets: RenderAssets, params: EnvParams, state: EnvState, plans: FloorPlans, missions: MissionState
    ) -> None:
        self.assets, self.params, self.state, self.plans, self.missions = assets, params, state, plans, missions
        self.rule_arguments = params, state, plans, missions  # with which the rules' signatures start
        self.field_buffers = create_field_buffers(*missions.fields.shape[2:])

    @abstractmethod
    def generate_worlds(self, env_indices: np.ndarray, seeds: np.ndarray, goals: Sequence[str] | None) -> Sequence[Any]:
        """Each world is generated to be valid for one goal: the requested one, or else one that its seed selects.

        Return those goals, in the form that the task's built-in sampler reads from `WorldState.generated_goal`.
        """

    @abstractmethod
    def get_object_name(self, env_index: int, slot: int) -> str: ...

    @abstractmethod
    def get_object_attributes(self, env_index: int, slot: int) -> dict[str, Any]: ...

    @abstractmethod
    def get_room_names(self, env_index: int) -> list[str]: ...

    @abstractmethod
    def get_target_ids(self, env_indices: np.ndarray) -> np.ndarray:
        """Return [env, slot]: the index in the task's `targets` of the goal that names each object."""

    def locate_goals(self, env_indices: np.ndarray) -> np.ndarray:
        """Implements `Simulator.locate_goals`, in tasks that have the privileged key `visible_goals`."""
        raise NotImplementedError

    def get_active_slots(self, env_index: int) -> Sequence[int]:
        positions = self.state.object_poses[env_index, :, 0].tolist()
        return [slot for slot, x in enumerate(positions) if x != INACTIVE_POSITION]

    def get_path_metric(self, env_index: int, subgoal_index: int) -> tuple[EnvParams, np.ndarray]:
        """Return the `params` and `field` with which `compute_distance` goes around walls."""
        return self.params, self.missions.fields[subgoal_index, env_index]
