"""Reads the diffuse colours and texture maps of Wavefront MTL files."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lgrl.envs.navigation.mesh_formats.sources import SourceFiles
from lgrl.envs.navigation.mesh_formats.statements import iterate_statements, split_values, strip_comment
from lgrl.envs.navigation.mesh_formats.surface import WrapMode
from lgrl.errors import UserError

_NUMBER = r"\s+[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?(?=\s)"
_MAP_OPTION = re.compile(
    rf"-(o|s|t|mm)((?:{_NUMBER}){{1,3}})\s+|-(blendu|blendv|bm|boost|cc|clamp|colorspace|imfchan|texres|type)\s+(\S+)\s+",
    re.IGNORECASE,
)


@dataclass
class Material:
    directory: Path  # of its MTL file
    diffuse: np.ndarray | None = None
    map_reference: str | None = None
    uv_scale: np.ndarray = field(default_factory=lambda: np.ones(2))
    uv_offset: np.ndarray = field(default_factory=lambda: np.zeros(2))
    wrap_mode: WrapMode = "repeat"


def read_materials(sources: SourceFiles, library_text: str) -> dict[str, Material]:
    """Read the libraries of one `mtllib` statement, whose text is one file name with spaces or several without."""
    directory = sources.path.parent
    materials: dict[str, Material] = {}
    reference = select_reference(sources, library_text, directory)
    is_list = not sources.find_file(reference, directory) and len(re.findall(r"(?i)\.mtl(?:\s|$)", reference)) > 1
    for name in reference.split() if is_list else [reference]:
        materials |= _read_library(sources, sources.require_file(name, directory))
    return materials


def select_reference(sources: SourceFiles, text: str, directory: Path) -> str:
    """Return the file name in `text`, without quotes or a trailing comment unless the file's name has them."""
    return text if sources.find_file(text, directory) else strip_comment(text).strip('"')


def find_material(materials: dict[str, Material], name: str) -> Material | None:
    """An exact match takes precedence over one that ignores case, spacing and trailing comments."""

    def normalize_name(text: str) -> list[str]:
        return strip_comment(text).casefold().split()

    matches = (material for key, material in materials.items() if normalize_name(key) == normalize_name(name))
    return materials.get(name) or next(matches, None)


def _read_library(sources: SourceFiles, path: Path) -> dict[str, Material]:
    materials, material = {}, Material(path.parent)
    content = sources.read_bytes(path)
    if b"\0" in content.rstrip(b"\0"):
        raise UserError(f"{path} is not UTF-8 text")
    for line_number, keyword, text in iterate_statements(content):
        if keyword == "newmtl":
            materials[" ".join(text.split())] = material = Material(path.parent)
        elif keyword == "kd":
            try:
                material.diffuse = np.broadcast_to(np.asarray_chkfinite(split_values(text)[:3], float), 3).clip(0, 1)
            except ValueError:
                raise UserError(f"{path}, line {line_number}: Kd must be 1 or 3 numbers, got {text[:60]!r}") from None
        elif keyword == "map_kd":
            _parse_map(material, text)
    return materials


def _parse_map(material: Material, text: str) -> None:
    while option := _MAP_OPTION.match(text):
        name, values = (option[1] or option[3]).lower(), (option[2] or option[4]).lower().split()[:2]
        if name in ("s", "o"):
            (material.uv_scale if name == "s" else material.uv_offset)[: len(values)] = list(map(float, values))
        elif name == "clamp":
            material.wrap_mode = "clamp" if values == ["on"] else "repeat"
        text = text[option.end() :]
    material.map_reference = text if text and not text.startswith("# ") else None
