"""The batched back end, which moves all agents and renders their views in compiled code."""

import hashlib
import math
import pickle
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lgrl.envs.navigation import motion
from lgrl.envs.navigation.assets import get_texture_path
from lgrl.envs.navigation.backend import HELD_AHEAD, HELD_BELOW, HELD_RIGHT, HELD_SCALE, TRAY_MESH, Backend
from lgrl.envs.navigation.batched import meshes, rooms, textures
from lgrl.envs.navigation.batched.objects import clear_depth_buffer, draw_objects
from lgrl.envs.navigation.batched.rooms import draw_rooms, load_floor_plan
from lgrl.envs.navigation.batched.shading import Camera, FrameBuffers, allocate_frame_buffers, inline_kernel, kernel
from lgrl.envs.navigation.compiling import BoundKernel
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.state import INACTIVE_POSITION, EnvState
from lgrl.envs.navigation.world import RenderAssets
from lgrl.envs.simulator import NO_INDEX, Arrays


class _HeldInstances(NamedTuple):
    """The arguments of `draw_objects` for a held object and its tray. Each array has one row."""

    poses: np.ndarray
    transforms: np.ndarray
    tray_mesh_ids: np.ndarray
    tray_transforms: np.ndarray


class BatchedBackend(Backend):
    def __init__(self, assets: RenderAssets, plans: FloorPlans, state: EnvState, has_depth: bool) -> None:
        super().__init__(assets, plans, state, has_depth)
        self._camera = Camera(*assets.image_size, assets.focal_length, float(assets.body.eye_height))
        (self._atlas, self._meshes), self._rooms = pack_assets(assets), rooms.pack_rooms(assets, plans, self._camera)
        has_depth_buffer = has_depth or assets.needs_depth_buffer
        self._buffers = allocate_frame_buffers(
            self._camera, len(self._rooms.bounds), state.mesh_ids.shape[1], has_depth_buffer
        )
        render_arguments = self._camera, self._atlas, self._rooms, self._meshes, self._buffers
        held = _HeldInstances(np.zeros((1, 3)), np.zeros((1, 6)), np.array([len(assets.meshes)]), np.ones((1, 6)))
        self._render = BoundKernel(_render, *render_arguments, held, plans, state)
        self._move_agents = BoundKernel(
            motion.move_agents, assets.physics, plans.obstacles, state.object_poses, state.pose
        )

    def move_agents(self, env_indices: np.ndarray, actions: np.ndarray) -> Arrays:
        self._move_agents(env_indices, actions)
        return self.render_observations(env_indices)

    def render_observations(self, env_indices: np.ndarray) -> Arrays:
        height, width = self.assets.image_size
        frames = np.empty((len(env_indices), height, width * 3), np.uint8)
        depths = np.empty((len(env_indices) * self.has_depth, height, width, 1), np.float32)
        self._render(env_indices, frames, depths)
        image = frames.reshape(len(env_indices), height, width, 3)
        return {"image": image, "depth": depths} if self.has_depth else {"image": image}

    def render_masks(self, env_indices: np.ndarray) -> np.ndarray:
        """Return the slot of each pixel: that of the object whose removal changes it most, or NO_INDEX."""
        object_poses, full_image = (
            self.state.object_poses,
            self.render_observations(env_indices)["image"].astype(np.int16),
        )
        slot_ids, max_change = np.full(full_image.shape[:3], NO_INDEX), np.zeros(full_image.shape[:3], np.int16)
        for slot in range(object_poses.shape[1]):
            saved_x = object_poses[env_indices, slot, 0]
            object_poses[env_indices, slot, 0] = INACTIVE_POSITION
            change = abs(self.render_observations(env_indices)["image"] - full_image).max(axis=-1)
            object_poses[env_indices, slot, 0] = saved_x
            slot_ids[change > max_change], max_change = slot, np.maximum(change, max_change)
        return slot_ids


@dataclass(frozen=True)
class _ContentKey:
    """A cache key that is equal for `assets` with equal textures and meshes."""

    digest: bytes
    assets: RenderAssets = field(compare=False)


@lru_cache(maxsize=4)
def pack_assets(assets: RenderAssets) -> tuple[textures.Atlas, meshes.PackedMeshes]:
    """Return the texture atlas and packed meshes. Cached, so that a task's simulators share them."""
    digest = hashlib.sha256(pickle.dumps((assets.textures, assets.meshes))).digest()
    return _pack_content(_ContentKey(digest, assets))


