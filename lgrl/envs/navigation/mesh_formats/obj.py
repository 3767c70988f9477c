"""Reads the polygons of Wavefront OBJ files."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import nan

import numpy as np

from lgrl.envs.navigation.mesh_formats.mtl import Material, find_material, read_materials, select_reference
from lgrl.envs.navigation.mesh_formats.polygons import triangulate_polygons
from lgrl.envs.navigation.mesh_formats.sources import SourceFiles
from lgrl.envs.navigation.mesh_formats.statements import iterate_statements, split_values
from lgrl.envs.navigation.mesh_formats.surface import DEFAULT_GREY, Surface, Texture, check_triangle_count
from lgrl.errors import UserError

_NO_UV = -1
_NO_MATERIAL_NAMES = {"", "None", "(null)"}  # Blender writes the last two, with an empty library


@dataclass
class _Faces:
    """The faces of one material. The index lists are zero-based, and have one entry for each corner."""

    corner_counts: list[int] = field(default_factory=list)
    vertex_indices: list[int] = field(default_factory=list)
    uv_indices: list[int] = field(default_factory=list)


def read_obj(sources: SourceFiles) -> Iterator[Surface]:
    vertices, uvs, faces_by_material, materials = _parse_file(sources)
    # The order of the triangles is part of an asset's digest, by which a stored run identifies its scene.
    for material_name, faces in reversed(faces_by_material.items()):
        if (max_index := max(faces.vertex_indices)) >= len(vertices):
            raise UserError(f"{sources.path} is broken: a face uses vertex {max_index + 1} of {len(vertices)}")
        corner_vertices, corner_counts = vertices[faces.vertex_indices], np.array(faces.corner_counts)
        triangles = triangulate_polygons(corner_vertices[:, :3], corner_counts)
        if (corner_counts == 4).all():
            triangles = np.concatenate([triangles[::2], triangles[1::2]])
        material = find_material(materials, material_name) or Material(sources.path.parent)
        uv_indices = np.array(faces.uv_indices)[triangles]
        yield from _apply_material(sources, material, corner_vertices[triangles], uvs, uv_indices)


def _parse_file(sources: SourceFiles) -> tuple[np.ndarray, np.ndarray, dict[str, _Faces], dict[str, Material]]:
    """Return [vertex, (xyz, rgb)] with NaN for no colour, [index, uv], and the faces and materials by name."""
    vertices: list[tuple[float, ...]] = []
    uvs: list[tuple[float, float]] = []
    faces_by_material: dict[str, _Faces] = defaultdict(_Faces)
    materials: dict[str, Material] = {}
    material_name, library_name, triangle_count = "", "", 0
    for line_number, keyword, text in iterate_statements(sources.read_bytes(sources.path)):
        if keyword == "mtllib" and text:
            materials |= read_materials(sources, text)
            library_name = text
        elif keyword == "usemtl":
            material_name = " ".join(text.split())
        elif keyword == "surf":
            raise UserError(f"{sources.path} has unsupported free-form (NURBS) surfaces. Export them as polygons")
        try:
            if keyword == "v":
                x, y, z, *colour = map(float, split_values(text))
                vertices.append((x, y, z, *colour[:3]) if len(colour) >= 3 else (x, y, z, nan, nan, nan))
            elif keyword == "vt":
                u, v, *_ = *map(float, split_values(text)), 0.0
                uvs.append((u, v))
            elif keyword == "f" and len(corners := split_values(text)) >= 3:
                _add_face(faces_by_material[material_name], corners, len(vertices), len(uvs))
                triangle_count += len(corners) - 2
        except ValueError:
            statement = f"{keyword} {text}"[:60]
            raise UserError(f"{sources.path} is broken: line {line_number} has invalid values: {statement!r}") from None
    check_triangle_count(triangle_count, sources.path)
    if library_name and not materials and (used_names := faces_by_material.keys() - _NO_MATERIAL_NAMES):
        raise UserError(f"{sources.path} uses the material {min(used_names)!r}, but {library_name} defines none")
    vertex_array = np.array(vertices).reshape(-1, 6)
    if (vertex_array[:, 3:] >= 2).any():  # some scanners write colours from 0 to 255
        vertex_array[:, 3:] /= 255
    return vertex_array, np.array(uvs).reshape(-1, 2), faces_by_material, materials


def _add_face(faces: _Faces, corners: list[str], vertex_count: int, uv_count: int) -> None:
    faces.corner_counts.append(len(corners))
    for corner in corners:
        vertex_text, uv_text, *_ = f"{corner}/".split("/")
        faces.vertex_indices.append(_resolve_index(int(vertex_text), vertex_count))
        has_uv = uv_text not in ("", "0") and (uv_count or not uv_text.startswith("-"))
        faces.uv_indices.append(_resolve_index(int(uv_text), uv_count) if has_uv else _NO_UV)


def _resolve_index(index: int, count: int) -> int:
    """A negative `index` is relative to the `count` elements that precede the face."""
    if index == 0 or index < -count:
        raise ValueError(index)
    return index - 1 if index > 0 else count + index


def _apply_material(
    sources: SourceFiles, material: Material, vertices: np.ndarray, uvs: np.ndarray, uv_indices: np.ndarray
) -> Iterator[Surface]:
    """`vertices` is [triangle, corner, (xyz, rgb)]. Triangles without texture coordinates get no texture."""
    diffuse, is_textured = material.diffuse, np.zeros(len(vertices), bool)
    if material.map_reference:
        if diffuse is not None and not diffuse.any():  # Maya writes `Kd 0 0 0` for every textured material
            diffuse = None
        reference = select_reference(sources, material.map_reference, material.directory)
        pixels = sources.decode_texture(
            sources.read_bytes(sources.require_file(reference, material.directory)), reference
        )
        is_textured = ((uv_indices != _NO_UV) & (uv_indices < len(uvs))).all(axis=1)
        yield Surface(
            vertices[is_textured, :, :3],
            np.full((is_textured.sum(), 3), 1.0 if diffuse is None else diffuse),
            Texture(pixels, (material.wrap_mode, material.wrap_mode)),
            uvs[uv_indices[is_textured]] * material.uv_scale + material.uv_offset,
        )
    vertices = vertices[~is_textured]
    vertex_colours = np.floor((vertices[..., 3:].clip(0, 1) * 255).round().mean(axis=1)) / 255
    if diffuse is None:
        yield Surface(vertices[..., :3], np.nan_to_num(vertex_colours, nan=DEFAULT_GREY))
    else:
        yield Surface(vertices[..., :3], np.nan_to_num(vertex_colours, nan=1) * diffuse)
