"""A content-addressed store of the user's preprocessed meshes and textures. Each name ends in its content's digest.

A scene contains only these names. A run stores the content in its `assets` directory, so it needs no source file.
"""

import hashlib
import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from lgrl.errors import UserError
from lgrl.files import atomic_write

DIRECTORY_NAME = "assets"
_NAME_PATTERN = re.compile(r"[a-z0-9_]{0,40}-(?P<digest>[0-9a-f]{16})\.(npy|png)")
_contents: dict[str, bytes] = {}


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def register_asset(stem: str, suffix: str, content: bytes) -> str:
    name = f"{re.sub('[^a-z0-9]+', '_', stem.lower())[:40]}-{_compute_digest(content)}{suffix}"
    _contents[name] = content
    return name


def is_name(text: str) -> bool:
    return bool(_NAME_PATTERN.fullmatch(text))


def get_content(name: str) -> bytes:
    if name not in _contents:
        raise UserError(f"{name} is missing from the run's {DIRECTORY_NAME} directory, or damaged")
    return _contents[name]


@cache
def _get_temporary_directory() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="lgrl-")


@cache
def get_path(name: str) -> Path:
    """Return a temporary file with the asset's content, for MiniWorld, which only reads textures from files."""
    (path := Path(_get_temporary_directory().name, name)).write_bytes(get_content(name))
    return path


def load_run_assets(config_path: Path) -> None:
    """Register the files in the `assets` directory next to `config_path` whose digests match their names."""
    for file in config_path.parent.glob(f"{DIRECTORY_NAME}/*"):
        match = _NAME_PATTERN.fullmatch(file.name)
        if match and file.is_file() and _compute_digest(content := file.read_bytes()) == match["digest"]:
            _contents[file.name] = content


def find_asset_names(text: str) -> set[str]:
    return {match[0] for match in _NAME_PATTERN.finditer(text)} & _contents.keys()


def save_run_assets(config_path: Path, config_text: str) -> None:
    """Write the assets that `config_text` references to the `assets` directory next to `config_path`."""
    for name in find_asset_names(config_text):
        with atomic_write(config_path.parent / DIRECTORY_NAME / name) as temporary_path:
            temporary_path.write_bytes(_contents[name])
