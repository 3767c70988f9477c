"""The format-independent result of reading a mesh file."""

from typing import Literal, NamedTuple

import numpy as np

from lgrl.errors import UserError

DEFAULT_GREY = 0.8  # the colour of a surface without a material
MAX_TRIANGLES = 500_000
WrapMode = Literal["repeat", "clamp", "mirror"]


class Texture(NamedTuple):
    pixels: np.ndarray  # uint8 [row, column, rgb], top row first
    wrap_modes: tuple[WrapMode, WrapMode]  # along u and v

    def sample_pixels(self, uvs: np.ndarray) -> np.ndarray:
        """Return the nearest texel for each of `uvs`, whose origin is the image's bottom left corner."""
        height, width = self.pixels.shape[:2]
        columns = _wrap_indices(uvs[..., 0], width, self.wrap_modes[0])
        rows = _wrap_indices(uvs[..., 1], height, self.wrap_modes[1])
        return self.pixels[::-1][rows, columns]


class Surface(NamedTuple):
    """Triangles that share a material. A texture multiplies their colours."""

    corners: np.ndarray  # [triangle, corner, xyz]
    colours: np.ndarray  # [triangle, rgb], gamma-encoded, from 0 to 1
    texture: Texture | None = None
    uvs: np.ndarray | None = None  # [triangle, corner, uv], if there is a texture


def _wrap_indices(coordinates: np.ndarray, size: int, mode: WrapMode) -> np.ndarray:
    indices = np.floor(coordinates * size).astype(np.int64)
    if mode == "clamp":
        return indices.clip(0, size - 1)
    if mode == "mirror":
        return np.minimum(indices % (2 * size), (-1 - indices) % (2 * size))
    return indices % size


def check_triangle_count(triangle_count: int, path: object) -> None:
    if triangle_count > MAX_TRIANGLES:
        raise UserError(f"{path} has {triangle_count:,} triangles or more, over the limit of {MAX_TRIANGLES:,}")
