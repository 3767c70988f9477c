"""The template syntax of paraphrase corpora: `<name>` is a reference, and `(a|b|)` is a choice."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import batched
from typing import NamedTuple

REFERENCE = re.compile(r"<(\w+)>")
_SYNTAX = re.compile(rf"{REFERENCE.pattern}|\(([^()]*\|[^()]*)\)")


class Reference(NamedTuple):
    name: str


type Template = list[str | Reference | list[Template]]  # an inner list is a choice


@cache
def parse_template(text: str) -> Template:
    """Parentheses without a `|` are text. Raises `ValueError` for a `|` that is outside a choice."""
    parts: Template = []
    for literal, name, choice in batched([*_SYNTAX.split(text), "", ""], 3, strict=True):
        if "|" in literal:
            raise ValueError("| must be directly inside one pair of parentheses, and choices cannot be nested")
        parts.append(literal)
        if name or choice:
            parts.append(Reference(name) if name else list(map(parse_template, choice.split("|"))))
    return parts


class Pattern:
    """A text whose references are fields. A field with the name of a phrase list matches only that list's entries."""

    def __init__(self, text: str, phrases: Mapping[str, Sequence[str]]) -> None:
        self.text, self.fields = text, REFERENCE.findall(text)
        parts = list(map(re.escape, REFERENCE.split(text)))
        parts[1::2] = [
            f"({'|'.join(map(re.escape, phrases[field]))})" if field in phrases else "(.+?)" for field in self.fields
        ]
        self._expression = re.compile("".join(parts), re.IGNORECASE)

    @property
    def specificity(self) -> int:
        """The number of characters outside its fields."""
        return len(REFERENCE.sub("", self.text))

    def match_fields(self, text: str) -> dict[str, str] | None:
        """Return each field's value in `text`, or None if the whole of `text` does not match."""
        match = self._expression.fullmatch(text)
        return match and dict(zip(self.fields, match.groups(), strict=True))
