"""The data that the renderer's kernels share. They compute in float32, as consumer GPUs run float64 slowly."""

import math
from typing import Any, NamedTuple

import numpy as np

from lgrl.envs.navigation.batched import shading
from lgrl.envs.navigation.batched.textures import MIP_LEVEL_COUNT, Atlas
from lgrl.envs.navigation.compiling import rule

# A Python float, or an int64, would promote float32 arithmetic to float64.
ZERO, EIGHTH, QUARTER, HALF, ONE, EPSILON = map(np.float32, (0, 0.125, 0.25, 0.5, 1, 1e-9))
AMBIENT, DIFFUSE, NEAR_PLANE = map(np.float32, (shading.AMBIENT, shading.DIFFUSE, shading.NEAR_PLANE))
LIGHT_X, LIGHT_Y, LIGHT_Z = map(np.float32, (shading.LIGHT_X, shading.LIGHT_Y, shading.LIGHT_Z))
SAMPLE_COUNT = 4  # for each pixel

Triple = tuple[Any, Any, Any]


class Camera(NamedTuple):
    height: int
    width: int
    focal_length: np.float32
    eye_height: np.float32
    wall_height: np.float32


class Views(NamedTuple):
    """What `prepare_view` computes once for each frame. The first axis of each array is the environment."""

    viewpoints: Any  # [env, (x, z, cos, sin)]
    indices: Any  # [env, (CAMERA_CELL, CELL_COUNT, INSTANCE_COUNT)]
    cell_bounds: Any  # [env, cell, (x0, x1, z0, z1)]
    cell_textures: Any  # [env, cell, (wall, floor, ceiling)]
    instances: Any  # [env, instance, INSTANCE_SIZE]: the objects in the view frustum


CAMERA_CELL, CELL_COUNT, INSTANCE_COUNT = range(3)
# An instance's bounds on the rays' slopes and on depth, and the camera's position and axes in its mesh's coordinates.
MIN_SLOPE_X, MAX_SLOPE_X, MIN_SLOPE_Y, MAX_SLOPE_Y, MIN_DEPTH, MESH_ID = range(6)
EYE_X, EYE_Y, EYE_Z, FORWARD_X, FORWARD_Z, RIGHT_X, RIGHT_Z, UP_Y = range(6, 14)
LOCAL_LIGHT_X, LOCAL_LIGHT_Z, FOOTPRINT_SCALE, TINT, INSTANCE_SIZE = 14, 15, 16, 17, 20


class Columns(NamedTuple):
    """What `cast_column` computes once for each column of a frame."""

    sample_counts: Any  # [env, column]: 1, or SAMPLE_COUNT if the column's two edges hit different walls
    hits: Any  # [env, column, sample, HIT_SIZE]
    level_entries: Any  # [env, column, sample]: the wall's entry of `Atlas.levels`


WALL_DEPTH, RAY_X, RAY_Z, WALL_U, WALL_V_SCALE, WALL_BRIGHTNESS, HIT_SIZE = range(7)


@rule
def compute_reciprocal(value: np.float32) -> np.float32:
    return ONE / (value if abs(value) > EPSILON else EPSILON)


@rule
def get_sample_offset_x(sample: int) -> np.float32:
    """MiniWorld's sample pattern, from a pixel's top left corner."""
    return np.float32(sample) * QUARTER + EIGHTH


@rule
def get_sample_offset_y(sample: int) -> np.float32:
    return np.float32((2 * sample + 1 - (sample >> 1)) & 3) * QUARTER + EIGHTH


@rule
def compute_slope(camera: Camera, coordinate: np.float32, pixel_count: int) -> np.float32:
    """Return a ray's displacement for each metre of depth, along an axis of the frame that has `pixel_count` pixels."""
    return (coordinate - np.float32(pixel_count) * HALF) / camera.focal_length


@rule
def select_mip_level(atlas: Atlas, texture: int, squared_texels_per_pixel: np.float32) -> int:
    """Return an entry of `Atlas.levels`."""
    level = int(math.log2(max(squared_texels_per_pixel, ONE)) + HALF)
    return atlas.levels[texture, min(level, MIP_LEVEL_COUNT - 1)]


@rule
def sample_texture(atlas: Atlas, level_entry: int, u: np.float32, v: np.float32) -> Triple:
    """Return the nearest texel's channels, from 0 to 255. `u` and `v` have a period of 1."""
    size = 1 << (level_entry & 15)
    column, row = int(np.floor(u * np.float32(size))) & (size - 1), int(np.floor(v * np.float32(size))) & (size - 1)
    texel = atlas.texels[(level_entry >> 4) + column * size + row]
    return np.float32(texel & 255), np.float32(texel >> 8 & 255), np.float32(texel >> 16)


@rule
def add_weighted(total: Triple, colour: Triple, weight: np.float32) -> Triple:
    return total[0] + weight * colour[0], total[1] + weight * colour[1], total[2] + weight * colour[2]
