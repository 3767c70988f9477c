"""The exception for invalid input, and checks that raise it."""

import difflib
from collections.abc import Iterable

_MAX_LISTED_NAMES = 40


class UserError(ValueError):
    """Bad input or a missing component. The command line prints the message without a traceback."""


def make_unknown_name_error(kind: str, name: str, valid_names: Iterable[str], listed_by: str = "--help") -> UserError:
    """Return the error for an unknown `name`, with its closest match in `valid_names`, or else all of them."""
    names = list(valid_names)
    close_matches = difflib.get_close_matches(name[:200], names, n=1)
    choices_hint = (
        f"Choose from: {', '.join(names)}." if len(names) <= _MAX_LISTED_NAMES else f"{listed_by} lists them."
    )
    hint = f"Did you mean {close_matches[0]!r}?" if close_matches else choices_hint
    return UserError(f"Unknown {kind} {name!r}. {hint}")


def require_positive(**settings: float) -> None:
    for name, value in settings.items():
        if not value > 0:
            raise UserError(f"{name} must be above 0, not {value}.")


def require_not_negative(**settings: float) -> None:
    for name, value in settings.items():
        if not value >= 0:
            raise UserError(f"{name} must be 0 or more, not {value}.")


def require_fraction(**settings: float) -> None:
    for name, value in settings.items():
        if not 0 <= value <= 1:
            raise UserError(f"{name} must be between 0 and 1, not {value}.")
