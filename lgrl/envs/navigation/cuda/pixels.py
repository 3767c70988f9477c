"""The kernels that have one thread for each pixel: that of the agent's view, and that of the top view."""

import math
from typing import Any, NamedTuple

import numpy as np

from lgrl.envs.navigation.batched.textures import Atlas
from lgrl.envs.navigation.compiling import rule
from lgrl.envs.navigation.cuda.frame import (
    HALF,
    INSTANCE_COUNT,
    MAX_SLOPE_X,
    MAX_SLOPE_Y,
    MIN_DEPTH,
    MIN_SLOPE_X,
    MIN_SLOPE_Y,
    ONE,
    QUARTER,
    SAMPLE_COUNT,
    WALL_DEPTH,
    ZERO,
    Camera,
    Columns,
    Views,
    add_weighted,
    compute_slope,
    get_sample_offset_x,
    get_sample_offset_y,
)
from lgrl.envs.navigation.cuda.meshes import MeshTrees
from lgrl.envs.navigation.cuda.objects import intersect_instance, shade_triangle
from lgrl.envs.navigation.cuda.rooms import compute_row_depth, shade_room
from lgrl.envs.simulator import NO_INDEX

_TILE_WIDTH, _TILE_HEIGHT = 8, 4  # a warp renders one tile, so that its rays visit the same nodes
_DEPTH_SAMPLE = 1  # MiniWorld's depth is that of one sample


class PixelArguments(NamedTuple):
    mask: Any
    camera: Camera
    atlas: Atlas
    meshes: MeshTrees
    views: Views
    columns: Columns
    image: Any  # [env, row, column, 3]
    depth: Any  # [env, row, column, 1], with no environments if it is not observed


def count_pixel_threads(height: int, width: int) -> int:
    return math.ceil(height / _TILE_HEIGHT) * _TILE_HEIGHT * math.ceil(width / _TILE_WIDTH) * _TILE_WIDTH


@rule
def render_pixel(env: int, thread: int, arguments: PixelArguments) -> None:
    if not arguments.mask[env]:
        return
    camera, atlas, meshes, views = arguments.camera, arguments.atlas, arguments.meshes, arguments.views
    tile, tiles_per_row = thread // (_TILE_WIDTH * _TILE_HEIGHT), (camera.width + _TILE_WIDTH - 1) // _TILE_WIDTH
    row = tile // tiles_per_row * _TILE_HEIGHT + thread // _TILE_WIDTH % _TILE_HEIGHT
    column = tile % tiles_per_row * _TILE_WIDTH + thread % _TILE_WIDTH
    if row >= camera.height or column >= camera.width:
        return
    hits, level_entries = arguments.columns.hits[env, column], arguments.columns.level_entries[env, column]
    hit_count, background, max_depth = arguments.columns.sample_counts[env, column], (ZERO, ZERO, ZERO), ZERO
    for sample in range(hit_count):
        room_colour = shade_room(camera, atlas, views, env, hits[sample], level_entries[sample], row)
        background = add_weighted(background, room_colour, ONE / np.float32(hit_count))
        max_depth = max(max_depth, hits[sample, WALL_DEPTH])

    first_instance, end_instance = _find_instance_range(camera, views, env, row, column, max_depth)
    colour = HALF, HALF, HALF  # so that truncation rounds
    for sample in range(SAMPLE_COUNT):
        slope_x = compute_slope(camera, np.float32(column) + get_sample_offset_x(sample), camera.width)
        slope_y = -compute_slope(camera, np.float32(row) + get_sample_offset_y(sample), camera.height)
        depth, nearest_triangle, nearest_index = hits[min(sample, hit_count - 1), WALL_DEPTH], NO_INDEX, 0
        for index in range(first_instance, end_instance):
            instance = views.instances[env, index]
            if _may_cover(instance, slope_x, slope_y, ZERO, depth):
                depth, triangle = intersect_instance(meshes, instance, slope_x, slope_y, depth)
                if triangle != NO_INDEX:
                    nearest_triangle, nearest_index = triangle, index
        if nearest_triangle == NO_INDEX:
            colour, depth = add_weighted(colour, background, QUARTER), min(depth, compute_row_depth(camera, row)[2])
        else:
            instance = views.instances[env, nearest_index]
            object_colour = shade_triangle(meshes, atlas, instance, nearest_triangle, slope_x, slope_y, depth)
            colour = add_weighted(colour, object_colour, QUARTER)
        if sample == _DEPTH_SAMPLE and arguments.depth.shape[0] > 0:
            arguments.depth[env, row, column, 0] = depth
    pixel = arguments.image[env, row, column]
    pixel[0], pixel[1], pixel[2] = np.int32(colour[0]), np.int32(colour[1]), np.int32(colour[2])


@rule
def _may_cover(instance: Any, slope_x: np.float32, slope_y: np.float32, margin: np.float32, depth: np.float32) -> bool:
    return (
        instance[MIN_SLOPE_X] - margin <= slope_x <= instance[MAX_SLOPE_X] + margin
        and instance[MIN_SLOPE_Y] - margin <= slope_y <= instance[MAX_SLOPE_Y] + margin
        and instance[MIN_DEPTH] < depth
    )


@rule
def _find_instance_range(
    camera: Camera, views: Views, env: int, row: int, column: int, max_depth: np.float32
) -> tuple[int, int]:
    """Return a range of `views.instances` outside which none covers the pixel. For most pixels it is empty."""
    slope_x = compute_slope(camera, np.float32(column) + HALF, camera.width)
    slope_y, first, end = -compute_slope(camera, np.float32(row) + HALF, camera.height), 0, 0
    for index in range(views.indices[env, INSTANCE_COUNT]):
        if _may_cover(views.instances[env, index], slope_x, slope_y, HALF / camera.focal_length, max_depth):
            first, end = first if end > 0 else index, index + 1
    return first, end


class TopViewArguments(NamedTuple):
    mask: Any
    floor: Any  # [row, column, 3]
    discs: Any  # [env, disc, (x, y, red, green, blue, radius)], in pixels, from the bottom one to the top one
    top_view: Any  # [env, row, column, 3]


@rule
def render_top_view_pixel(env: int, thread: int, arguments: TopViewArguments) -> None:
    if not arguments.mask[env]:
        return
    row, column = thread // arguments.floor.shape[1], thread % arguments.floor.shape[1]
    pixel, discs = arguments.top_view[env, row, column], arguments.discs[env]
    for channel in range(3):
        pixel[channel] = arguments.floor[row, column, channel]
    for disc in range(discs.shape[0]):
        dx, dy = np.float32(column) + HALF - discs[disc, 0], np.float32(row) + HALF - discs[disc, 1]
        coverage = min(discs[disc, 5] + HALF - math.sqrt(dx * dx + dy * dy), ONE)
        for channel in range(3 if coverage > ZERO else 0):
            blended = np.float32(pixel[channel]) * (ONE - coverage) + discs[disc, 2 + channel] * coverage
            pixel[channel] = np.int32(blended)
