"""Alternative instructions for each goal: a training set, and named groups that are held out from training."""

import unicodedata
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from lgrl.errors import UserError, make_unknown_name_error
from lgrl.files import read_yaml

_BUILT_IN_DIRECTORY = Path(__file__).parent / "wordings"
SPLITS = ("validation", "test")

Sentences = dict[str, list[str]]  # by goal


@dataclass(frozen=True)
class Phrasings:
    train: Sentences = field(default_factory=dict)
    validation: dict[str, Sentences] = field(default_factory=dict)  # by group
    test: dict[str, Sentences] = field(default_factory=dict)


def read_phrasings(source: str | dict[str, Any]) -> Phrasings:
    """Parse `source`: a file path, a built-in set's name, or a file's content. A file without sections is `train`."""
    location = "phrasings"
    if isinstance(source, str):
        built_in_paths = {path.stem: path for path in _BUILT_IN_DIRECTORY.glob("*.yaml")}
        location, source = source, read_yaml(built_in_paths.get(source, Path(source).expanduser()), as_text=True)
    if not source:
        raise UserError(f"{location} contains no sentences.")
    if not any(isinstance(value, dict) for value in source.values()):
        return Phrasings(_parse_sentences(source, location))
    sections = {str(name).strip().lower(): value or {} for name, value in source.items()}
    for name, value in sections.items():
        if name not in ("train", *SPLITS):
            raise make_unknown_name_error(f"section of {location}:", name, ("train", *SPLITS))
        if not isinstance(value, dict):
            raise UserError(f"{location}: {name} must map each goal to its sentences.")
    held_out_splits = []
    for split in SPLITS:
        groups = sections.get(split, {})
        if groups and not any(isinstance(value, dict) for value in groups.values()):
            groups = {"phrasings": groups}
        held_out_splits.append(
            {name: _parse_sentences(group, f"{location}, {split} {name}") for name, group in groups.items()}
        )
    return Phrasings(_parse_sentences(sections.get("train", {}), f"{location}, train"), *held_out_splits)


def make_stored_phrasings(source: str | dict[str, Any]) -> dict[str, Any]:
    """Return the content of `source` as plain data for a run's config, so that the run does not depend on the file."""
    return asdict(read_phrasings(source))


def _parse_sentences(content: Any, location: str) -> Sentences:
    if not isinstance(content, dict):
        raise UserError(f"{location} must map each goal to its sentences.")
    sentences_by_goal = {}
    for goal, sentences in content.items():
        sentences = [sentences] if isinstance(sentences, str) else sentences
        if not isinstance(sentences, list) or not all(isinstance(sentence, str) for sentence in sentences):
            raise UserError(f"{location}: {goal} needs a list of sentences. Put quotes around one that has a colon.")
        normalised = (" ".join(unicodedata.normalize("NFC", sentence).split()) for sentence in sentences)
        sentences_by_goal[str(goal)] = list(dict.fromkeys(filter(None, normalised)))
        if not sentences_by_goal[str(goal)]:
            raise UserError(f"{location}: {goal} has no sentences.")
    return sentences_by_goal
