"""Converts the keywords of `gymnasium.make` and `make_vec` to the types that a constructor's annotations declare."""

import inspect
import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from lgrl.errors import UserError, make_unknown_name_error

_DOCUMENT_KEYWORDS = ("scene", "catalogue")  # these take a file's parsed content as well as its path


def get_parameter_types(cls: type[object]) -> dict[str, Any]:
    """Return the annotation of each named parameter of the constructor of `cls`."""
    annotations = get_type_hints(cls.__init__)
    return {
        name: annotations.get(name, Any)
        for name, parameter in inspect.signature(cls).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def convert_setting(name: str, value: Any, parameter_types: Mapping[str, Any]) -> Any:
    """Convert `value` to the type of the parameter `name`, unless the task's constructor validates it."""
    # `mission_sampler` may be a class or an instance as well as a class path.
    if name == "mission_sampler" or (name in _DOCUMENT_KEYWORDS and isinstance(value, Mapping)):
        return value
    return convert_keyword(name, value, parameter_types.get(name, Any))


def convert_keyword(name: str, value: Any, annotation: Any) -> Any:
    """Apply pydantic's lax conversions. A scalar `value` also converts to a pair of equal values or a one-item list."""
    plain_value = _to_builtin(value)
    for candidate in _generate_candidates(plain_value):
        with suppress(ValidationError):
            converted = _get_adapter(annotation).validate_python(candidate)
            # pydantic reads True as 1, so `frame_stack=True` would silently disable stacking.
            if _contains_bool(converted) or not _contains_bool(candidate):
                return converted
    if choices := _get_choices(annotation):
        raise make_unknown_name_error(name, str(value), choices)
    raise UserError(f"{name} must be {_format_annotation(annotation)}, got {reprlib.repr(plain_value)}.")


@cache
def _get_adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))


def _to_builtin(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        items = list(map(_to_builtin, value))
        # A set's order varies between processes, and the order of `goals` determines each seed's goal.
        return sorted(items, key=str) if isinstance(value, set | frozenset) else items
    return value


def _generate_candidates(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, str):
        yield value.split(",")
    if isinstance(value, str | int | float):
        yield [value, value]


def _contains_bool(value: Any) -> bool:
    return any(map(_contains_bool, value)) if isinstance(value, list | tuple) else isinstance(value, bool)


def _get_choices(annotation: Any) -> list[str]:
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return [str(member.value) for member in annotation]
    if get_origin(annotation) is Literal:
        return list(map(str, get_args(annotation)))
    return [choice for argument in get_args(annotation) for choice in _get_choices(argument)]


def _format_annotation(annotation: Any) -> str:
    return "of type " + inspect.formatannotation(annotation).replace("collections.abc.", "")
