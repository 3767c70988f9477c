"""The base class of mission samplers, and the checks of what one returns."""

import inspect
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from lgrl.config import import_class
from lgrl.envs.navigation.missions.mission import INTERACTION_ACTIONS, Mission
from lgrl.envs.navigation.missions.world_state import WorldState
from lgrl.errors import UserError

_REQUIRED_ACTIONS = {"stop_at": "stop"} | dict.fromkeys(INTERACTION_ACTIONS, "interact")  # by subgoal action


class MissionSampler(ABC):
    """Defines a task's missions. Its results must depend only on its arguments, so that a seed fixes an episode."""

    uses_stop = False  # adds the action `stop`, which "stop_at" subgoals need
    uses_interact = False  # adds the action `interact`, which "pick_up" and "put_on" subgoals need
    uses_rng = True  # if False, `rng` is not seeded for each episode, which saves about 10 microseconds
    kinds: Sequence[str] = ()  # the values of `Mission.kind`

    @abstractmethod
    def sample_mission(self, world: WorldState, rng: np.random.Generator) -> Mission | None:
        """Return a mission for `world`, or None to get another world."""

    def relabel_mission(self, world: WorldState, objects: list[int], rng: np.random.Generator) -> Mission | None:
        """Return a mission whose subgoals have `objects` as their targets in order, or None.

        Override it to get hindsight. The subgoals' actions must be those of the episode's own mission.
        """
        return None

    def list_texts(self) -> Sequence[str]:
        """Return texts with the words or lengths that are too rare to occur in 1,000 sampled missions."""
        return ()


def load_sampler(source: Any) -> MissionSampler:
    """`source` is a class path, a subclass of `MissionSampler` or an instance."""
    if isinstance(source, str):
        source = import_class("mission_sampler", {"class_path": source}, MissionSampler)
    if isinstance(source, type) and issubclass(source, MissionSampler):
        name = f"The mission_sampler {source.__name__}"
        if inspect.isabstract(source):
            raise UserError(f"{name} must define {' and '.join(sorted(source.__abstractmethods__))}.")
        try:
            inspect.signature(source).bind()
        except TypeError as error:
            raise UserError(f"{name} is constructed without arguments, but is {error}.") from error
        source = source()
    if not isinstance(source, MissionSampler):
        raise UserError(f"mission_sampler must be a MissionSampler or its class path, got {reprlib.repr(source)}.")
    return source


def check_mission(mission: Any, sampler: MissionSampler, world: WorldState, actions: Sequence[str]) -> None:
    """Raise `UserError` unless `mission` is valid in `world` with `actions`. `Mission` has checked its own types."""
    if not isinstance(mission, Mission):
        raise UserError(f"The return value must be a Mission or None, got {reprlib.repr(mission)}.")
    if (mission.kind is not None or sampler.kinds) and mission.kind not in sampler.kinds:
        raise UserError(f"Mission.kind must be in the sampler's kinds, {list(sampler.kinds)}, got {mission.kind!r}.")
    (object_count, room_count), has_interaction = world.count_objects_and_rooms(), False
    for subgoal in mission.subgoals:
        if subgoal.objects and max(subgoal.objects) >= object_count:
            raise UserError(f"Subgoal.objects is {list(subgoal.objects)}, but the world has {object_count} objects.")
        if subgoal.rooms and max(subgoal.rooms) >= room_count:
            raise UserError(f"Subgoal.rooms is {list(subgoal.rooms)}, but the world has {room_count} rooms.")
        if (action := _REQUIRED_ACTIONS.get(subgoal.action)) and action not in actions:
            raise UserError(
                f"Subgoal.action is {subgoal.action!r}, which needs `uses_{action} = True` in the sampler's class."
            )
        has_interaction |= action == "interact"
    if has_interaction:
        _check_interactions(mission, world)


def _check_interactions(mission: Mission, world: WorldState) -> None:
    """Distance fields are computed at reset, so no subgoal may list an object that an earlier one can have moved."""
    is_holding, moved_objects = False, set[int]()
    for index, subgoal in enumerate(mission.subgoals):
        name, objects = f"Mission.subgoals[{index}]", set(subgoal.objects)
        if repeated := objects & moved_objects:
            raise UserError(f"{name}.objects has {min(repeated)}, which an earlier 'pick_up' subgoal also lists.")
        if subgoal.action not in INTERACTION_ACTIONS:
            continue
        if (is_pick_up := subgoal.action == "pick_up") == is_holding:
            raise UserError(
                f"{name}.action is {subgoal.action!r}, but 'pick_up' and 'put_on' must alternate in that order."
            )
        attribute = "portable_objects" if is_pick_up else "receptacles"
        if invalid := objects.difference(getattr(world, attribute)):
            raise UserError(
                f"{name}.objects has {min(invalid)} ({world.object_names[min(invalid)]}), but {subgoal.action!r} needs "
                f"indices from world.{attribute}, which is {getattr(world, attribute)}."
            )
        is_holding, moved_objects = is_pick_up, moved_objects | objects if is_pick_up else moved_objects
