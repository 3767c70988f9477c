"""Renders walls, floors and ceilings by casting one ray per column through the cells, 16 rays at a time."""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from lgrl.envs.navigation.batched.shading import (
    AMBIENT,
    DIFFUSE,
    LIGHT_X,
    Camera,
    FrameBuffers,
    average_samples,
    blend_colours,
    compute_absolute,
    compute_mip_level,
    get_sample_offsets,
    inline_kernel,
    kernel,
    sample_texel,
)
from lgrl.envs.navigation.batched.simd import (
    LANES,
    SimdVector,
    extract_lane,
    gather,
    gather_contiguous,
    get_lane_indices,
    load,
    pack_mask_bits,
    store,
    to_floats,
    to_ints,
    where,
)
from lgrl.envs.navigation.batched.textures import MIP_LEVEL_COUNT, TEXELS_PER_METRE, Atlas
from lgrl.envs.navigation.floorplan import EAST, NORTH, SOUTH, WEST, FloorPlans
from lgrl.envs.navigation.world import RenderAssets

_UNREACHED_DEPTH = 1e12
_WALL, _FLOOR, _CEILING = range(3)
_AMBIENT_WEIGHT = round(256 * AMBIENT)
_LIT_WEIGHT = round(256 * (AMBIENT + DIFFUSE * LIGHT_X))  # the north and west walls receive equal diffuse light


class PackedRooms(NamedTuple):
    """The floor plan of the frame being rendered, and per-row constants of the camera."""

    bounds: np.ndarray  # [cell, (x0, x1, z0, z1)]
    textures: np.ndarray  # [cell, (wall, floor, ceiling)]
    episode_textures: np.ndarray  # the atlas indices that `EnvState.texture_ids` selects from, to override `textures`
    first_opening: np.ndarray  # [cell + 1]
    openings: np.ndarray  # [opening, (side, low, high, neighbour)]
    wall_height: float
    row_depth: np.ndarray  # the depth at which each pixel row intersects the floor or ceiling
    row_lateral_footprint: np.ndarray  # the squared width of a pixel there, in texels
    row_depth_footprint: np.ndarray  # its squared extent along the view direction, at the centre column
    row_min_level: np.ndarray  # a lower bound on the mip levels of the row's pixels


class _Viewpoint(NamedTuple):
    x: np.float32
    z: np.float32
    cos: float
    sin: float
    cell: int


def pack_rooms(assets: RenderAssets, plans: FloorPlans, camera: Camera) -> PackedRooms:
    row_offset = np.arange(camera.height) + 0.5 - camera.height / 2
    plane_distance = np.where(row_offset > 0, camera.eye_height, assets.wall_height - camera.eye_height)
    depth = plane_distance * camera.focal_length / np.maximum(abs(row_offset), 0.25)
    lateral_footprint = (TEXELS_PER_METRE / camera.focal_length * depth) ** 2
    depth_footprint = lateral_footprint * (depth / plane_distance) ** 2
    min_level = np.log2(np.maximum(lateral_footprint, depth_footprint)).clip(0, MIP_LEVEL_COUNT - 1)
    return PackedRooms(
        bounds=plans.bounds[0].astype(np.float32),
        textures=plans.textures[0].astype(np.int32),
        episode_textures=np.array(list(map(assets.textures.index, assets.episode_textures)), np.int64),
        first_opening=plans.first_opening[0].copy(),
        openings=plans.openings[0].astype(np.float32),
        wall_height=float(assets.wall_height),
        row_depth=depth.astype(np.float32),
        row_lateral_footprint=lateral_footprint.astype(np.float32),
        row_depth_footprint=depth_footprint.astype(np.float32),
        row_min_level=min_level.astype(np.int32),
    )


@kernel
def load_floor_plan(rooms: PackedRooms, plans: FloorPlans, plan_index: int) -> None:
    for cell in range(len(rooms.bounds)):
        rooms.first_opening[cell + 1] = plans.first_opening[plan_index, cell + 1]
        for side in range(4):
            rooms.bounds[cell, side] = plans.bounds[plan_index, cell, side]
        for surface in range(3):
            rooms.textures[cell, surface] = plans.textures[plan_index, cell, surface]
    for opening in range(rooms.first_opening[plans.cell_counts[plan_index]]):
        for field_index in range(4):
            rooms.openings[opening, field_index] = plans.openings[plan_index, opening, field_index]


