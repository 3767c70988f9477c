"""Renders a batch of worlds that are on the device into tensors on the device."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lgrl.envs.navigation.backend import TRAY_MESH
from lgrl.envs.navigation.batched.backend import pack_assets
from lgrl.envs.navigation.batched.textures import Atlas
from lgrl.envs.navigation.cuda.frame import HIT_SIZE, INSTANCE_SIZE, SAMPLE_COUNT, Camera, Columns, Views
from lgrl.envs.navigation.cuda.kernels import Kernel, upload_arrays
from lgrl.envs.navigation.cuda.meshes import MeshTrees, pack_mesh_trees
from lgrl.envs.navigation.cuda.pixels import (
    PixelArguments,
    TopViewArguments,
    count_pixel_threads,
    render_pixel,
    render_top_view_pixel,
)
from lgrl.envs.navigation.cuda.rooms import ColumnArguments, cast_column
from lgrl.envs.navigation.cuda.views import ViewArguments, prepare_view
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.state import EnvState
from lgrl.envs.navigation.top_view import AGENT_COLOUR, HEADING_COLOUR, HEADING_RADIUS, render_floor_map
from lgrl.envs.navigation.world import RenderAssets


@lru_cache(maxsize=4)
def _upload_assets(assets: RenderAssets, device: torch.device) -> tuple[Atlas, MeshTrees]:
    """Cached, so that a task's simulators share them."""
    atlas, packed_meshes = pack_assets(assets)
    trees = pack_mesh_trees([*assets.meshes, TRAY_MESH], packed_meshes.texture, atlas)
    return upload_arrays(atlas, device), upload_arrays(trees, device)


class Renderer:
    """`render` overwrites the tensors in `frames`, for the first `num_envs` rows of `state` where `mask` is True."""

    def __init__(self, assets: RenderAssets, state: EnvState, plans: FloorPlans, mask: Tensor, keys: list[str]) -> None:
        """`keys` are those of the observations: `image`, and any of `depth` and `top_view`."""
        device, num_envs, (height, width) = mask.device, len(mask), assets.image_size

        def allocate_tensor(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.zeros(num_envs, *shape, dtype=dtype, device=device)

        lengths = assets.focal_length, assets.body.eye_height, assets.wall_height
        camera, (atlas, meshes) = Camera(height, width, *map(np.float32, lengths)), _upload_assets(assets, device)
        cell_count, slot_count = plans.bounds.shape[1], state.mesh_ids.shape[1]
        views = Views(
            viewpoints=allocate_tensor(4),
            indices=allocate_tensor(3, dtype=torch.int32),
            cell_bounds=allocate_tensor(cell_count, 4),
            cell_textures=allocate_tensor(cell_count, 3, dtype=torch.int32),
            instances=allocate_tensor(slot_count + 1, INSTANCE_SIZE),
        )
        columns = Columns(
            sample_counts=allocate_tensor(width, dtype=torch.int32),
            hits=allocate_tensor(width, SAMPLE_COUNT, HIT_SIZE),
            level_entries=allocate_tensor(width, SAMPLE_COUNT, dtype=torch.int32),
        )
        self.frames = {
            key: allocate_tensor(height, width, 1)
            if key == "depth"
            else allocate_tensor(height, width, 3, dtype=torch.uint8)
            for key in keys
        }
        images = self.frames["image"], self.frames.get("depth", allocate_tensor(1, 1, 1)[:0])
        episode_textures = [assets.textures.index(name) for name in assets.episode_textures]
        texture_indices = torch.tensor(episode_textures, dtype=torch.int64, device=device)
        bind = partial(Kernel, device=device, fastmath=True)
        self.kernels = [
            bind(prepare_view, ViewArguments(mask, camera, meshes, texture_indices, state, plans, views)),
            bind(cast_column, ColumnArguments(mask, camera, atlas, plans, views, columns), threads_per_env=width),
            bind(
                render_pixel,
                PixelArguments(mask, camera, atlas, meshes, views, columns, *images),
                threads_per_env=count_pixel_threads(height, width),
            ),
        ]
        self._discs = _TopViewDiscs(assets, state, num_envs, device) if "top_view" in keys else None
        if self._discs:
            arguments = TopViewArguments(mask, self._discs.floor, self._discs.values, self.frames["top_view"])
            self.kernels.append(bind(render_top_view_pixel, arguments, threads_per_env=height * width))

    def render(self, env_count: int) -> None:
        if self._discs:
            self._discs.update_values()
        for kernel in self.kernels:
            kernel.launch_threads(env_count)


class _TopViewDiscs:
    """The disc of each object, and then those of the agent and of its heading."""

    def __init__(self, assets: RenderAssets, state: Any, num_envs: int, device: torch.device) -> None:
        self._map = floor_map = upload_arrays(render_floor_map(assets), device)
        self._state, self.floor, radius = state, floor_map.floor, floor_map.agent_radius
        self._origin = torch.tensor([floor_map.left, floor_map.top], device=device)
        self.values = torch.zeros(num_envs, state.mesh_ids.shape[1] + 2, 6, device=device)
        self.values[:, -2:, 2:] = torch.tensor([[*AGENT_COLOUR, radius], [*HEADING_COLOUR, HEADING_RADIUS * radius]])

    def update_values(self) -> None:
        state, values, floor_map = self._state, self.values, self._map
        pose, object_poses, mesh_ids = (
            rows[: len(values)] for rows in (state.pose, state.object_poses, state.mesh_ids)
        )
        positions = torch.cat([object_poses[..., :2], pose[:, None, :2].expand(-1, 2, -1)], dim=1)
        values[..., :2], values[:, :-2, 2:] = self._origin + floor_map.scale * positions, floor_map.discs[mesh_ids]
        values[:, -1, :2] += floor_map.agent_radius * torch.stack([pose[:, 2].cos(), -pose[:, 2].sin()], dim=1)
