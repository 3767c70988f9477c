"""A mission as data: a text for the agent, and the subgoals by which the episode is scored."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lgrl.envs.navigation.rules.subgoals import MASK_BITS, MAX_SUBGOALS, SUBGOAL_ACTIONS, encode_subgoal
from lgrl.envs.task import MAX_INSTRUCTION_LENGTH
from lgrl.errors import UserError

INTERACTION_ACTIONS = ("pick_up", "put_on")


def _make_field_error(name: str, expected: str, value: Any) -> UserError:
    return UserError(f"{name} must be {expected}, got {' '.join(reprlib.repr(value).split())}.")


def _convert_indices(name: str, value: Any) -> tuple[int, ...]:
    items = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(items, Iterable) and not isinstance(items, str | bytes | Mapping):
        indices = tuple(items)
        if all(isinstance(i, int | np.integer) and not isinstance(i, bool) and 0 <= i < MASK_BITS for i in indices):
            return tuple(map(int, indices))
    raise _make_field_error(f"Subgoal.{name}", f"a list of integer indices from 0 to {MASK_BITS - 1}", items)


@dataclass(frozen=True)
class Subgoal:
    """One step of a mission. Any one of its objects or rooms satisfies it.

    Args:
        action: "go_to" is satisfied on arrival. "stop_at" is satisfied by the action `stop` after arrival.
            "pick_up" and "put_on" are satisfied by the action `interact` on a portable object and on a receptacle.
        objects: Indices into `WorldState.object_names`.
        rooms: Indices into `WorldState.room_names`.
    """

    action: str
    objects: Sequence[int] = ()
    rooms: Sequence[int] = ()
    encoded: bytes = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.action, str) or self.action not in SUBGOAL_ACTIONS:
            raise _make_field_error("Subgoal.action", f"one of {', '.join(map(repr, SUBGOAL_ACTIONS))}", self.action)
        objects, rooms = _convert_indices("objects", self.objects), _convert_indices("rooms", self.rooms)
        if not (objects or rooms):
            raise UserError("Subgoal.objects and Subgoal.rooms are both empty. Return None to get another world.")
        if rooms and self.action in INTERACTION_ACTIONS:
            raise _make_field_error("Subgoal.rooms", f"empty if Subgoal.action is {self.action!r}", list(rooms))
        vars(self).update(objects=objects, rooms=rooms, encoded=encode_subgoal(self.action, objects, rooms))


@dataclass(frozen=True)
class Mission:
    """What one episode asks of the agent.

    Args:
        text: The instruction that the agent observes.
        subgoals: They must be satisfied in this order.
        goal: The name under which the episode is scored, so that several texts can share one. By default, `text`.
        kind: One of the sampler's `kinds`, if it has any. Success is also reported for each kind.
    """

    text: str
    subgoals: Sequence[Subgoal]
    goal: str = ""
    kind: str | None = None
    encoded: bytes = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        text, subgoals = self.text, self.subgoals
        if not isinstance(text, str) or not text.strip() or len(text) > MAX_INSTRUCTION_LENGTH:
            raise _make_field_error("Mission.text", f"a string of 1 to {MAX_INSTRUCTION_LENGTH:,} characters", text)
        if not isinstance(self.goal, str):
            raise _make_field_error("Mission.goal", "a string", self.goal)
        if not isinstance(subgoals, (list, tuple)) or not 1 <= len(subgoals) <= MAX_SUBGOALS:
            raise _make_field_error("Mission.subgoals", f"a list of 1 to {MAX_SUBGOALS} Subgoal objects", subgoals)
        encoded = b""
        for index, subgoal in enumerate(subgoals):
            if not isinstance(subgoal, Subgoal):
                raise _make_field_error(f"Mission.subgoals[{index}]", "a Subgoal", subgoal)
            encoded += subgoal.encoded
        # `rng.choice` returns NumPy strings, which a checkpoint cannot store.
        goal, kind = str(self.goal or text), self.kind and str(self.kind)
        vars(self).update(text=str(text), subgoals=tuple(subgoals), goal=goal, kind=kind, encoded=encoded)