@lru_cache(maxsize=16)
def _pack_content(key: _ContentKey) -> tuple[textures.Atlas, meshes.PackedMeshes]:
    """Cached by content, so that separate tasks of one world, as from repeated `gymnasium.make`, are packed once."""
    assets = key.assets
    paths = [*map(get_texture_path, assets.textures), *sorted({mesh.texture for mesh in assets.meshes if mesh.texture})]
    atlas = textures.build_atlas(paths)
    return atlas, meshes.pack_meshes([*assets.meshes, TRAY_MESH], paths, atlas)


@kernel
def _render(
    camera: Camera,
    atlas: textures.Atlas,
    packed_rooms: rooms.PackedRooms,
    packed_meshes: meshes.PackedMeshes,
    buffers: FrameBuffers,
    held: _HeldInstances,
    plans: FloorPlans,
    state: EnvState,
    env_indices: np.ndarray,
    frames: np.ndarray,
    depths: np.ndarray,
) -> None:
    for index in range(len(env_indices)):
        env_index = env_indices[index]
        if plans.footprint_count:  # each environment has its own floor plan
            load_floor_plan(packed_rooms, plans, env_index)
        draw_rooms(packed_rooms, atlas, camera, state.pose[env_index], state.texture_ids[env_index], buffers)
        agent_pose, slot_count, held_slot = (
            state.pose[env_index],
            state.mesh_ids.shape[1],
            state.held_objects[env_index],
        )
        start, end = 0, plans.footprint_count or slot_count
        clear_depth_buffer(buffers)
        # One pass draws all objects on the floor. Each portable object has its own, with the camera lowered to lift it.
        # The last pass, after the slots, is for the tray.
        while start < slot_count + (held_slot != NO_INDEX):
            if start == slot_count:
                poses, mesh_ids, transforms = held.poses, held.tray_mesh_ids, held.tray_transforms
                eye_height, is_active = HELD_BELOW, True
            else:
                poses, mesh_ids = state.object_poses[env_index, start:end], state.mesh_ids[env_index, start:end]
                transforms = state.instance_transforms[env_index, start:end]
                eye_height = camera.eye_height - state.object_elevations[env_index, start]
                is_active = start == 0 or poses[0, 0] != INACTIVE_POSITION
            if start == held_slot:
                _compute_held_instance(agent_pose, transforms[0], held.poses[0], held.transforms[0])
                poses, transforms, eye_height = held.poses, held.transforms, HELD_BELOW
            if is_active:
                pass_camera = Camera(camera.height, camera.width, camera.focal_length, eye_height)
                draw_objects(packed_meshes, atlas, pass_camera, agent_pose, poses, mesh_ids, transforms, buffers)
            start, end = end, end + 1
        _unpack_pixels(buffers.pixels, frames[index])
        if len(depths):
            _write_depth(packed_rooms, buffers, depths[index])


@inline_kernel
def _compute_held_instance(
    agent_pose: np.ndarray, transform: np.ndarray, held_pose: np.ndarray, held_transform: np.ndarray
) -> None:
    """Fill `held_pose` and `held_transform` for a held object whose own transform is `transform`."""
    cos, sin = math.cos(agent_pose[2]), math.sin(agent_pose[2])
    held_pose[0] = agent_pose[0] + HELD_AHEAD * cos + HELD_RIGHT * sin
    held_pose[1] = agent_pose[1] - HELD_AHEAD * sin + HELD_RIGHT * cos
    held_pose[2] = agent_pose[2] - math.pi / 2
    for axis in range(3):
        held_transform[axis], held_transform[3 + axis] = HELD_SCALE * transform[axis], transform[3 + axis]


@kernel
def _write_depth(packed_rooms: rooms.PackedRooms, buffers: FrameBuffers, depth: np.ndarray) -> None:
    """Fill `depth` from one sample of each pixel, as MiniWorld does."""
    tiles_per_row = buffers.pixels.shape[1] // 2
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            tile, sample = y // 2 * tiles_per_row + x // 2, 8 * (y % 2) + 4 * (x % 2) + 1
            inverse_depth = buffers.inverse_depth[tile, sample]
            depth[y, x, 0] = (
                1 / inverse_depth if inverse_depth > 0 else min(buffers.wall_depth[x, 1], packed_rooms.row_depth[y])
            )


@kernel
def _unpack_pixels(pixels: np.ndarray, frame: np.ndarray) -> None:
    for y in range(frame.shape[0]):
        source, row = pixels[y], frame[y]
        for x in range(len(row) // 3):
            row[3 * x], row[3 * x + 1], row[3 * x + 2] = source[x], source[x] >> 8, source[x] >> 16
