"""Shared by room and object rendering: the camera, MiniWorld's light, and packed 0x00BBGGRR colours."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numba import njit

from lgrl.envs.navigation.batched.simd import (
    LANES,
    SimdVector,
    gather,
    get_lane_indices,
    reinterpret_bits,
    sum_lane_quads,
    to_floats,
    to_ints,
)
from lgrl.envs.navigation.batched.textures import MIP_LEVEL_COUNT
from lgrl.envs.navigation.compiling import compiled

# MiniWorld's one light is directional. OpenGL adds 0.2 to its ambient 0.45.
AMBIENT, DIFFUSE = 0.65, 0.7
LIGHT_X, LIGHT_Y, LIGHT_Z = (value / math.hypot(1, 3.5, 1) for value in (1, 3.5, 1))

NEAR_PLANE = 0.04  # MiniWorld's near plane
MAX_TRIANGLES = 1 << 13  # in a mesh

# Rendering allocates nothing, so it disables Numba's reference counting, which is slow in inner loops.
kernel = partial(compiled, fastmath=True, error_model="numpy", _nrt=False)
inline_kernel = njit(fastmath=True, error_model="numpy", _nrt=False, forceinline=True, no_cpython_wrapper=True)


class Camera(NamedTuple):
    height: int
    width: int
    focal_length: float
    eye_height: float


class FrameBuffers(NamedTuple):
    """Working memory for one frame. Rows are padded to whole tiles, and columns to a multiple of LANES."""

    pixels: np.ndarray  # [row, column]
    wall_depth: np.ndarray  # [column, sample]
    edge_samples: np.ndarray  # [row, lane]: the samples of four columns that need antialiasing
    edge_columns: np.ndarray  # the indices of the columns that need antialiasing
    visited_cells: np.ndarray  # the cells that a vector of rays crosses
    entry_depths: np.ndarray  # [visit, lane]: the depth at which each ray enters the cell, if it does
    draw_queue: np.ndarray  # [slot]: the squared distance of an object yet to be drawn, or -1
    planes: np.ndarray  # [term, lane]: the edge functions and inverse depth of a vector of triangles
    tile_boxes: np.ndarray  # [(left, right, top, bottom), lane]: the tiles that each triangle may overlap
    colours: np.ndarray  # [triangle]: the lit colours of a flat-shaded mesh
    sample_keys: np.ndarray  # [tile, sample]: packed inverse depth and triangle index, defined in `objects`
    inverse_depth: np.ndarray  # [tile, sample]: 0 where no object is visible. Empty unless `has_depth_buffer`


def allocate_frame_buffers(camera: Camera, cell_count: int, slot_count: int, has_depth_buffer: bool) -> FrameBuffers:
    height, width = (camera.height + 1) // 2 * 2, math.ceil(camera.width / LANES) * LANES
    return FrameBuffers(
        pixels=np.zeros((height, width), np.int32),
        wall_depth=np.zeros((width, 4), np.float32),
        edge_samples=np.zeros((height, LANES), np.int32),
        edge_columns=np.zeros(width + 4, np.int32),
        visited_cells=np.zeros(cell_count * LANES, np.int64),
        entry_depths=np.zeros((cell_count * LANES, LANES), np.float32),
        draw_queue=np.zeros(slot_count),
        planes=np.zeros((12, LANES), np.float32),
        tile_boxes=np.zeros((4, LANES), np.int32),
        colours=np.zeros(MAX_TRIANGLES, np.int32),
        sample_keys=np.zeros((height * width // 4, LANES), np.int32),
        inverse_depth=np.zeros((height * width // 4 * has_depth_buffer, LANES), np.float32),
    )


@inline_kernel
def compute_absolute(values: SimdVector) -> SimdVector:
    return max(values, 0 - values)


@inline_kernel
def compute_mip_level(squared_texels_per_pixel: SimdVector) -> SimdVector:
    """Return the rounded log2 of `squared_texels_per_pixel`, read from the float's exponent bits."""
    exponent = (reinterpret_bits(squared_texels_per_pixel * math.sqrt(2)) >> 23) - 127
    return min(max(exponent, 0), MIP_LEVEL_COUNT - 1)


@inline_kernel
def sample_texel(texels: np.ndarray, level_entry: SimdVector, u: SimdVector, v: SimdVector) -> SimdVector:
    """Return the nearest texel. `level_entry` is from `Atlas.levels`, and `u` and `v` have a period of 1."""
    log2_size = level_entry & 15
    mask = (1 << log2_size) - 1
    column, row = (to_ints(u * 65536) >> (16 - log2_size)) & mask, (to_ints(v * 65536) >> (16 - log2_size)) & mask
    return gather(texels, (level_entry >> 4) + (column << log2_size) + row)


@inline_kernel
def blend_colours(
    first: SimdVector, first_weight: SimdVector, second: SimdVector, second_weight: SimdVector
) -> SimdVector:
    """Return the weighted sum of two packed colours. A weight of 256 represents 1."""
    red_blue = (first & 0xFF00FF) * first_weight + (second & 0xFF00FF) * second_weight + 0x800080
    green = (first & 0xFF00) * first_weight + (second & 0xFF00) * second_weight + 0x8000
    return (red_blue >> 8) & 0xFF00FF | (green >> 8) & 0xFF00


@inline_kernel
def average_samples(colours: SimdVector) -> SimdVector:
    red_blue, green = sum_lane_quads(colours & 0xFF00FF) + 0x020002, sum_lane_quads(colours & 0xFF00) + 0x0200
    return (red_blue >> 2) & 0xFF00FF | (green >> 2) & 0xFF00


@inline_kernel
def get_sample_offsets() -> tuple[SimdVector, SimdVector]:
    """Return each lane's (x, y) offset from its pixel's top left corner. A pixel has four consecutive lanes."""
    sample = get_lane_indices() & 3
    return to_floats(sample) / 4 + 0.125, to_floats((2 * sample + 1 - (sample >> 1)) & 3) / 4 + 0.125