@kernel
def draw_rooms(
    rooms: PackedRooms, atlas: Atlas, camera: Camera, pose: np.ndarray, texture_ids: np.ndarray, buffers: FrameBuffers
) -> None:
    """Fill `buffers.pixels` and `buffers.wall_depth` with the view from `pose`."""
    bounds, pixels, wall_depth, edge_columns = rooms.bounds, buffers.pixels, buffers.wall_depth, buffers.edge_columns
    x, z, camera_cell = np.float32(pose[0]), np.float32(pose[1]), 0
    for cell in range(len(bounds)):
        if len(rooms.episode_textures):
            for surface in range(3):
                rooms.textures[cell, surface] = rooms.episode_textures[texture_ids[surface]]
        if bounds[cell, 0] <= x <= bounds[cell, 1] and bounds[cell, 2] <= z <= bounds[cell, 3]:
            camera_cell = cell
    viewpoint = _Viewpoint(x, z, math.cos(pose[2]), math.sin(pose[2]), camera_cell)

    edge_count = 0
    for first_column in range(0, camera.width, LANES):
        column = to_floats(first_column + get_lane_indices())
        depth = _draw_rays(rooms, atlas, camera, viewpoint, column + 0.5, pixels, first_column, buffers)
        for lane_index in range(LANES):
            wall_depth[first_column + lane_index] = extract_lane(depth, lane_index)
        # Only a column whose two edges hit different walls needs antialiasing.
        left, right = (
            _find_wall_ids(rooms, camera, viewpoint, column, buffers),
            _find_wall_ids(rooms, camera, viewpoint, column + 1, buffers),
        )
        edge_bits = pack_mask_bits((left != right) & (column < camera.width))
        while edge_bits:
            edge_columns[edge_count] = first_column + trailing_zeros(edge_bits)
            edge_count, edge_bits = edge_count + 1, edge_bits & (edge_bits - 1)

    for first_column in range(0, edge_count, 4):
        column = (
            gather(edge_columns, min(first_column + (get_lane_indices() >> 2), edge_count - 1))
            + get_sample_offsets()[0]
        )
        depth = _draw_rays(rooms, atlas, camera, viewpoint, column, buffers.edge_samples, 0, buffers)
        for lane_index in range(4 * min(edge_count - first_column, 4)):
            wall_depth[edge_columns[first_column + lane_index // 4], lane_index % 4] = extract_lane(depth, lane_index)
        for row in range(camera.height):
            colours = average_samples(load(buffers.edge_samples, row * LANES))
            for lane_index in range(4):
                pixels[row, np.uint32(edge_columns[min(first_column + lane_index, edge_count - 1)])] = extract_lane(
                    colours, 4 * lane_index
                )


@inline_kernel
def _get_ray_direction(camera: Camera, viewpoint: _Viewpoint, column: SimdVector) -> tuple[SimdVector, SimdVector]:
    """Return the displacement in x and z per metre of depth of the ray through `column`."""
    lateral_slope = (column - camera.width / 2) * (1 / camera.focal_length)
    return viewpoint.cos + lateral_slope * viewpoint.sin, lateral_slope * viewpoint.cos - viewpoint.sin


@inline_kernel
def _find_wall_ids(
    rooms: PackedRooms, camera: Camera, viewpoint: _Viewpoint, column: SimdVector, buffers: FrameBuffers
) -> SimdVector:
    dx, dz = _get_ray_direction(camera, viewpoint, column)
    cell, side, _, _ = _cast_rays(rooms, viewpoint, dx, dz, buffers)
    return 4 * cell + side


@inline_kernel
def _cast_rays(
    rooms: PackedRooms, viewpoint: _Viewpoint, dx: SimdVector, dz: SimdVector, buffers: FrameBuffers
) -> tuple[SimdVector, SimdVector, SimdVector, int]:
    """Return the cell, side and depth of each ray's wall hit, and the number of visits recorded in `buffers`."""
    bounds, openings, x, z = rooms.bounds, rooms.openings, viewpoint.x, viewpoint.z
    inverse_dx, inverse_dz = (
        1 / where(compute_absolute(dx) > 1e-9, dx, 1e-9),
        1 / where(compute_absolute(dz) > 1e-9, dz, 1e-9),
    )
    cell, side, depth, visit_count = to_ints(viewpoint.cell), to_ints(0), to_floats(0), 0
    is_active = cell >= 0
    while pack_mask_bits(is_active) and visit_count < len(buffers.visited_cells):
        current_cell = buffers.visited_cells[visit_count] = extract_lane(
            cell, trailing_zeros(pack_mask_bits(is_active))
        )
        is_in_cell = is_active & (cell == current_cell)
        store(buffers.entry_depths, visit_count * LANES, where(is_in_cell, depth, _UNREACHED_DEPTH))
        visit_count += 1
        exit_depth_x = where(inverse_dx > 0, bounds[current_cell, 1] - x, bounds[current_cell, 0] - x) * inverse_dx
        exit_depth_z = where(inverse_dz > 0, bounds[current_cell, 3] - z, bounds[current_cell, 2] - z) * inverse_dz
        side = where(
            is_in_cell,
            where(exit_depth_x < exit_depth_z, where(inverse_dx > 0, EAST, WEST), where(inverse_dz > 0, SOUTH, NORTH)),
            side,
        )
        depth = where(is_in_cell, min(exit_depth_x, exit_depth_z), depth)
        wall_coordinate, next_cell = where(exit_depth_x < exit_depth_z, z + depth * dz, x + depth * dx), to_ints(-1)
        for opening in range(rooms.first_opening[current_cell], rooms.first_opening[current_cell + 1]):
            hits_opening = (
                (side == openings[opening, 0])
                & (wall_coordinate >= openings[opening, 1])
                & (wall_coordinate <= openings[opening, 2])
            )
            next_cell = where(hits_opening, int(openings[opening, 3]), next_cell)
        enters_next_cell = is_in_cell & (next_cell >= 0)
        cell, is_active = where(enters_next_cell, next_cell, cell), is_active ^ is_in_cell | enters_next_cell
    return cell, side, depth, visit_count


@inline_kernel
def _draw_rays(
    rooms: PackedRooms,
    atlas: Atlas,
    camera: Camera,
    viewpoint: _Viewpoint,
    column: SimdVector,
    output: np.ndarray,
    first_column: int,
    buffers: FrameBuffers,
) -> SimdVector:
    """Render 16 columns of `output`, starting at `first_column`, and return the walls' depths."""
    height, _, focal_length, eye_height = camera
    dx, dz = _get_ray_direction(camera, viewpoint, column)
    cell, side, depth, visit_count = _cast_rays(rooms, viewpoint, dx, dz, buffers)
    metres_per_pixel = max(depth, 1e-6) * (1 / focal_length)
    top = height / 2 - (rooms.wall_height - eye_height) / metres_per_pixel
    bottom = height / 2 + eye_height / metres_per_pixel

    # Each wall's texture starts at the corner on its left.
    is_along_z, starts_at_maximum = (side == EAST) | (side == WEST), (side == EAST) | (side == NORTH)
    corner = gather(rooms.bounds, 4 * cell + where(is_along_z, 2, 0) + where(starts_at_maximum, 1, 0))
    wall_coordinate = (where(is_along_z, viewpoint.z + depth * dz, viewpoint.x + depth * dx) - corner) * where(
        starts_at_maximum, -1, 1
    )
    texture = gather(rooms.textures, 3 * cell + _WALL)
    texels_per_pixel = (
        TEXELS_PER_METRE * metres_per_pixel / min(max(compute_absolute(where(is_along_z, dx, dz)), 1e-6), 1)
    )
    wall_entry = gather(
        atlas.levels, texture * MIP_LEVEL_COUNT + compute_mip_level(texels_per_pixel * texels_per_pixel)
    )
    u, v_scale = wall_coordinate * gather(atlas.repeats, 2 * texture), gather(atlas.repeats, 2 * texture + 1)
    v_top, v_step = (eye_height + (height / 2 - 0.5) * metres_per_pixel) * v_scale, metres_per_pixel * v_scale
    wall_light = where((side == NORTH) | (side == WEST), _LIT_WEIGHT, _AMBIENT_WEIGHT)

    for surface in (_CEILING, _FLOOR):
        texture_visit_count = 0  # 0 if all visited cells share one texture
        for visit in range(visit_count):
            if rooms.textures[buffers.visited_cells[visit], surface] != rooms.textures[viewpoint.cell, surface]:
                texture_visit_count = visit_count
        middle = (height + 1) // 2
        for row in range(middle) if surface == _CEILING else range(middle, height):
            wall_coverage = min(bottom - row, 1) - max(top - row, 0)
            offset, plane_light = row * output.shape[1] + first_column, 256 if surface == _FLOOR else _AMBIENT_WEIGHT
            if not pack_mask_bits(wall_coverage < 1):
                store(
                    output,
                    offset,
                    blend_colours(
                        to_ints(0),
                        to_ints(0),
                        sample_texel(atlas.texels, wall_entry, u, v_top - row * v_step),
                        wall_light,
                    ),
                )
                continue
            colour = _shade_floor_or_ceiling(
                rooms, atlas, camera, viewpoint, dx, dz, surface, row, texture_visit_count, buffers
            )
            if pack_mask_bits(wall_coverage > 0):
                wall_coverage, wall_colour = (
                    max(wall_coverage, 0),
                    sample_texel(atlas.texels, wall_entry, u, v_top - row * v_step),
                )
                colour = blend_colours(
                    colour,
                    to_ints((1 - wall_coverage) * plane_light + 0.5),
                    wall_colour,
                    to_ints(wall_coverage * wall_light + 0.49),
                )
            elif surface == _CEILING:
                colour = blend_colours(colour, to_ints(_AMBIENT_WEIGHT), to_ints(0), to_ints(0))
            store(output, offset, colour)
    return depth


@inline_kernel
def _shade_floor_or_ceiling(
    rooms: PackedRooms,
    atlas: Atlas,
    camera: Camera,
    viewpoint: _Viewpoint,
    dx: SimdVector,
    dz: SimdVector,
    surface: int,
    row: int,
    visit_count: int,
    buffers: FrameBuffers,
) -> SimdVector:
    """Return the colour of `surface` in `row`, textured as the last cell that each ray entered before hitting it."""
    depth, cell_texture = rooms.row_depth[row], rooms.textures[viewpoint.cell, surface]
    level = compute_mip_level(
        max(rooms.row_depth_footprint[row] * (dx * dx + dz * dz), rooms.row_lateral_footprint[row])
    )
    u_scale, v_scale = to_floats(atlas.repeats[cell_texture, 0]), to_floats(atlas.repeats[cell_texture, 1])
    if visit_count:
        texture = to_ints(cell_texture)
        for visit in range(1, visit_count):
            has_entered, cell_texture = (
                load(buffers.entry_depths, visit * LANES) < depth,
                rooms.textures[buffers.visited_cells[visit], surface],
            )
            texture = where(has_entered, cell_texture, texture)
            u_scale, v_scale = (
                where(has_entered, atlas.repeats[cell_texture, 0], u_scale),
                where(has_entered, atlas.repeats[cell_texture, 1], v_scale),
            )
        level_entry = gather(atlas.levels, texture * MIP_LEVEL_COUNT + level)
    else:
        min_level = rooms.row_min_level[row]
        level_entry = gather_contiguous(
            atlas.levels, cell_texture * MIP_LEVEL_COUNT + min_level, min(max(level - min_level, 0), 7)
        )
    return sample_texel(
        atlas.texels, level_entry, (viewpoint.x + depth * dx) * u_scale, (viewpoint.z + depth * dz) * v_scale
    )
