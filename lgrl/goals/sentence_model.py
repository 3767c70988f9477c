"""Loads a sentence-transformers model, and reports why one cannot be loaded."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from lgrl.errors import UserError
from lgrl.goals.encoder import describe_load_error

_MODULE_LIST, _TRANSFORMER_CONFIG = "modules.json", "sentence_bert_config.json"


@cache
def load_model(name: str) -> Any:
    """`name` is a repository on huggingface.co, or a directory."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    is_directory, was_cached = Path(name).is_dir(), _is_cached(name)
    if not is_directory and not _is_repository_name(name):
        raise UserError(f"The sentence-transformers model {name} is not on this machine: there is no such directory.")
    errors: list[Exception] = []
    # A hub request for a model that is already cached costs seconds, or minutes when offline.
    for local_files_only in (True,) if is_directory else (True, False):
        try:
            with hide_progress_bars():
                model = SentenceTransformer(name, device="cpu", local_files_only=local_files_only)
        except Exception as error:  # each file format's library has its own exception types
            errors.append(error)
            continue
        if _is_complete(name, model):
            if isinstance(model[0], StaticEmbedding):
                model[0].tokenizer.no_truncation()  # a mean of embeddings has no length limit
            return model

    subject, command = f"The sentence-transformers model {name}", shlex.join(["hf", "download", name])
    if not errors:
        advice = f"It has no {_MODULE_LIST}." if is_directory else f"Where there is a network, run: {command}"
        raise UserError(f"{subject} is on this machine only in part. {advice}")
    cause = errors[0] if was_cached else errors[-1]
    if is_directory or _is_cached(name):
        raise UserError(f"{subject} is on this machine, but cannot be loaded. {describe_load_error(cause)}") from cause
    raise UserError(
        f"{subject} is not on this machine, and could not be downloaded ({describe_load_error(cause)}). "
        f"Check its name, and where there is a network run: {command}"
    ) from cause


@contextmanager
def hide_progress_bars() -> Iterator[None]:
    from transformers.utils import logging

    was_enabled = logging.is_progress_bar_enabled()
    if was_enabled:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        if was_enabled:
            logging.enable_progress_bar()


def _is_repository_name(name: str) -> bool:
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return True


def _find_cached_file(name: str, filename: str) -> Any:
    """Return its path, or a sentinel if the repository has no such file, or None if the cache has no record."""
    from huggingface_hub import try_to_load_from_cache

    repositories = [name] if "/" in name else [f"sentence-transformers/{name}", name]
    entries = (
        try_to_load_from_cache(repository, filename, os.environ.get("SENTENCE_TRANSFORMERS_HOME"))
        for repository in filter(_is_repository_name, repositories)
    )
    return next((entry for entry in entries if entry is not None), None)


def _is_cached(name: str) -> bool:
    return any(isinstance(_find_cached_file(name, filename), str) for filename in (_MODULE_LIST, "config.json"))


def _is_complete(name: str, model: Any) -> bool:
    """Return False if a config file is missing: sentence-transformers would silently build a different model."""
    if Path(name).is_dir():  # a plain transformer has none of them
        has_modules = any(Path(name, entry).exists() for entry in (_TRANSFORMER_CONFIG, "1_Pooling"))
        return Path(name, _MODULE_LIST).exists() or not has_modules
    module_list = _find_cached_file(name, _MODULE_LIST)
    if isinstance(module_list, str) and model.transformers_model is not None:
        return _find_cached_file(name, _TRANSFORMER_CONFIG) is not None
    return module_list is not None
