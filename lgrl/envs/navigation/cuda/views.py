"""The renderer's first kernel. For each environment, it converts the world to float32 and culls the objects."""

import math
from typing import Any, NamedTuple

import numpy as np

from lgrl.envs.navigation.backend import HELD_AHEAD, HELD_BELOW, HELD_RIGHT, HELD_SCALE
from lgrl.envs.navigation.compiling import rule
from lgrl.envs.navigation.cuda.frame import (
    CAMERA_CELL,
    CELL_COUNT,
    EYE_X,
    EYE_Y,
    EYE_Z,
    FOOTPRINT_SCALE,
    FORWARD_X,
    FORWARD_Z,
    HALF,
    INSTANCE_COUNT,
    LIGHT_X,
    LIGHT_Z,
    LOCAL_LIGHT_X,
    LOCAL_LIGHT_Z,
    MAX_SLOPE_X,
    MAX_SLOPE_Y,
    MESH_ID,
    MIN_DEPTH,
    MIN_SLOPE_X,
    MIN_SLOPE_Y,
    NEAR_PLANE,
    ONE,
    RIGHT_X,
    RIGHT_Z,
    TINT,
    UP_Y,
    Camera,
    Triple,
    Views,
)
from lgrl.envs.navigation.cuda.meshes import MeshTrees
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.rules.geometry import get_plan_index
from lgrl.envs.navigation.state import INACTIVE_POSITION, EnvState
from lgrl.envs.simulator import NO_INDEX

_HELD_AHEAD, _HELD_RIGHT, _HELD_BELOW, _HELD_SCALE = map(np.float32, (HELD_AHEAD, HELD_RIGHT, HELD_BELOW, HELD_SCALE))
_HELD_YAW = np.float32(-math.pi / 2)  # relative to the camera


class ViewArguments(NamedTuple):
    mask: Any  # [env]: the environments to render
    camera: Camera
    meshes: MeshTrees  # the last one is the tray
    episode_textures: Any  # the atlas indices that `EnvState.texture_ids` selects from, if there are any
    state: EnvState
    plans: FloorPlans
    views: Views


@rule
def prepare_view(env: int, _: int, arguments: ViewArguments) -> None:
    if not arguments.mask[env]:
        return
    state, views = arguments.state, arguments.views
    x, z = np.float32(state.pose[env, 0]), np.float32(state.pose[env, 1])
    heading = np.float32(state.pose[env, 2] - math.tau * math.floor(state.pose[env, 2] / math.tau + 0.5))
    cos, sin, viewpoint = math.cos(heading), math.sin(heading), views.viewpoints[env]
    viewpoint[0], viewpoint[1], viewpoint[2], viewpoint[3] = x, z, cos, sin
    _load_cells(arguments, env, x, z)

    views.indices[env, INSTANCE_COUNT], held_position = 0, (_HELD_AHEAD, _HELD_RIGHT, _HELD_BELOW)
    for slot in range(state.mesh_ids.shape[1]):
        pose, transform = state.object_poses[env, slot], state.instance_transforms[env, slot]
        if pose[0] == INACTIVE_POSITION:
            continue
        dx, dz, yaw, factor = np.float32(pose[0]) - x, np.float32(pose[1]) - z, np.float32(pose[2]) - heading, ONE
        below = arguments.camera.eye_height - np.float32(state.object_elevations[env, slot])
        position = dx * cos - dz * sin, dx * sin + dz * cos, below
        if slot == state.held_objects[env]:
            position, yaw, factor = held_position, _HELD_YAW, _HELD_SCALE
        scale = factor * np.float32(transform[0]), factor * np.float32(transform[1]), factor * np.float32(transform[2])
        tint = np.float32(transform[3]), np.float32(transform[4]), np.float32(transform[5])
        _append_instance(arguments, env, state.mesh_ids[env, slot], position, heading, yaw, scale, tint)
    if state.held_objects[env] != NO_INDEX:
        tray_id, ones = arguments.meshes.roots.shape[0] - 1, (ONE, ONE, ONE)
        _append_instance(arguments, env, tray_id, held_position, heading, _HELD_YAW, ones, ones)


