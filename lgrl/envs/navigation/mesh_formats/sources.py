"""Resolves and reads the local files that make up one asset."""

import hashlib
import io
import re
import unicodedata
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from lgrl.errors import UserError

MAX_FILE_BYTES, MAX_IMAGE_SIDE = 64 << 20, 8192
_IMAGE_FORMATS = "PNG", "JPEG", "BMP", "WEBP", "AVIF", "TIFF", "GIF", "DDS", "PPM", "TGA"
_KTX_SIGNATURE = b"\xabKTX"
_REMOTE_REFERENCE = re.compile(r"([a-z][a-z0-9+.-]+:)?//", re.IGNORECASE)  # a URL or a UNC path


class SourceFiles:
    """Records a digest of each file that it reads, so that a cached asset can be invalidated."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._digests: dict[Path, bytes] = {}

    def read_bytes(self, path: Path) -> bytes:
        content = _read_regular_file(path)
        self._digests[path] = hashlib.sha256(content).digest()
        return content

    def is_unchanged(self) -> bool:
        try:
            return all(
                hashlib.sha256(_read_regular_file(path)).digest() == digest for path, digest in self._digests.items()
            )
        except UserError:
            return False

    def find_file(self, reference: str, directory: Path) -> Path | None:
        """Resolve `reference` against `directory`, or else against the mesh file's directory.

        Exporters often write paths of their own machine, so the bare file name is tried last.
        """
        reference = reference.replace("\\", "/")
        relative_paths = [] if _REMOTE_REFERENCE.match(reference) else [reference]
        for relative_path in (*relative_paths, PurePosixPath(reference).name):
            for parent in (directory, self.path.parent):
                if path := _find_ignoring_case(parent, relative_path):
                    return path
        return None

    def require_file(self, reference: str, directory: Path) -> Path:
        if path := self.find_file(reference, directory):
            return path
        if _REMOTE_REFERENCE.match(reference.replace("\\", "/")):
            raise UserError(
                f"{self.path} needs {reference}, which is a network location. Copy that file next to the mesh"
            )
        raise UserError(f"{self.path} needs {reference}, which is missing. Add the file, or remove the reference")

    def decode_texture(self, content: bytes, name: str) -> np.ndarray:
        """Return uint8 [row, column, rgb]. `name` identifies the image in error messages."""
        if content.startswith(_KTX_SIGNATURE):
            raise UserError(f"{self.path} needs {name}, an unsupported KTX2 texture. Export PNG or JPEG textures")
        try:
            with Image.open(io.BytesIO(content), formats=_IMAGE_FORMATS) as image:
                return np.asarray(convert_to_rgb(image, self.path))
        except OSError as error:
            raise UserError(f"{self.path} needs {name}, which is broken or is not an image") from error


def convert_to_rgb(image: Image.Image, path: Path) -> Image.Image:
    if max(image.size) > MAX_IMAGE_SIDE:
        raise UserError(f"{path} has an image over the limit of {MAX_IMAGE_SIDE:,} pixels a side")
    if image.mode.startswith("I;16"):  # which `convert` would clip to white
        image = image.point(lambda value: value / 257)
    return image.convert("RGB")


def _read_regular_file(path: Path) -> bytes:
    try:
        byte_count = path.stat().st_size
        if path.is_file() and byte_count <= MAX_FILE_BYTES:
            return path.read_bytes()
    except (OSError, ValueError) as error:
        raise UserError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    if not path.is_file():
        raise UserError(f"{path} is not a file")
    raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB")


def _find_ignoring_case(directory: Path, relative_path: str) -> Path | None:
    """Models made on Windows or macOS may spell a name in another case, or another Unicode form, than the file has."""
    path = directory
    for part in Path(relative_path).parts:
        if (path / part).exists() or not path.is_dir():
            path /= part
        else:
            matches = (child for child in path.iterdir() if _fold_name(child.name) == _fold_name(part))
            path = min(matches, default=path / part)
    return path if path.is_file() else None


def _fold_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
