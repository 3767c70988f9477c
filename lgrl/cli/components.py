"""Instantiates one component from its config block and flags, without importing Lightning."""

from collections.abc import Sequence
from typing import Any

from jsonargparse import ArgumentError, ArgumentParser

from lgrl.config import Config, import_class
from lgrl.errors import UserError
from lgrl.training.text_settings import extract_string_settings, find_string_hints


def instantiate_from_flags(key: str, block: Config, base_class: type, flags: Sequence[str]) -> Any:
    return import_class(key, block, base_class)(**parse_settings(key, block, base_class, flags))


def parse_settings(key: str, block: Config, base_class: type, flags: Sequence[str]) -> Config:
    """Return all constructor arguments of the class of `block`."""
    parser, component_class = ArgumentParser(exit_on_error=False), import_class(key, block, base_class)
    parser.add_class_arguments(component_class, key)
    block_settings = {f"{key}.{name}": value for name, value in block.items() if name != "class_path"}
    texts, other_flags = extract_string_settings(find_string_hints(parser._actions), block_settings, flags)
    try:
        settings = parser.parse_args(other_flags, namespace=parser.parse_object(block_settings)).as_dict()
    except ArgumentError as error:
        raise UserError(f"{component_class.__name__}: {' '.join(str(error).split())}") from error
    return settings.get(key, {}) | {name.removeprefix(f"{key}."): value for name, value in texts.items()}