@rule
def _load_cells(arguments: ViewArguments, env: int, x: np.float32, z: np.float32) -> None:
    plans, views, episode_textures = arguments.plans, arguments.views, arguments.episode_textures
    plan, bounds = get_plan_index(plans, env), views.cell_bounds[env]
    views.indices[env, CAMERA_CELL], views.indices[env, CELL_COUNT] = 0, plans.cell_counts[plan]
    for cell in range(plans.cell_counts[plan]):
        for side in range(4):
            bounds[cell, side] = plans.bounds[plan, cell, side]
        for surface in range(3):
            views.cell_textures[env, cell, surface] = (
                episode_textures[arguments.state.texture_ids[env, surface]]
                if episode_textures.shape[0] > 0
                else plans.textures[plan, cell, surface]
            )
        if bounds[cell, 0] <= x <= bounds[cell, 1] and bounds[cell, 2] <= z <= bounds[cell, 3]:
            views.indices[env, CAMERA_CELL] = cell


@rule
def _append_instance(
    arguments: ViewArguments,
    env: int,
    mesh_id: int,
    position: Triple,
    heading: np.float32,
    yaw: np.float32,
    scale: Triple,
    tint: Triple,
) -> None:
    """`position` is the distance ahead of, right of and below the camera. `yaw` is relative to `heading`."""
    (forward, right, below), (scale_x, scale_y, scale_z), camera = position, scale, arguments.camera
    box, count = arguments.meshes.boxes[arguments.meshes.roots[mesh_id]], arguments.views.indices[env, INSTANCE_COUNT]
    cos, sin = math.cos(yaw), math.sin(yaw)
    half_x, half_z = max(-box[0], box[3]) * scale_x, max(-box[2], box[5]) * scale_z
    half_depth, half_width = half_x * abs(cos) + half_z * abs(sin), half_x * abs(sin) + half_z * abs(cos)
    near, far = max(forward - half_depth, NEAR_PLANE), forward + half_depth
    if far < NEAR_PLANE:
        return
    left, right_edge = right - half_width, right + half_width
    min_slope, max_slope = min(left / near, left / far), max(right_edge / near, right_edge / far)
    if max(min_slope, -max_slope) * camera.focal_length > np.float32(camera.width) * HALF:
        return
    instance, bottom, top = arguments.views.instances[env, count], box[1] * scale_y - below, box[4] * scale_y - below
    arguments.views.indices[env, INSTANCE_COUNT] = count + 1
    instance[MIN_SLOPE_X], instance[MAX_SLOPE_X], instance[MIN_DEPTH] = min_slope, max_slope, near
    instance[MIN_SLOPE_Y], instance[MAX_SLOPE_Y] = min(bottom / near, bottom / far), max(top / near, top / far)
    instance[MESH_ID], instance[EYE_Y], instance[UP_Y] = mesh_id, below / scale_y, ONE / scale_y
    instance[EYE_X], instance[EYE_Z] = (right * sin - forward * cos) / scale_x, -(right * cos + forward * sin) / scale_z
    instance[FORWARD_X], instance[FORWARD_Z] = cos / scale_x, sin / scale_z
    instance[RIGHT_X], instance[RIGHT_Z] = -sin / scale_x, cos / scale_z
    world_cos, world_sin = math.cos(heading + yaw), math.sin(heading + yaw)
    instance[LOCAL_LIGHT_X] = LIGHT_X * world_cos - LIGHT_Z * world_sin
    instance[LOCAL_LIGHT_Z] = LIGHT_X * world_sin + LIGHT_Z * world_cos
    instance[FOOTPRINT_SCALE] = ONE / (camera.focal_length * camera.focal_length * scale_x * scale_y * scale_z)
    instance[TINT], instance[TINT + 1], instance[TINT + 2] = tint
