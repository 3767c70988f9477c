"""Samples sentences for a task's goals from a corpus."""

import random
import string
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from lgrl.errors import UserError
from lgrl.goals.corpus import OTHER_GOAL, Corpus, Section, normalise_key
from lgrl.goals.templates import Pattern, Reference, Template, parse_template

_SYNONYM_PROBABILITY, _REWRITE_PROBABILITY = 0.35, 0.22
_SENTENCE_PROBABILITY = 0.45  # that a goal which has whole `sentences` gets one of those


class PatternMatch(NamedTuple):
    pattern: str
    fields: dict[str, str]
    templates: list[str]


class ParaphraseSampler:
    def __init__(self, corpus: Corpus, goals: Sequence[str], rng: random.Random) -> None:
        self._goals, self._rng, self._sentences = goals, rng, corpus.sentences

        def compile_patterns(section: Section) -> list[tuple[Pattern, list[str]]]:
            pairs = [(Pattern(key, corpus.phrases), templates) for key, templates in section.items()]
            return sorted(pairs, key=lambda pair: -pair[0].specificity)

        self._patterns, self._no_goal = compile_patterns(corpus.patterns), compile_patterns(corpus.no_goal)
        self.match_goal, names = cache(self._match_goal), set(map(normalise_key, goals))
        field_values = {normalise_key(value) for goal in goals for value in self.match_goal(goal).fields.values()}
        # A synonym that is itself a goal, or a field of one, would give one sentence two meanings.
        self._synonyms = _remove_entries(corpus.synonyms, names | field_values)
        goal_phrases = {phrase for name in names for phrase in _list_subphrases(name)}
        goal_phrases |= {normalise_key(text) for phrase in goal_phrases for text in self._synonyms.get(phrase, ())}
        self._phrases = corpus.phrases | dict.fromkeys(corpus.fillers, ("",))
        self._phrases |= _remove_entries(corpus.fillers, goal_phrases)
        rewrites = [pair for pair in compile_patterns(self._synonyms) if pair[0].fields]
        self._match_rewrite = cache(partial(_find_match, rewrites))

    def _match_goal(self, goal: str) -> PatternMatch:
        """Return the most specific pattern that matches `goal`."""
        if (match := _find_match(self._patterns, goal)) is None:
            raise UserError(f"The corpus has no pattern that matches the goal {goal!r}.")
        return match

    def sample_sentence(self, goal: str) -> str:
        if (sentences := self._sentences.get(normalise_key(goal))) and self._rng.random() < _SENTENCE_PROBABILITY:
            return self._sample_text(sentences, {})
        return self._sample_from_match(self.match_goal(goal))

    def sample_no_goal_sentence(self, goal: str) -> str | None:
        """Return a sentence that asks for no goal, and may mention `goal`. Return None if the corpus has none."""
        match = _find_match(self._no_goal, goal)
        return match and self._sample_from_match(match)

    def _sample_from_match(self, match: PatternMatch) -> str:
        fields = {name: self._sample_name(value) for name, value in match.fields.items()}
        return self._sample_text(match.templates, fields)

    def _sample_name(self, name: str) -> str:
        """Return `name`, or a synonym of all of it, or a rewrite, or its words' synonyms."""
        if (key := normalise_key(name)) not in self._synonyms and " " in key:
            if (rewrite := self._match_rewrite(name)) and self._rng.random() < _REWRITE_PROBABILITY:
                return self._sample_from_match(rewrite)
            return " ".join(map(self._sample_name, name.split()))
        if key in self._synonyms and self._rng.random() < _SYNONYM_PROBABILITY:
            return self._sample_text(self._synonyms[key], {})
        return name

    def _sample_text(self, templates: Sequence[str], fields: Mapping[str, str]) -> str:
        return " ".join(self._expand_template(parse_template(self._rng.choice(templates)), fields).split())

    def _expand_template(self, template: Template, fields: Mapping[str, str]) -> str:
        texts = []
        for part in template:
            if isinstance(part, str):
                texts.append(part)
            elif not isinstance(part, Reference):
                texts.append(self._expand_template(self._rng.choice(part), fields))
            elif part.name in fields:
                texts.append(fields[part.name])
            elif part.name == OTHER_GOAL:
                texts.append(self._sample_name(self._rng.choice(self._goals)))
            else:
                texts.append(self._expand_template(parse_template(self._rng.choice(self._phrases[part.name])), {}))
        return "".join(texts)


def add_typo(text: str, rng: random.Random) -> str:
    """Delete, double, swap or replace one character."""
    if len(text) < 4:
        return text
    index = rng.randrange(1, len(text) - 1)
    first, second = text[index], text[index + 1]
    typo = rng.choice([second, 2 * first + second, second + first, rng.choice(string.ascii_lowercase) + second])
    return text[:index] + typo + text[index + 2 :]


def _find_match(patterns: Sequence[tuple[Pattern, list[str]]], text: str) -> PatternMatch | None:
    for pattern, templates in patterns:
        if (fields := pattern.match_fields(text)) is not None:
            return PatternMatch(pattern.text, fields, templates)
    return None


def _remove_entries(section: Section, excluded: set[str]) -> Section:
    remaining = {key: [text for text in texts if normalise_key(text) not in excluded] for key, texts in section.items()}
    return {key: texts for key, texts in remaining.items() if texts}


def _list_subphrases(name: str) -> list[str]:
    words = name.split()
    return [" ".join(words[start:end]) for end in range(1, len(words) + 1) for start in range(end)]
