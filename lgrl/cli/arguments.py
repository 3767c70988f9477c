"""Argument parsing that several commands share."""

import argparse
import sys
from pathlib import Path
from typing import Any, NoReturn

from lgrl.errors import UserError


class CommandParser(argparse.ArgumentParser):
    """An argument parser that raises usage errors as a one-line `UserError`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See {self.prog} --help.")


def parse_positive_int(text: str) -> int:
    """Parse `text` as a positive integer. Scientific notation, such as 1e3, is accepted."""
    try:
        if (number := float(text)).is_integer() and number > 0:
            return int(number)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")


def validate_output_file(path: Path, *suffixes: str) -> Path:
    if path.suffix.lower() not in suffixes:
        raise UserError(f"--out must name a {' or '.join(suffixes)} file, not {path}.")
    return path.expanduser()


def validate_output_directory(path: Path) -> Path:
    if path.expanduser().is_file():
        raise UserError(f"--out must be a directory, but {path} is a file.")
    return path.expanduser()


def add_trust_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trust", action="append", default=[], metavar="PACKAGE", help="Let a stored run import this.")


def log_message(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
