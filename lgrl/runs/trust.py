"""Checks that a stored config, which may be untrusted, imports and loads only what `--trust` allows."""

import inspect
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lgrl.config import COMPONENTS, Config, iterate_components, list_presets
from lgrl.errors import UserError
from lgrl.goals import GoalEncoder, SentenceEncoder, SpacyEncoder
from lgrl.networks.pretrained_encoder import DEFAULT_IMAGE_MODEL
from lgrl.runs.migration import migrate_config

_CONFIG_KEYS = {
    "format",
    "seed",
    "steps",
    "until",
    "backend",
    "goals",
    "prior",
    "phrasings",
    "methods",
    "trainer",
    *COMPONENTS,
}
# A language model is code too: spaCy imports its package, and sentence-transformers the modules that it lists.
_DEFAULT_MODELS = {
    inspect.signature(encoder).parameters["model"].default for encoder in (SpacyEncoder, SentenceEncoder)
}


class UntrustedEncoder(GoalEncoder):
    """Replaces an untrusted encoder, which most commands never need. `encode` raises `UserError`."""

    def __init__(self, message: str) -> None:
        self.message = message

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        raise UserError(self.message)


def check_trust(config: Config, source: Path, trust: Collection[str], needs_encoder: bool = False) -> Config:
    """Return `config`, migrated. Raise `UserError` if building it needs a name that is not in `trust`."""
    config = dict(migrate_config(config))
    # The parser expands a dotted key such as `trainer.logger`, which would bypass the checks below.
    invalid_keys = [key for key in config if key not in _CONFIG_KEYS]
    invalid_keys += [
        key for _, block in iterate_components(config) for key in block or {} if not str(key).isidentifier()
    ]
    if invalid_keys:
        raise UserError(f"{source} has the invalid key {invalid_keys[0]!r}, which lgrl never writes.")
    blocks = [*iterate_components(config), ("trainer", config.get("trainer", {}))]
    for key, block in blocks:
        untrusted = [(name, action) for name, action in _list_required_trust(key, block or {}) if name not in trust]
        if untrusted:
            message = f"{source} would {untrusted[0][1]}. To allow that, add --trust {untrusted[0][0]}"
            if key != "encoder" or needs_encoder:
                raise UserError(message)
            config["encoder"] = {"class_path": f"{__name__}.UntrustedEncoder", "message": message}
    return config


def _list_required_trust(key: str, block: Any) -> Iterator[tuple[str, str]]:
    """Yield each name that `block` needs in `--trust`, with the action that this allows."""
    if key == "trainer":
        # Lightning's callbacks, loggers and plugins can be given any class or function.
        if not isinstance(block, dict) or not all(map(_is_plain_value, [*block, *block.values()])):
            yield "trainer", "build the objects in its Trainer settings"
        return
    paths = [block.get("class_path")]
    if key == "task":
        if (sampler := block.get("mission_sampler")) is not None:
            paths.append(sampler)
        wrappers = block.get("wrappers") or {}
        paths += list(wrappers) if isinstance(wrappers, dict) else [wrappers]
        for source in (block, *_list_entries(block.get("held_out"))):
            if module := str(source.get("env", "") if isinstance(source, dict) else source).rpartition(":")[0]:
                paths.append(module)
    if key == "network":
        for part in _list_entries(block.get("parts")):
            paths.append(part.get("class_path") if isinstance(part, dict) else part)
            model = str(part.get("model", DEFAULT_IMAGE_MODEL)) if isinstance(part, dict) else DEFAULT_IMAGE_MODEL
            if str(paths[-1]).startswith("lgrl") and model != DEFAULT_IMAGE_MODEL:
                yield model, f"load the image model {model}"
    for path in paths:
        if (package := re.split("[.:]", str(path))[0]) != "lgrl":
            yield package, f"import {path}"
    if (similarity := block.get("similarity")) and str(similarity) not in list_presets():
        yield str(similarity), f"build the encoder in {similarity}"
    model = str(block.get("model") or "")
    if str(block.get("class_path")).startswith("lgrl") and model and model not in _DEFAULT_MODELS:
        yield model, f"load the language model {model}"


def _list_entries(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else [value] * bool(value)


def _is_plain_value(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(part, int) for part in value)
    if value is None or isinstance(value, int | float):
        return True
    # A dot could make it a class path, and the parser reads a file of that name as more config.
    return bool(re.fullmatch(r"[\w:,-]{1,100}", str(value))) and not Path(str(value)).is_file()
