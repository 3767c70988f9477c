"""Converts users' mesh and image files to assets, so that both back ends render identical data."""

import io
import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from lgrl.envs import user_assets
from lgrl.envs.navigation.mesh_formats.gltf import read_gltf
from lgrl.envs.navigation.mesh_formats.obj import read_obj
from lgrl.envs.navigation.mesh_formats.sources import SourceFiles, convert_to_rgb
from lgrl.envs.navigation.mesh_formats.surface import Surface
from lgrl.envs.navigation.simplify import compute_areas, simplify_mesh, subdivide_triangles
from lgrl.errors import UserError

MESH_SUFFIXES, IMAGE_SUFFIXES = (".obj", ".gltf", ".glb"), (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tga")
MAX_MESH_TRIANGLES, TEXTURE_SIZE = 3000, 512
_SAMPLE_WEIGHTS = (
    np.array([[2, 2, 2], [4, 1, 1], [1, 4, 1], [1, 1, 4]]) / 6
)  # barycentric coordinates of a triangle's texture samples
_cache: dict[Path, tuple[SourceFiles, bytes]] = {}


def prepare_asset(path: Path) -> str:
    """Return the asset's name. The result is cached until any file that it was read from changes."""
    try:
        path = path.resolve()
    except ValueError as error:
        raise UserError(f"cannot read {path}: {error}") from error
    is_mesh = path.suffix.lower() in MESH_SUFFIXES
    if path not in _cache or not _cache[path][0].is_unchanged():
        sources = SourceFiles(path)
        _cache[path] = sources, _encode_asset(sources, is_mesh)
    return user_assets.register_asset(path.stem, ".npy" if is_mesh else ".png", _cache[path][1])


def _encode_asset(sources: SourceFiles, is_mesh: bool) -> bytes:
    content = io.BytesIO()
    try:
        if is_mesh:
            np.save(content, _read_coloured_triangles(sources).astype(np.float32))
        else:
            _read_texture(sources).save(content, "PNG")
    except UserError:
        raise
    except UnidentifiedImageError as error:
        raise UserError(f"{sources.path} is broken, or is not an image") from error
    except Exception as error:  # a malformed file can raise any type
        cause = f"missing or invalid key {error}" if isinstance(error, KeyError) else error
        raise UserError(
            f"{sources.path} is broken, or is not {'a mesh' if is_mesh else 'an image'} ({cause})"
        ) from error
    return content.getvalue()


def _read_texture(sources: SourceFiles) -> Image.Image:
    """Return the image with a longer side of TEXTURE_SIZE, which covers a metre. Mipmaps need powers of two."""
    with Image.open(io.BytesIO(sources.read_bytes(sources.path))) as source:
        image = ImageOps.exif_transpose(convert_to_rgb(source, sources.path))
    scale = TEXTURE_SIZE / max(image.size)
    width, height = (2 ** round(math.log2(max(side * scale, 1))) for side in image.size)
    return Image.fromarray(np.asarray(image.resize((width, height))))  # without the file's metadata


def _read_coloured_triangles(sources: SourceFiles) -> np.ndarray:
    """Return [triangle, (3 corners, colour), 3], scaled to a longest side of 1, with textures baked into colours."""
    read_surfaces = read_obj if sources.path.suffix.lower() == ".obj" else read_gltf
    with np.errstate(invalid="ignore", over="ignore"):
        surfaces = list(read_surfaces(sources))
        points = np.concatenate([np.zeros((0, 3)), *(surface.corners.reshape(-1, 3) for surface in surfaces)])
        total_area = compute_areas(points.reshape(-1, 3, 3)).sum()
    if not 0 < total_area < math.inf:
        raise UserError(f"{sources.path} is broken, or has no surface")
    parts = [_bake_texture(surface, 2 * (total_area / MAX_MESH_TRIANGLES)) for surface in surfaces]
    corners, colours = map(np.concatenate, zip(*parts, strict=True))
    corners, colours = simplify_mesh(corners, np.nan_to_num(colours), MAX_MESH_TRIANGLES)
    corners = (corners - points.min(axis=0)) / np.ptp(points, axis=0).max()
    return np.concatenate([corners, colours[:, None]], axis=1)


def _bake_texture(surface: Surface, max_area: float) -> tuple[np.ndarray, np.ndarray]:
    """Return corners and colours. A textured surface is subdivided into triangles of at most `max_area`."""
    if surface.texture is None or surface.uvs is None:
        return surface.corners, surface.colours
    corner_colours = surface.colours[:, None].repeat(3, axis=1)
    uvs = np.nan_to_num(surface.uvs).clip(-1e9, 1e9)  # exporters write NaN for degenerate faces
    subdivided = subdivide_triangles(np.concatenate([surface.corners, uvs, corner_colours], axis=-1), max_area)
    texels = surface.texture.sample_pixels(_SAMPLE_WEIGHTS @ subdivided[..., 3:5])
    return subdivided[..., :3], subdivided[:, 0, 5:] * texels.mean(axis=1) / 255
