"""Prefiltered textures, in which one lookup approximates OpenGL's trilinear filter."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

MIP_LEVEL_COUNT = 24  # half an octave apart: at level n, a pixel covers 2^(n/2) texels
TEXELS_PER_METRE = 512  # MiniWorld's density on walls and floors
_MAX_TEXTURE_SIZE = 256
_OVERSAMPLING = 4
_BOX_FILTER = Image.Resampling.BOX


class Atlas(NamedTuple):
    """Each mip level is a square whose size is a power of two, stored column-major to match wall rendering."""

    texels: np.ndarray  # 0x00BBGGRR
    levels: np.ndarray  # [texture, level]: 16 * texel offset + log2(size). A padding row lets vector loads overrun
    repeats: np.ndarray  # [texture, (u, v)]: repetitions per metre of a wall or floor


def build_atlas(paths: Sequence[Path]) -> Atlas:
    sizes, pyramids = zip(*map(_build_mipmaps, paths), strict=True)
    level_images = [level_image for pyramid in pyramids for level_image in pyramid]
    offsets = np.cumsum([0, *(level_image.size for level_image in level_images[:-1])])
    log2_sizes = [len(level_image).bit_length() - 1 for level_image in level_images]
    return Atlas(
        texels=np.concatenate([level_image.ravel() for level_image in level_images]),
        levels=np.pad(16 * offsets + log2_sizes, (0, MIP_LEVEL_COUNT)).astype(np.int32).reshape(-1, MIP_LEVEL_COUNT),
        repeats=TEXELS_PER_METRE / np.array(sizes, np.float32),
    )


@cache
def _build_mipmaps(path: Path) -> tuple[tuple[int, int], list[np.ndarray]]:
    with Image.open(path) as source:
        image = source.convert("RGB").transpose(Image.Transpose.FLIP_TOP_BOTTOM)

    # Each mipmap is reduced from the previous one, as in OpenGL, so that rounding errors accumulate equally.
    mipmaps, reduced = [], image
    for _ in range(MIP_LEVEL_COUNT // 2 + 1):
        clamped = reduced.resize(
            (min(reduced.width, _MAX_TEXTURE_SIZE), min(reduced.height, _MAX_TEXTURE_SIZE)), _BOX_FILTER
        )
        mipmaps.append(np.asarray(clamped, np.float32).transpose(2, 0, 1))
        reduced = reduced.resize((max(reduced.width // 2, 1), max(reduced.height // 2, 1)), _BOX_FILTER)

    level_images = []
    for level in range(MIP_LEVEL_COUNT):
        finer, coarser = mipmaps[level // 2], mipmaps[(level + 1) // 2]
        size = min(1 << (max(finer.shape[1:]) * _OVERSAMPLING - 1).bit_length(), _MAX_TEXTURE_SIZE)
        red, green, blue = np.rint((_upsample_texture(finer, size) + _upsample_texture(coarser, size)) / 2).astype(
            np.int32
        )
        level_images.append((red | green << 8 | blue << 16).T)
    return image.size, level_images


def _upsample_texture(channels: np.ndarray, size: int) -> np.ndarray:
    """Resize `channels` to `size` × `size` bilinearly, wrapping at the edges since textures repeat."""
    for axis in (1, 2):
        length = channels.shape[axis]
        if length != size:
            position = (np.arange(size, dtype=np.float32) + 0.5) * length / size - 0.5
            low = np.floor(position).astype(int)
            weight = np.expand_dims(position % 1, (0, 3 - axis))
            before, after = (channels.take(index, axis, mode="wrap") for index in (low, low + 1))
            channels = before + weight * (after - before)
    return channels
