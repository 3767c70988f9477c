"""Samples each episode's objects, and then a mission for them.

The goal is uniform over the objects that can be described. If distractors were derived from a goal instead, the goal
would be the object most similar to the others, and could be identified without the instruction.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from lgrl.envs.navigation.compiling import compiled
from lgrl.envs.navigation.language.instruction import ATTRIBUTE_VALUES, VARIATION_COUNT
from lgrl.envs.navigation.language.meaning import (
    ATTRIBUTES,
    NEGATION,
    ORDER,
    RELATIONS,
    WILDCARD,
    fill_attribute_masks,
    find_satisfying_objects,
    is_minimal,
    is_unambiguous,
)
from lgrl.envs.navigation.sampling import sample_integer, sample_uniform
from lgrl.envs.navigation.scene import MISSION_KINDS, MissionRules
from lgrl.envs.navigation.scene_layout import LayoutParams, sample_start_position
from lgrl.envs.navigation.state import EnvState
from lgrl.envs.simulator import NO_INDEX

# A record is a mission as integers: its kind, its six words, the variation of its wording, and its objects' slots.
KIND, VARIATION, FIRST_SLOT, SECOND_SLOT, RECORD_SIZE = 0, 7, 8, 9, 10
_COLOUR_COUNT, _SHAPE_COUNT = len(ATTRIBUTE_VALUES[1]), len(ATTRIBUTE_VALUES[2])
SUCCESS, NO_MISSION, NO_PAIR_PLACEMENT = range(3)  # the results of `sample_missions`
_MINIMAL_REQUEST_ATTEMPTS = 2000  # after these, a requested mission may have redundant words
_PAIR_ATTEMPTS_PER_START = 20_000
_SEPARATION_FACTOR = 1.75  # times `next_to`: the minimum distance between objects that are not next to each other
_WEIGHT_PER_WORD = 3.0  # multiplies the sampling weight, as short descriptions would otherwise dominate


class Grammar(NamedTuple):
    """A scene's mission rules in a form that Numba reads."""

    kinds: np.ndarray
    values: np.ndarray  # [attribute, index]: the allowed values
    counts: np.ndarray  # [attribute]
    new_pairs: np.ndarray  # [colour, shape], with a last row and column for WILDCARD
    names_new_pair: bool  # True: every mission names a new pair. False: none does
    next_to: float


def create_grammar(missions: MissionRules, names_new_pair: bool = False) -> Grammar:
    value_pairs = zip(ATTRIBUTE_VALUES, (missions.sizes, missions.colours, missions.shapes), strict=True)
    value_indices = [sorted(set(map(values.index, allowed))) for values, allowed in value_pairs]
    new_pairs = np.zeros((_COLOUR_COUNT + 1, _SHAPE_COUNT + 1), bool)
    for colour, shape in missions.new_pairs:
        new_pairs[ATTRIBUTE_VALUES[1].index(colour), ATTRIBUTE_VALUES[2].index(shape)] = True
    return Grammar(
        kinds=np.array(list(map(MISSION_KINDS.index, missions.kinds))),
        values=np.array([np.resize(allowed, max(_COLOUR_COUNT, _SHAPE_COUNT)) for allowed in value_indices]),
        counts=np.array(list(map(len, value_indices))),
        new_pairs=new_pairs,
        names_new_pair=names_new_pair,
        next_to=float(missions.next_to),
    )


@compiled
def _get_mesh_id(objects: np.ndarray, index: int) -> int:
    return (objects[index, 0] * _COLOUR_COUNT + objects[index, 1]) * _SHAPE_COUNT + objects[index, 2]


@compiled
def _sample_objects(palette: np.ndarray, counts: np.ndarray, rng: np.ndarray, kind: int, objects: np.ndarray) -> None:
    """Fill `objects` from two to four colours and shapes, so that a single word is often ambiguous.

    Only a relation can distinguish equal objects, so objects are distinct unless `kind` is RELATIONS.
    """
    while True:
        palette_sizes = (
            counts[0],
            min(2 + sample_integer(rng, 3), counts[1]),
            min(2 + sample_integer(rng, 3), counts[2]),
        )
        if palette_sizes[0] * palette_sizes[1] * palette_sizes[2] >= len(objects):
            break
        if min(4, counts[1]) * min(4, counts[2]) * counts[0] < len(objects):
            palette_sizes = counts[0], counts[1], counts[2]
            break
    for attribute in range(3):
        for position in range(palette_sizes[attribute]):
            other_index = position + sample_integer(rng, counts[attribute] - position)
            palette[attribute, position], palette[attribute, other_index] = (
                palette[attribute, other_index],
                palette[attribute, position],
            )
    index = 0
    while index < len(objects):
        for attribute in range(3):
            objects[index, attribute] = palette[attribute, sample_integer(rng, palette_sizes[attribute])]
        is_duplicate = False
        for other_index in range(0 if kind == RELATIONS else index):
            is_duplicate |= _get_mesh_id(objects, other_index) == _get_mesh_id(objects, index)
        index += not is_duplicate


