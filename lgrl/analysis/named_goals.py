"""Finds the goals whose names occur in a sentence. It matches words, and does not interpret the sentence."""

from collections.abc import Callable, Sequence

from lgrl.envs.navigation import HomesTask, NavigationTask
from lgrl.envs.navigation.homes.goals import Goal
from lgrl.envs.navigation.language.instruction import parse_instruction
from lgrl.envs.navigation.language.meaning import ATTRIBUTES
from lgrl.envs.task import Task
from lgrl.errors import UserError
from lgrl.goals.words import split_words

_MAX_PHRASE_WORDS = 20  # exceeds the length of the levels' longest instruction


def find_named_goal(task: Task, sentence: str) -> str | None:
    """Return the one goal that `sentence` names, or None.

    Raises `UserError` if it names several and the task generates its rooms, since those are generated for one goal.
    """
    words = split_words(sentence)
    if isinstance(task, NavigationTask) and task.has_grammar:
        goals = _match_phrases(words, _parse_level_phrase)
    else:
        goals_by_words = {tuple(split_words(goal)): goal for goal in task.targets}
        goals = _match_phrases(words, lambda phrase: goals_by_words.get(tuple(phrase)))
        if not isinstance(task, HomesTask):
            return goals[0] if len(goals) == 1 else None
        goals = _merge_object_and_room(task, goals)
    if len(goals) > 1:
        raise UserError(
            f"The sentence is ambiguous: it names {' and '.join(map(repr, goals))}. "
            "Choose the goal to set the rooms up for with --goal."
        )
    return goals[0] if goals else None


def _match_phrases(words: Sequence[str], parse_phrase: Callable[[Sequence[str]], str | None]) -> list[str]:
    """Return the distinct goals of the longest phrases that `parse_phrase` accepts, from left to right."""
    goals, start = [], 0
    while start < len(words):
        for end in range(min(start + _MAX_PHRASE_WORDS, len(words)), start, -1):
            if goal := parse_phrase(words[start:end]):
                goals.append(goal)
                break
        start = end  # start + 1 if no phrase matched
    return list(dict.fromkeys(goals))


def _parse_level_phrase(words: Sequence[str]) -> str | None:
    """Some relations parse only after a verb. A size or colour without a noun, as in "the blue one", counts too."""
    phrase = " ".join(words)
    instruction = parse_instruction(phrase) or parse_instruction(f"find {phrase}")
    if (
        instruction is None
        and (without_noun := parse_instruction(f"{phrase} thing"))
        and without_noun.kind == ATTRIBUTES
    ):
        instruction = without_noun
    return instruction.name if instruction and instruction.name != "thing" else None


def _merge_object_and_room(task: HomesTask, names: list[str]) -> list[str]:
    """Return one goal for "the kitchen sink", and for "the fridge in the kitchen", where all fridges are."""
    objects = task.world.catalogue.objects
    if len(names) == 2:
        for kind, room in (names, names[::-1]):
            if kind in objects and (name := Goal(kind, room).name) in task.targets:
                return [name]
            if kind in objects and list(objects[kind].rooms) == [room]:
                return [kind]
    return names
