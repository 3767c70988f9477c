"""Computes which objects satisfy an instruction. A set of objects is a bit mask over their slots.

An instruction is its `kind` and six `words`: the size, colour and shape of each of its two descriptions.
"""

import numpy as np

from lgrl.envs.navigation.compiling import compiled

WILDCARD = -1  # the value of an omitted word
ATTRIBUTES, RELATIONS, ORDER, NEGATION = range(4)  # indices into `scene.MISSION_KINDS`


@compiled
def fill_attribute_masks(objects: np.ndarray, attribute_masks: np.ndarray) -> None:
    """Set `attribute_masks[attribute, value]` to the objects with that value, and the WILDCARD column to all."""
    attribute_masks[:] = 0
    for index in range(len(objects)):
        for attribute in range(3):
            attribute_masks[attribute, objects[index, attribute]] |= 1 << index
            attribute_masks[attribute, WILDCARD] |= 1 << index


@compiled
def find_satisfying_objects(attribute_masks: np.ndarray, kind: int, words: np.ndarray) -> tuple[int, int]:
    """Return the masks of the objects that satisfy the first subgoal and the second, which only ORDER has."""
    first = attribute_masks[0, words[0]] & attribute_masks[1, words[1]] & attribute_masks[2, words[2]]
    second = attribute_masks[0, words[3]] & attribute_masks[1, words[4]] & attribute_masks[2, words[5]]
    if kind == RELATIONS:  # objects 0 and 1 are next to each other, then 2 and 3, and so on
        return first & ((second & 0x5555) << 1 | (second & 0xAAAA) >> 1), 0
    if kind == NEGATION and max(words[3], words[4], words[5]) != WILDCARD:
        return first & ~second, 0
    return first, second if kind == ORDER else 0


@compiled
def is_unambiguous(attribute_masks: np.ndarray, kind: int, words: np.ndarray) -> bool:
    """Return True if exactly one object satisfies the instruction, or for ORDER one distinct object per subgoal."""
    first, second = find_satisfying_objects(attribute_masks, kind, words)
    return (
        first != 0
        and first != second
        and first & (first - 1) == second & (second - 1) == 0
        and (second != 0) == (kind == ORDER)
    )


@compiled
def is_minimal(attribute_masks: np.ndarray, kind: int, words: np.ndarray) -> bool:
    """Return True if omitting any one of `words` changes the set of satisfying objects."""
    expected_masks = find_satisfying_objects(attribute_masks, kind, words)
    for word_index in range(6):
        word, words[word_index] = words[word_index], WILDCARD
        reduced_masks = find_satisfying_objects(attribute_masks, kind, words)
        words[word_index] = word
        if word != WILDCARD and reduced_masks == expected_masks:
            return False
    return True
