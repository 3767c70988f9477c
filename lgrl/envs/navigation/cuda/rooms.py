"""Casts a ray for each column through the cells, and shades the rooms as the batched back end does."""

from typing import Any, NamedTuple

import numpy as np

from lgrl.envs.navigation.batched.textures import TEXELS_PER_METRE, Atlas
from lgrl.envs.navigation.compiling import rule
from lgrl.envs.navigation.cuda.frame import (
    AMBIENT,
    CAMERA_CELL,
    CELL_COUNT,
    DIFFUSE,
    EPSILON,
    HALF,
    LIGHT_X,
    ONE,
    QUARTER,
    RAY_X,
    RAY_Z,
    SAMPLE_COUNT,
    WALL_BRIGHTNESS,
    WALL_DEPTH,
    WALL_U,
    WALL_V_SCALE,
    ZERO,
    Camera,
    Columns,
    Triple,
    Views,
    add_weighted,
    compute_reciprocal,
    compute_slope,
    get_sample_offset_x,
    sample_texture,
    select_mip_level,
)
from lgrl.envs.navigation.floorplan import EAST, NORTH, SOUTH, WEST, FloorPlans
from lgrl.envs.navigation.rules.geometry import get_plan_index
from lgrl.envs.simulator import NO_INDEX

_WALL, _FLOOR, _CEILING = range(3)
_TEXELS_PER_METRE = np.float32(TEXELS_PER_METRE)


class ColumnArguments(NamedTuple):
    mask: Any
    camera: Camera
    atlas: Atlas
    plans: FloorPlans
    views: Views
    columns: Columns


@rule
def cast_column(env: int, column: int, arguments: ColumnArguments) -> None:
    if not arguments.mask[env]:
        return
    left, right = _cast_ray(arguments, env, np.float32(column)), _cast_ray(arguments, env, np.float32(column + 1))
    is_edge = left[0] != right[0] or left[1] != right[1]
    arguments.columns.sample_counts[env, column] = sample_count = SAMPLE_COUNT if is_edge else 1
    for sample in range(sample_count):
        _store_hit(arguments, env, column, sample, get_sample_offset_x(sample) if is_edge else HALF)


@rule
def _cast_ray(arguments: ColumnArguments, env: int, column: np.float32) -> tuple[int, int, Any, Any, Any]:
    """Return the cell, side and depth of the wall that the ray hits, and its x and z for each metre of depth."""
    camera, plans, views, viewpoint = (
        arguments.camera,
        arguments.plans,
        arguments.views,
        arguments.views.viewpoints[env],
    )
    plan, bounds, x, z = get_plan_index(plans, env), views.cell_bounds[env], viewpoint[0], viewpoint[1]
    slope, openings = compute_slope(camera, column, camera.width), plans.openings[plan]
    dx, dz = viewpoint[2] + slope * viewpoint[3], slope * viewpoint[2] - viewpoint[3]
    inverse_dx, inverse_dz = compute_reciprocal(dx), compute_reciprocal(dz)
    cell, side, depth = int(views.indices[env, CAMERA_CELL]), 0, ZERO
    for _ in range(views.indices[env, CELL_COUNT]):
        exit_x = (bounds[cell, 1 if inverse_dx > ZERO else 0] - x) * inverse_dx
        exit_z = (bounds[cell, 3 if inverse_dz > ZERO else 2] - z) * inverse_dz
        if exit_x < exit_z:
            side, depth, coordinate = EAST if inverse_dx > ZERO else WEST, exit_x, z + exit_x * dz
        else:
            side, depth, coordinate = SOUTH if inverse_dz > ZERO else NORTH, exit_z, x + exit_z * dx
        next_cell = NO_INDEX
        for opening in range(plans.first_opening[plan, cell], plans.first_opening[plan, cell + 1]):
            if openings[opening, 0] == side and openings[opening, 1] <= coordinate <= openings[opening, 2]:
                next_cell = int(openings[opening, 3])
        if next_cell == NO_INDEX:
            break
        cell = next_cell
    return cell, side, depth, dx, dz


