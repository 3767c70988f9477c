"""Parses string settings without jsonargparse, which would parse each string as YAML again.

That would turn "no" into False, "007" into 7, and "#1" into None.
"""

import re
from argparse import Action
from collections.abc import Iterable, Sequence
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError

from lgrl.config import Config
from lgrl.errors import UserError
from lgrl.files import parse_yaml


def contains_string_type(hint: Any) -> bool:
    """Return True if the type `hint` is `str` or contains it."""
    type_arguments = get_args(hint)[1:] if get_origin(hint) is dict else get_args(hint)
    return hint is str or (get_origin(hint) is not Literal and any(map(contains_string_type, type_arguments)))


def find_string_hints(actions: Iterable[Action]) -> Config:
    """Return the type hint of each of the parser's `actions` that contains `str`, by dotted key."""
    return {action.dest: hint for action in actions if contains_string_type(hint := getattr(action, "_typehint", None))}


def extract_string_settings(hints: Config, settings: Config, flags: Sequence[str]) -> tuple[Config, list[str]]:
    """Remove the settings in `hints` from `settings` and `flags`. Return their values and the other flags."""
    texts, other_flags = {key: settings.pop(key) for key in hints if key in settings}, []
    arguments = iter(flags)
    for argument in arguments:
        name, equals, value = argument.partition("=")
        key = next((key for key in hints if re.match(rf"--{re.escape(key)}($|\.|\+$)", name)), None)
        if key is None:
            other_flags.append(argument)
            continue
        if not equals and (value := next(arguments, None)) is None:  # type: ignore[assignment]
            raise UserError(f"{name} needs a value.")
        if set(get_args(hints[key]) or [hints[key]]) <= {str, NoneType} and name == f"--{key}":
            texts[key] = None if value == "null" and hints[key] is not str else value
        elif name.endswith("+"):
            items = parse_yaml(value, name)
            texts[key] = [*(texts.get(key) or []), *(items if isinstance(items, list) else [items])]
        elif entry := name.removeprefix(f"--{key}")[1:]:
            texts[key] = _set_entry(key, texts.get(key) or {}, entry, parse_yaml(value, name))
        else:
            texts[key] = parse_yaml(value, name)
    # A required setting has to reach the parser, so it gets a placeholder.
    settings |= {key: "text" for key in texts if hints[key] is str}
    return {key: _validate_value(key, hints[key], value) for key, value in texts.items()}, other_flags


def _set_entry(key: str, entries: Config, entry: str, value: Any) -> Config:
    """In `network.parts`, `entry` may be SLOT.SETTING. Elsewhere a dot belongs to the entry's name."""
    slot, dot, setting = entry.partition(".")
    if not (key == "network.parts" and dot):
        return entries | {entry: value}
    part = entries.get(slot) or {}
    return entries | {slot: ({"class_path": part} if isinstance(part, str) else part) | {setting: value}}


def _validate_value(key: str, hint: Any, value: Any) -> Any:
    if key in ("task.scene", "task.catalogue") and isinstance(value, dict):  # a whole file, which its reader checks
        return value
    adapter = TypeAdapter(hint, config=ConfigDict(coerce_numbers_to_str=True))
    try:
        return adapter.dump_python(adapter.validate_python(value), mode="json")
    except ValidationError as error:
        raise UserError(f'Setting "{key}": {error.errors()[0]["msg"]}. Given value: {str(value)[:100]}') from error
