"""The goals of a task and the labelled sentences on which an `AlignedEncoder` is trained."""

import random
import re
from collections import Counter
from contextlib import closing
from functools import cache

import torch
from torch import Tensor

from lgrl.envs.episodes import EpisodeSet
from lgrl.envs.task import FIRST_TRAINING_SEED, NEW_WORDING, Task
from lgrl.goals.corpus import read_corpus
from lgrl.goals.goal_schema import NO_GOAL, GoalSchema, ParsedGoal
from lgrl.goals.paraphrases import ParaphraseSampler, add_typo

_OWN_WORDING_PROBABILITY, _NO_GOAL_PROBABILITY, _OVERSPECIFIED_PROBABILITY = 0.05, 0.1, 0.3
_MAX_GOAL_CLASSES = 500
_MAX_ATTEMPTS = 20  # to sample a sentence without a held-out word
_WORD = re.compile(r"\w+")
_MIN_STEM_LENGTH = 4  # a held-out word of this length also excludes the words that start with it


class AlignmentData:
    def __init__(self, task: Task, corpus: str, episode_count: int, seed: int) -> None:
        """A task that does not list its goals is asked for those of `episode_count` training episodes."""
        self._task, self.rng = task, random.Random(seed)
        self.missions = _list_missions(task, episode_count)  # (goal, text) pairs
        goals = list(dict.fromkeys(goal for goal, _ in self.missions))
        self._sampler = ParaphraseSampler(read_corpus(corpus, task.targets), goals, self.rng)
        parsed_goals = list(map(self._parse_goal, goals))
        self.schema = GoalSchema.from_goals(parsed_goals)
        self._labels = dict(zip(goals, map(self.schema.to_label, parsed_goals), strict=True))
        self._list_overspecified_goals = cache(task.list_overspecified_goals)
        self.no_goal_label = [NO_GOAL] + [0] * len(self.schema.values)

    def _parse_goal(self, goal: str) -> ParsedGoal:
        """The goals of a short list are the values of one field, so that the parser can give no other goal."""
        pattern, fields, _ = self._sampler.match_goal(goal)
        return ("<goal>", {"goal": goal}) if 0 < len(self._task.targets) <= _MAX_GOAL_CLASSES else (pattern, fields)

    def get_mission_labels(self) -> list[list[int]]:
        return [self._labels[goal] for goal, _ in self.missions]

    def sample_sentences(self, count: int, typo_probability: float, is_zero_shot: bool) -> tuple[list[str], Tensor]:
        """Return sentences and their labels. With `is_zero_shot`, none has a word that only held-out wordings have."""
        held_out_words = self._compile_held_out_words() if is_zero_shot else None
        texts, labels = [], []
        for goal, own_text in self.rng.choices(self.missions, self._get_mission_weights(), k=count):
            text, label = own_text, self._labels[goal]
            for _ in range(0 if self.rng.random() < _OWN_WORDING_PROBABILITY else _MAX_ATTEMPTS):
                sentence, sentence_label = self._sample_sentence(goal)
                if self.rng.random() < typo_probability:
                    sentence = add_typo(sentence, self.rng)
                if sentence.strip() and not (held_out_words and held_out_words.search(sentence)):
                    text, label = sentence, sentence_label
                    break
            texts.append(text)
            labels.append(label)
        return texts, torch.tensor(labels)

    def _get_mission_weights(self) -> list[float] | None:
        """A list has far more goals of a pattern with more fields, so there each pattern gets an equal share."""
        patterns = [label[0] for label in self.get_mission_labels()]
        counts = Counter(patterns)
        return [1 / counts[pattern] for pattern in patterns] if self._task.targets else None

    def _sample_sentence(self, goal: str) -> tuple[str, list[int]]:
        if self.rng.random() < _NO_GOAL_PROBABILITY and (sentence := self._sampler.sample_no_goal_sentence(goal)):
            return sentence, self.no_goal_label
        names = self._list_overspecified_goals(goal)
        name = self.rng.choice(names) if names and self.rng.random() < _OVERSPECIFIED_PROBABILITY else goal
        return self._sampler.sample_sentence(name), self._labels[goal]

    def _compile_held_out_words(self) -> re.Pattern[str] | None:
        groups = [group for split in self._task.held_out_instructions.values() for group in split.values()]
        texts = [text for group in groups for goal_texts in group.values() for text in goal_texts]
        if NEW_WORDING in self._task.variants():
            texts += self._task.get_covering_missions()
        words = set(_WORD.findall(" ".join(texts).lower()))
        words -= set(_WORD.findall(" ".join(text for _, text in self.missions).lower()))
        expressions = [word if len(word) >= _MIN_STEM_LENGTH else rf"{word}\b" for word in sorted(words)]
        return re.compile(rf"\b({'|'.join(expressions)})", re.IGNORECASE) if words else None


def _list_missions(task: Task, episode_count: int) -> list[tuple[str, str]]:
    """Held-out goals are included, as alignment only copies what the agent's own encoder gives for them."""
    if task.targets:
        own_texts = {goal: task.get_base_instructions(goal) for goal in task.targets} | dict(task.goal_instructions)
        return [(goal, text) for goal, texts in own_texts.items() for text in texts]
    missions = EpisodeSet.from_task(task, FIRST_TRAINING_SEED, episode_count).list_missions()
    for name, variant in task.variants().items():
        with closing(variant):
            if name != NEW_WORDING:
                missions += EpisodeSet.from_task(variant, FIRST_TRAINING_SEED, episode_count // 4 + 1).list_missions()
    return missions