@rule
def _store_hit(arguments: ColumnArguments, env: int, column: int, sample: int, offset: np.float32) -> None:
    atlas, views, hit = arguments.atlas, arguments.views, arguments.columns.hits[env, column, sample]
    cell, side, depth, dx, dz = _cast_ray(arguments, env, np.float32(column) + offset)
    # Each wall's texture starts at the corner on its left.
    is_along_z, starts_at_maximum = side == EAST or side == WEST, side == EAST or side == NORTH  # noqa: SIM109
    coordinate = views.viewpoints[env, 1] + depth * dz if is_along_z else views.viewpoints[env, 0] + depth * dx
    coordinate -= views.cell_bounds[env, cell, (2 if is_along_z else 0) + (1 if starts_at_maximum else 0)]
    texture = views.cell_textures[env, cell, _WALL]
    hit[WALL_DEPTH], hit[RAY_X], hit[RAY_Z] = max(depth, EPSILON), dx, dz
    hit[WALL_U] = (-coordinate if starts_at_maximum else coordinate) * atlas.repeats[texture, 0]
    hit[WALL_V_SCALE] = atlas.repeats[texture, 1]
    hit[WALL_BRIGHTNESS] = AMBIENT + DIFFUSE * LIGHT_X if side == NORTH or side == WEST else AMBIENT  # noqa: SIM109
    slant = min(max(abs(dx if is_along_z else dz), EPSILON), ONE)
    footprint = _TEXELS_PER_METRE * depth / arguments.camera.focal_length / slant
    arguments.columns.level_entries[env, column, sample] = select_mip_level(atlas, texture, footprint * footprint)


@rule
def compute_row_depth(camera: Camera, row: int) -> tuple[Any, np.float32, np.float32]:
    """Return whether `row` shows the floor or the ceiling, that plane's distance from the eye, and the depth there."""
    offset = np.float32(row) + HALF - np.float32(camera.height) * HALF
    is_floor = offset > ZERO
    distance = camera.eye_height if is_floor else camera.wall_height - camera.eye_height
    return is_floor, distance, distance * camera.focal_length / max(abs(offset), QUARTER)


@rule
def shade_room(camera: Camera, atlas: Atlas, views: Views, env: int, hit: Any, level_entry: int, row: int) -> Triple:
    """Return the colour in `row` of the ray `hit`. A pixel at a wall's top or bottom is blended by its coverage."""
    metres_per_pixel = hit[WALL_DEPTH] / camera.focal_length
    top_height = camera.eye_height + (np.float32(camera.height) * HALF - np.float32(row)) * metres_per_pixel
    overlap = min(top_height / metres_per_pixel, ONE) - max((top_height - camera.wall_height) / metres_per_pixel, ZERO)
    coverage, colour = max(overlap, ZERO), (ZERO, ZERO, ZERO)
    if coverage > ZERO:
        v = (top_height - HALF * metres_per_pixel) * hit[WALL_V_SCALE]
        colour = add_weighted(
            colour, sample_texture(atlas, level_entry, hit[WALL_U], v), coverage * hit[WALL_BRIGHTNESS]
        )
    if coverage < ONE:
        is_floor, distance, depth = compute_row_depth(camera, row)
        dx, dz, viewpoint = hit[RAY_X], hit[RAY_Z], views.viewpoints[env]
        inner_depth = min(depth, hit[WALL_DEPTH] - np.float32(1e-3))
        cell = _find_cell(views, env, viewpoint[0] + inner_depth * dx, viewpoint[1] + inner_depth * dz)
        texture = views.cell_textures[env, cell, _FLOOR if is_floor else _CEILING]
        footprint, slant = _TEXELS_PER_METRE / camera.focal_length * depth, depth / distance
        entry = select_mip_level(atlas, texture, footprint * footprint * max(slant * slant * (dx * dx + dz * dz), ONE))
        u = (viewpoint[0] + depth * dx) * atlas.repeats[texture, 0]
        texel = sample_texture(atlas, entry, u, (viewpoint[1] + depth * dz) * atlas.repeats[texture, 1])
        colour = add_weighted(colour, texel, (ONE - coverage) * (ONE if is_floor else AMBIENT))
    return colour


@rule
def _find_cell(views: Views, env: int, x: np.float32, z: np.float32) -> int:
    """Return the cell that contains the point. The search starts at the camera's, which is the most likely one."""
    bounds, cell, cell_count = (
        views.cell_bounds[env],
        int(views.indices[env, CAMERA_CELL]),
        views.indices[env, CELL_COUNT],
    )
    for _ in range(cell_count):
        if bounds[cell, 0] <= x <= bounds[cell, 1] and bounds[cell, 2] <= z <= bounds[cell, 3]:
            break
        cell = cell + 1 if cell + 1 < cell_count else 0
    return cell
