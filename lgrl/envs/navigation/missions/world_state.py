"""One environment's world, as mission samplers, wrappers and analysis code read it."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from lgrl.envs.navigation.generator import WorldGenerator
from lgrl.envs.navigation.state import SURFACE_HEIGHT
from lgrl.envs.simulator import NO_INDEX


def wrap_heading[Angle: (float, np.ndarray)](heading: Angle) -> Angle:
    return (heading + math.pi) % math.tau - math.pi


class WorldState:
    """Lengths are metres. x runs east and z south. Only the objects that are present are listed.

    An attribute is computed on first access, so a sampler's `world` is valid only during the call.
    """

    def __init__(self, generator: WorldGenerator, env_index: int, seed: int, generated_goal: Any) -> None:
        self._generator, self._env_index, self.seed, self.generated_goal = generator, env_index, seed, generated_goal

    @cached_property
    def _slots(self) -> Sequence[int]:
        return self._generator.get_active_slots(self._env_index)

    @cached_property
    def object_names(self) -> list[str]:
        return [self._generator.get_object_name(self._env_index, slot) for slot in self._slots]

    @cached_property
    def object_positions(self) -> np.ndarray:
        """[object, (x, z)] of their centres."""
        return self._generator.state.object_poses[self._env_index, list(self._slots), :2]

    @cached_property
    def object_attributes(self) -> list[dict[str, Any]]:
        """`height` for every object, and those of `shape`, `colour`, `size` and `mesh` that it has."""
        return [self._generator.get_object_attributes(self._env_index, slot) for slot in self._slots]

    @cached_property
    def object_rooms(self) -> np.ndarray:
        """[object]: indices into `room_names`."""
        return self._find_nearest_rooms(self.object_positions)

    @cached_property
    def object_parents(self) -> list[int | None]:
        """For each object, the index of the receptacle on which it stands. None on the floor, and while it is held."""
        parents, slots = self._generator.state.object_parents[self._env_index].tolist(), self._slots
        return [None if parents[slot] == NO_INDEX else slots.index(parents[slot]) for slot in slots]

    @cached_property
    def held_object(self) -> int | None:
        slot = self._generator.state.held_objects.item(self._env_index)
        return None if slot == NO_INDEX else self._slots.index(slot)

    @cached_property
    def portable_objects(self) -> list[int]:
        held_object = self.held_object
        return [index for index, parent in enumerate(self.object_parents) if parent is not None or index == held_object]

    @cached_property
    def receptacles(self) -> list[int]:
        heights = self._generator.state.surfaces[self._env_index, :, SURFACE_HEIGHT].tolist()
        return [index for index, slot in enumerate(self._slots) if heights[slot]]

    @cached_property
    def room_names(self) -> list[str]:
        return self._generator.get_room_names(self._env_index)

    @cached_property
    def room_bounds(self) -> np.ndarray:
        """[room, (x0, x1, z0, z1)]."""
        bounds = self._generator.plans.bounds
        return bounds[self._env_index % len(bounds), : len(self.room_names)].copy()

    @cached_property
    def agent_position(self) -> np.ndarray:
        """(x, z)."""
        return self._generator.state.pose[self._env_index, :2].copy()

    @cached_property
    def agent_heading(self) -> float:
        """Radians anticlockwise from east, from -pi to pi. The agent faces (cos(heading), -sin(heading))."""
        return wrap_heading(float(self._generator.state.pose[self._env_index, 2]))

    @cached_property
    def agent_room(self) -> int:
        """An index into `room_names`. In a doorway, it is the nearer room."""
        return int(self._find_nearest_rooms(self.agent_position[None])[0])

    def count_objects_and_rooms(self) -> tuple[int, int]:
        """Return the lengths of `object_names` and `room_names` without computing them. Not valid after `detach`."""
        return len(self._slots), self._generator.state.room_counts.item(self._env_index)

    def _find_nearest_rooms(self, positions: np.ndarray) -> np.ndarray:
        points, bounds = positions[:, None], self.room_bounds
        return np.linalg.norm(points - points.clip(bounds[:, ::2], bounds[:, 1::2]), axis=-1).argmin(axis=1)

    def detach(self) -> Self:
        """Compute every attribute, so that later steps do not change this object and it can be pickled."""
        for name, member in vars(WorldState).items():
            if isinstance(member, cached_property):
                getattr(self, name)
        vars(self).pop("_generator", None)
        return self
