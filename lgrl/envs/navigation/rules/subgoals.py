"""A subgoal as an int64 array: its action id, a bit mask of objects, and a bit mask of rooms."""

from collections.abc import Iterable

import numpy as np

from lgrl.envs.navigation.compiling import rule

SUBGOAL_ACTIONS = {"go_to": 1, "stop_at": 2, "pick_up": 3, "put_on": 4}
NO_SUBGOAL, GO_TO, STOP_AT, PICK_UP, PUT_ON = 0, *SUBGOAL_ACTIONS.values()
MAX_SUBGOALS = 8
MASK_WORDS = 4
MASK_BITS = 64 * MASK_WORDS
ACTION, OBJECT_MASK, ROOM_MASK = 0, 1, 1 + MASK_WORDS  # offsets in a subgoal
SUBGOAL_SIZE = 1 + 2 * MASK_WORDS


def encode_subgoal(action: str, objects: Iterable[int], rooms: Iterable[int]) -> bytes:
    """Return the array's content as little-endian bytes, which are cheaper to concatenate than arrays."""
    value = SUBGOAL_ACTIONS[action]
    for offset, indices in ((OBJECT_MASK, objects), (ROOM_MASK, rooms)):
        for index in indices:
            value |= 1 << 64 * offset + index
    return value.to_bytes(8 * SUBGOAL_SIZE, "little")


def stack_missions(encoded_missions: list[bytes]) -> np.ndarray:
    """Return [mission, MAX_SUBGOALS, SUBGOAL_SIZE] from each mission's concatenated subgoals."""
    content = b"".join([encoded.ljust(8 * MAX_SUBGOALS * SUBGOAL_SIZE, b"\0") for encoded in encoded_missions])
    return np.ndarray((len(encoded_missions), MAX_SUBGOALS, SUBGOAL_SIZE), "<i8", content)


def _unpack_bits(words: np.ndarray, bit_count: int) -> np.ndarray:
    bits = np.arange(bit_count)
    return (words[..., bits // 64] >> bits % 64 & 1).astype(bool)


def unpack_object_masks(subgoals: np.ndarray, slot_count: int) -> np.ndarray:
    """Return booleans [..., slot] for subgoals [..., SUBGOAL_SIZE]."""
    return _unpack_bits(subgoals[..., OBJECT_MASK:], slot_count)


def unpack_room_masks(subgoals: np.ndarray, room_count: int) -> np.ndarray:
    return _unpack_bits(subgoals[..., ROOM_MASK:], room_count)


@rule
def is_interaction(subgoal: np.ndarray) -> bool:
    return subgoal[ACTION] >= PICK_UP


@rule
def has_object(subgoal: np.ndarray, slot: int) -> bool:
    return subgoal[OBJECT_MASK + (slot >> 6)] >> (slot & 63) & 1 != 0


@rule
def has_room(subgoal: np.ndarray, room: int) -> bool:
    return subgoal[ROOM_MASK + (room >> 6)] >> (room & 63) & 1 != 0


@rule
def has_any_room(subgoal: np.ndarray) -> bool:
    bits = 0
    for word in range(MASK_WORDS):
        bits |= subgoal[ROOM_MASK + word]
    return bits != 0


@rule
def add_object(subgoal: np.ndarray, slot: int) -> None:
    subgoal[OBJECT_MASK + (slot >> 6)] |= 1 << (slot & 63)


@rule
def add_room(subgoal: np.ndarray, room: int) -> None:
    subgoal[ROOM_MASK + (room >> 6)] |= 1 << (room & 63)
