"""A task's goals as integer labels: a pattern's index, and then a value's index for each field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from lgrl.goals.templates import REFERENCE

NO_GOAL = 0  # the pattern index of a sentence that asks for no goal

type ParsedGoal = tuple[str, Mapping[str, str]]  # a pattern, and its fields' values


@dataclass(frozen=True)
class GoalSchema:
    patterns: list[str]  # the entry at NO_GOAL is empty
    values: dict[str, list[str]]  # by field

    @staticmethod
    def from_goals(goals: Sequence[ParsedGoal]) -> GoalSchema:
        values: dict[str, set[str]] = {}
        for _, fields in goals:
            for field, value in fields.items():
                values.setdefault(field, set()).add(value)
        patterns = sorted({pattern for pattern, _ in goals})
        return GoalSchema(["", *patterns], {field: sorted(values[field]) for field in sorted(values)})

    @cached_property
    def _value_indices(self) -> dict[str, dict[str, int]]:
        return {field: {value: index for index, value in enumerate(values)} for field, values in self.values.items()}

    def to_label(self, goal: ParsedGoal) -> list[int]:
        """A field that the pattern lacks gets index 0."""
        pattern, fields = goal
        indices = (self._value_indices[field][fields[field]] if field in fields else 0 for field in self.values)
        return [self.patterns.index(pattern), *indices]

    def to_goal_name(self, label: Sequence[int]) -> str | None:
        fields = {field: values[index] for (field, values), index in zip(self.values.items(), label[1:], strict=True)}
        return REFERENCE.sub(lambda match: fields[match[1]], self.patterns[label[0]]) or None

    @property
    def field_masks(self) -> list[list[bool]]:
        """[pattern, label column]: whether the column applies to a goal of that pattern."""
        return [[True, *(f"<{field}>" in pattern for field in self.values)] for pattern in self.patterns]

    @cached_property
    def class_features(self) -> list[list[list[int]]]:
        """For each label column and class, its feature ids: one for the class itself, and one for each of its words."""
        columns = [[[index] for index in range(len(self.patterns))]]
        for values in self.values.values():
            word_ids = {word: index for index, word in enumerate(dict.fromkeys(" ".join(values).split()), len(values))}
            columns.append([[index, *map(word_ids.__getitem__, value.split())] for index, value in enumerate(values)])
        return columns