@compiled
def _sample_description(
    grammar: Grammar,
    rng: np.ndarray,
    objects: np.ndarray,
    attribute_masks: np.ndarray,
    words: np.ndarray,
    record: np.ndarray,
    goal_slot: int,
    other_slot: int,
) -> bool:
    """Write a random minimal instruction for `goal_slot` to `record`. Return False if none exists.

    `other_slot` is the object of the second description.
    """
    kind, total_weight, new_pairs = record[KIND], 0.0, grammar.new_pairs
    for first_attributes in range(1, 8):  # bit masks of the attributes to name
        for second_attributes in range(1, 8):
            if (kind == ATTRIBUTES and second_attributes > 1) or (
                kind == NEGATION and second_attributes & (second_attributes - 1)
            ):
                continue
            word_count = 0
            for attribute in range(3):
                in_first, in_second = (
                    first_attributes >> attribute & 1,
                    second_attributes >> attribute & (kind != ATTRIBUTES),
                )
                words[attribute] = objects[goal_slot, attribute] if in_first else WILDCARD
                words[3 + attribute] = objects[other_slot, attribute] if in_second else WILDCARD
                word_count += in_first + in_second
            if find_satisfying_objects(attribute_masks, kind, words) != (
                1 << goal_slot,
                1 << other_slot if kind == ORDER else 0,
            ):
                continue
            names_new_pair = new_pairs[words[1], words[2]] or new_pairs[words[4], words[5]]
            if names_new_pair == grammar.names_new_pair and is_minimal(attribute_masks, kind, words):
                total_weight += _WEIGHT_PER_WORD**word_count
                if sample_uniform(rng, 0, total_weight) < _WEIGHT_PER_WORD**word_count:
                    for position in range(6):
                        record[1 + position] = words[position]
    return total_weight > 0


@compiled
def _apply_request(rng: np.ndarray, record: np.ndarray, objects: np.ndarray) -> None:
    """Give objects 0 and 1 the attributes in `record`, and the distractors a random subset of them."""
    for index in range(len(objects)):
        start = 1 if index % 2 == 0 or record[KIND] == ATTRIBUTES else 4
        is_target = index == 0 or (index == 1 and record[KIND] != ATTRIBUTES)
        for attribute in range(3):
            word = record[start + attribute]
            if word == WILDCARD and record[KIND] == NEGATION:
                word = record[1 + attribute]
            if word != WILDCARD and (is_target or sample_integer(rng, 2)):
                objects[index, attribute] = word


@compiled
def _place_pairs(
    layout_params: LayoutParams, next_to: float, rng: np.ndarray, pose: np.ndarray, object_poses: np.ndarray
) -> bool:
    """Try to place each odd slot at distance `next_to` from the previous one and far from all others."""
    x0, x1, z0, z1, from_start, _ = layout_params.scatter
    for index in range(len(object_poses)):
        is_valid = False
        for _attempt in range(20):
            x, z = sample_uniform(rng, x0, x1), sample_uniform(rng, z0, z1)
            if index % 2:
                angle = sample_uniform(rng, -math.pi, math.pi)
                x, z = (
                    object_poses[index - 1, 0] + next_to * math.cos(angle),
                    object_poses[index - 1, 1] + next_to * math.sin(angle),
                )
            is_valid = x0 <= x <= x1 and z0 <= z <= z1 and (x - pose[0]) ** 2 + (z - pose[1]) ** 2 >= from_start**2
            for other_slot in range(index - index % 2):
                is_valid &= (x - object_poses[other_slot, 0]) ** 2 + (z - object_poses[other_slot, 1]) ** 2 >= (
                    _SEPARATION_FACTOR * next_to
                ) ** 2
            if is_valid:
                object_poses[index, 0], object_poses[index, 1] = x, z
                break
        if not is_valid:
            return False
    return True


