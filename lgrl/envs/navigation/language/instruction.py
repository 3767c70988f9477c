"""The `Instruction` type, with its formatting and parsing.

The sentence templates and synonyms are model-written. The held-out ones were fixed before any agent was trained.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from lgrl.envs.navigation import shapes
from lgrl.envs.navigation.language.meaning import (
    NEGATION,
    ORDER,
    WILDCARD,
    fill_attribute_masks,
    find_satisfying_objects,
)
from lgrl.envs.navigation.scene import MISSION_KINDS
from lgrl.goals.words import split_words

Description = tuple[int, int, int]  # the indices of a size, a colour and a shape, each of which may be WILDCARD
ATTRIBUTE_VALUES = (tuple(shapes.SIZES), tuple(shapes.COLOURS), shapes.SHAPES)
_GENERIC_NOUN = "thing"  # replaces a WILDCARD shape


class _Wording(NamedTuple):
    commands: tuple[str, ...]
    relations: tuple[str, ...]
    orders: tuple[str, ...]
    negations: tuple[str, ...]
    synonyms: dict[str, str]

    def list_templates(self, kind: int) -> list[str]:
        """Return the templates of `kind`, with the placeholders {a} and {b} for the two descriptions."""
        phrases = [("{a}",), self.relations, (), self.negations][kind]
        return (
            list(self.orders)
            if kind == ORDER
            else [command.replace("{}", phrase) for command, phrase in product(self.commands, phrases)]
        )


_CANONICAL_WORDING = _Wording(("{}",), ("{a} next to {b}",), ("{a}, then {b}",), ("{a} that is not {b}",), {})
_TRAINING_WORDING = _Wording(
    commands=("go to {}", "walk to {}", "find {}", "reach {}", "your goal is {}"),
    relations=("{a} next to {b}", "{a} beside {b}"),
    orders=(
        "go to {a}, then {b}",
        "go to {b} after {a}",
        "walk to {a} before {b}",
        "before you reach {b}, reach {a}",
        "first find {a}, and then find {b}",
        "after {a}, your goal is {b}",
    ),
    negations=("{a} that is not {b}", "{a} which is not {b}"),
    synonyms={"small": "little", "large": "big", _GENERIC_NOUN: "object"},
)
_NEW_WORDING = _Wording(
    commands=("head toward {}", "approach {}", "make your way to {}"),
    relations=("{a} adjacent to {b}", "{a} near {b}"),
    orders=(
        "head toward {a}, followed by {b}",
        "approach {b} once you have visited {a}",
        "start at {a} and end at {b}",
    ),
    negations=("{a} that is anything but {b}", "{a} that is definitely not {b}"),
    synonyms={
        **{"small": "tiny", "large": "huge", _GENERIC_NOUN: "item"},
        **{"red": "crimson", "green": "emerald", "blue": "azure", "yellow": "golden", "purple": "violet"},
        **{"white": "ivory", "box": "cube", "ball": "sphere", "pillar": "column", "mushroom": "toadstool"},
    },
)
_TEMPLATES = {
    is_new: [wording.list_templates(kind) for kind in range(len(MISSION_KINDS))]
    for is_new, wording in enumerate((_TRAINING_WORDING, _NEW_WORDING))
}
VARIATION_COUNT = 720  # divisible by each template count times its synonym choices, so that sampling is uniform


class Instruction(NamedTuple):
    """`second` is the object that `first` is next to, or the one to reach after it, or the value that it must lack."""

    kind: int  # an index into MISSION_KINDS
    first: Description
    second: Description = (WILDCARD, WILDCARD, WILDCARD)

    @property
    def name(self) -> str:
        """The canonical text, which is the goal name in scores."""
        return self._fill_template(_CANONICAL_WORDING.list_templates(self.kind)[0], {}, "")

    def format_sentence(self, variation: int = 0, is_new: bool = False) -> str:
        """Return a sentence. With `is_new`, it has a held-out template, and one held-out synonym if any applies."""
        templates = _TEMPLATES[is_new][self.kind]
        synonym_choice, template_index = divmod(variation, len(templates))
        if not is_new:
            return self._fill_template(
                templates[template_index], _TRAINING_WORDING.synonyms if synonym_choice % 2 else {}, "the "
            )
        replaceable = [word for word in split_words(self.name) if word in _NEW_WORDING.synonyms]
        replaced_words = replaceable[synonym_choice % len(replaceable) :][:1] if replaceable else []
        return self._fill_template(
            templates[template_index], {word: _NEW_WORDING.synonyms[word] for word in replaced_words}, "the "
        )

    def _fill_template(self, template: str, synonyms: dict[str, str], article: str) -> str:
        def format_description(description: Description, has_noun: bool = True) -> str:
            words = [
                values[value_index]
                for values, value_index in zip(ATTRIBUTE_VALUES, description, strict=True)
                if value_index != WILDCARD
            ]
            return " ".join(
                synonyms.get(word, word) for word in words + [_GENERIC_NOUN] * (has_noun and description[2] == WILDCARD)
            )

        second = article + format_description(self.second)
        if self.kind == NEGATION:
            second = format_description(self.second, has_noun=False)
            second = second if self.second[2] == WILDCARD else f"{'an' if second.startswith('hour') else 'a'} {second}"
        return template.format(a=article + format_description(self.first), b=second)

    def find_matching_objects(self, objects: Sequence[Description]) -> tuple[list[int], list[int]]:
        """Return the indices that satisfy the first subgoal and the second. Objects 2n and 2n + 1 are adjacent."""
        attribute_masks = np.zeros((3, len(shapes.SHAPES) + 1), np.int64)
        fill_attribute_masks(np.array(objects), attribute_masks)
        first_mask, second_mask = find_satisfying_objects(
            attribute_masks, self.kind, np.array([*self.first, *self.second])
        )
        return tuple(
            [index for index in range(len(objects)) if mask >> index & 1] for mask in (first_mask, second_mask)
        )  # type: ignore[return-value]


def get_object_name(mesh_id: int) -> str:
    return _list_object_names()[mesh_id]


@cache
def get_mesh_id(name: str) -> int:
    return _list_object_names().index(name)


@cache
def _list_object_names() -> list[str]:
    return list(map(" ".join, product(*ATTRIBUTE_VALUES)))


def _normalise_sentence(text: str) -> str:
    return " ".join(word for word in split_words(text) if word not in ("a", "an", "the", "please"))


@cache
def _compile_patterns() -> list[tuple[int, re.Pattern[str]]]:
    size, colour, shape = ("|".join(values) for values in ATTRIBUTE_VALUES)
    patterns = []
    for kind, wording in product(range(len(MISSION_KINDS)), (_CANONICAL_WORDING, _TRAINING_WORDING, _NEW_WORDING)):
        description_pattern = f"(?:(?:{size}) )?(?:(?:{colour}) )?(?:{shape}|{_GENERIC_NOUN})"
        second_pattern = f"{size}|{colour}|{shape}" if kind == NEGATION else description_pattern
        for template in wording.list_templates(kind):
            pattern = re.escape(_normalise_sentence(template.format(a="first0", b="second0")))
            pattern = pattern.replace("first0", f"(?P<a>{description_pattern})").replace(
                "second0", f"(?P<b>{second_pattern})"
            )
            patterns.append((kind, re.compile(pattern)))
    return patterns


@lru_cache(maxsize=4096)
def parse_instruction(text: str) -> Instruction | None:
    """Parse a canonical name or any wording. Return None if `text` matches no template."""
    canonical_words = {
        synonym: word for wording in (_TRAINING_WORDING, _NEW_WORDING) for word, synonym in wording.synonyms.items()
    }
    canonical_text = " ".join(canonical_words.get(word, word) for word in _normalise_sentence(text).split())
    for kind, pattern in _compile_patterns():
        if match := pattern.fullmatch(canonical_text):
            phrases = (match.groupdict().get(key, "").split() for key in "ab")
            descriptions = (
                tuple(
                    next((values.index(word) for word in words if word in values), WILDCARD)
                    for values in ATTRIBUTE_VALUES
                )
                for words in phrases
            )
            return Instruction(kind, *descriptions)  # type: ignore[arg-type]
    return None


@cache
def list_covering_sentences() -> list[str]:
    """Return sentences that together contain every word of every wording, including the longest sentences."""
    single_word_descriptions = [
        description
        for description in product(*(range(WILDCARD, len(values)) for values in ATTRIBUTE_VALUES))
        if description.count(WILDCARD) == 2
    ]
    longest = [(0, colour, ATTRIBUTE_VALUES[2].index("hourglass")) for colour in range(len(ATTRIBUTE_VALUES[1]))]
    pairs = [
        *((description, description) for description in single_word_descriptions),
        *((description, (WILDCARD, WILDCARD, description[2])) for description in longest),
    ]
    sentences = (
        Instruction(kind, first, second if kind == NEGATION else first).format_sentence(variation, is_new)  # type: ignore[arg-type]
        for is_new, kind, (first, second) in product((False, True), range(len(MISSION_KINDS)), pairs)
        for variation in range((3 if is_new else 2) * len(_TEMPLATES[is_new][kind]))
    )
    return list(dict.fromkeys(sentences))
