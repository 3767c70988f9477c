"""Reads and validates a paraphrase corpus. docs/sentences.md describes the format."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from lgrl.errors import UserError, make_unknown_name_error
from lgrl.files import read_yaml
from lgrl.goals.templates import REFERENCE, parse_template

_BUILT_IN = Path(__file__).parent / "corpora"
OTHER_GOAL = "other"  # a reference to the name of another goal

type Section = dict[str, list[str]]


@dataclass
class Corpus:
    """Each section maps a key to templates."""

    phrases: Section = field(default_factory=dict)  # by the name that references use
    fillers: Section = field(default_factory=dict)  # phrases whose entries are left out where they name a goal
    synonyms: Section = field(default_factory=dict)  # by word, name or pattern
    patterns: Section = field(default_factory=dict)  # by the pattern of a goal's name
    sentences: Section = field(default_factory=dict)  # by goal
    no_goal: Section = field(default_factory=dict)  # by pattern, for sentences that ask for no goal


_SECTIONS = [section.name for section in fields(Corpus)]


def read_corpus(source: str, goals: Collection[str] = ()) -> Corpus:
    """`source` is a file, or the name of a built-in corpus. A file's `sentences` must be for `goals`, if given."""
    built_in, corpus = {path.stem: path for path in sorted(_BUILT_IN.glob("*.yaml"))}, Corpus()
    sources = [source]
    for name in sources:  # which grows by what each includes
        content = (
            _read_built_in(built_in[name]) if name in built_in else read_yaml(Path(name).expanduser(), as_text=True)
        )
        sections = {key.strip().lower().replace(" ", "_"): value for key, value in content.items() if value}
        for included in _parse_templates(sections.pop("include", []), f"{name}: include"):
            if (included := included.lower()) not in built_in:
                raise make_unknown_name_error(f"built-in corpus in {name}:", included, built_in)
            sources += [included] * (included not in sources)
        for section, entries in sections.items():
            _merge_section(corpus, section, entries, name)
        if goals and name not in built_in:
            for goal in corpus.sentences.keys() - set(map(normalise_key, goals)):
                raise make_unknown_name_error(f"goal in the sentences of {name}:", goal, goals)
    _validate_references(corpus, source)
    return corpus


@cache
def _read_built_in(path: Path) -> dict[str, Any]:
    return read_yaml(path, as_text=True)


def normalise_key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).lower().split())


def _merge_section(corpus: Corpus, section: str, entries: Any, source: str) -> None:
    if section not in _SECTIONS:
        raise make_unknown_name_error(f"section of {source}:", section, ["include", *_SECTIONS])
    if not isinstance(entries, dict):
        raise UserError(f"{source}: {section} must map each key to a list of templates.")
    for key, value in entries.items():
        if not (templates := _parse_templates(value, f"{source}: {section}, {key}")):
            raise UserError(f"{source}: {section}, {key} has no templates.")
        getattr(corpus, section).setdefault(normalise_key(key), []).extend(templates)


def _parse_templates(value: Any, location: str) -> list[str]:
    entries = [value] if isinstance(value, str) else value
    if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
        raise UserError(f"{location} must be a list of texts. Put quotes around one that has a colon.")
    templates = [REFERENCE.sub(lambda match: match[0].lower(), entry) for entry in entries if entry.strip()]
    for template in templates:
        try:
            parse_template(template)
        except ValueError as error:
            raise UserError(f"{location}: in {template!r}, {error}.") from error
    return templates


def _validate_references(corpus: Corpus, source: str) -> None:
    phrases = corpus.phrases | corpus.fillers
    for section in _SECTIONS:
        for key, templates in getattr(corpus, section).items():
            known_names = {*phrases, *REFERENCE.findall(key), OTHER_GOAL}
            for template in templates:
                for name in set(REFERENCE.findall(template)) - known_names:
                    raise make_unknown_name_error(f"reference in {template!r} of {source}:", name, sorted(known_names))
    for pattern, templates in corpus.patterns.items():
        for template in templates:
            for name in set(REFERENCE.findall(pattern)) - set(REFERENCE.findall(template)):
                raise UserError(f"{source}: {template!r} lacks <{name}>, a field of its pattern {pattern!r}.")
    references = {name: REFERENCE.findall(" ".join(templates)) for name, templates in phrases.items()}
    try:
        TopologicalSorter(references).prepare()
    except CycleError as error:
        raise UserError(f"{source}: the phrase <{error.args[1][0]}> refers to itself.") from error