@compiled
def sample_missions(
    grammar: Grammar,
    layout_params: LayoutParams,
    state: EnvState,
    env_indices: np.ndarray,
    seeds: np.ndarray,
    records: np.ndarray,
    max_attempts: int,
) -> int:
    """Sample objects and missions for new episodes. A record is a request unless its kind is WILDCARD.

    Return SUCCESS, or the stage that exhausted `max_attempts`. An unlimited count needs a prior check by `feasibility`.
    """
    rng, words = np.empty(1, np.uint64), np.empty(6, np.int64)
    objects, attribute_masks = (
        np.empty((state.mesh_ids.shape[1], 3), np.int64),
        np.empty((3, grammar.values.shape[1] + 1), np.int64),
    )
    for index, env_index in enumerate(env_indices):
        rng[0], record, palette = ~np.uint64(seeds[index]), records[index], grammar.values.copy()
        is_requested, is_valid = record[KIND] != WILDCARD, False
        record[VARIATION] = sample_integer(rng, VARIATION_COUNT)
        if not is_requested:
            record[KIND] = grammar.kinds[sample_integer(rng, len(grammar.kinds))]
        for attempt in range(max_attempts):
            _sample_objects(palette, grammar.counts, rng, record[KIND], objects)
            if is_requested:
                _apply_request(rng, record, objects)
            fill_attribute_masks(objects, attribute_masks)
            if is_requested:  # it may have more words than any set of this many objects needs
                is_valid = is_unambiguous(attribute_masks, record[KIND], record[1:7])
                is_valid = is_valid and (
                    attempt > _MINIMAL_REQUEST_ATTEMPTS or is_minimal(attribute_masks, record[KIND], record[1:7])
                )
            else:
                object_count = len(objects)
                goal_slot = sample_integer(
                    rng, object_count - object_count % 2 if record[KIND] == RELATIONS else object_count
                )
                other_slot = (
                    goal_slot ^ 1
                    if record[KIND] == RELATIONS
                    else (goal_slot + 1 + sample_integer(rng, object_count - 1)) % object_count
                )
                is_valid = _sample_description(
                    grammar, rng, objects, attribute_masks, words, record, goal_slot, other_slot
                )
            if is_valid:
                break
        if not is_valid:
            return NO_MISSION
        pose, attempt_count = state.pose[env_index], 0
        while record[KIND] == RELATIONS and not _place_pairs(
            layout_params, grammar.next_to, rng, pose, state.object_poses[env_index]
        ):
            attempt_count += 1
            if attempt_count >= max_attempts:
                return NO_PAIR_PLACEMENT
            if attempt_count > _PAIR_ATTEMPTS_PER_START:  # this start position may allow no placement
                sample_start_position(layout_params, rng, pose)
        for slot in range(len(objects)):
            state.mesh_ids[env_index, slot] = _get_mesh_id(objects, slot)
        first_mask, second_mask = find_satisfying_objects(attribute_masks, record[KIND], record[1:7])
        record[FIRST_SLOT], record[SECOND_SLOT] = (
            trailing_zeros(first_mask),
            trailing_zeros(second_mask) if second_mask else NO_INDEX,
        )
    return SUCCESS


@compiled
def describe_reached_objects(grammar: Grammar, mesh_ids: np.ndarray, seed: int, record: np.ndarray) -> bool:
    """Complete a record that has an episode's kind and the slots that it reached. Return False if none describes them.

    If one object has no mission of that kind, it is described by its attributes.
    """
    rng, words, object_count = np.empty(1, np.uint64), np.empty(6, np.int64), len(mesh_ids)
    objects, attribute_masks = (
        np.empty((object_count, 3), np.int64),
        np.empty((3, grammar.values.shape[1] + 1), np.int64),
    )
    rng[0], goal_slot = np.uint64(seed) ^ np.uint64(1), record[FIRST_SLOT]
    for slot, mesh_id in enumerate(mesh_ids):
        objects[slot, 0], objects[slot, 1] = divmod(mesh_id // _SHAPE_COUNT, _COLOUR_COUNT)
        objects[slot, 2] = mesh_id % _SHAPE_COUNT
    fill_attribute_masks(objects, attribute_masks)
    record[VARIATION], other_slot = (
        sample_integer(rng, VARIATION_COUNT),
        (goal_slot + 1 + sample_integer(rng, object_count - 1)) % object_count,
    )
    if record[SECOND_SLOT] != NO_INDEX:
        return _sample_description(
            grammar, rng, objects, attribute_masks, words, record, goal_slot, record[SECOND_SLOT]
        )
    other_slot = goal_slot ^ 1 if record[KIND] == RELATIONS else other_slot
    if (
        record[KIND] != ORDER
        and other_slot < object_count
        and _sample_description(grammar, rng, objects, attribute_masks, words, record, goal_slot, other_slot)
    ):
        return True
    record[KIND] = ATTRIBUTES
    return _sample_description(grammar, rng, objects, attribute_masks, words, record, goal_slot, goal_slot)
