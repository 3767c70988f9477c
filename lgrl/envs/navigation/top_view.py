"""A map from above as an observation: the floor plan, a disc in each object's colour, and the agent."""

import math
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from lgrl.envs.navigation import floorplan
from lgrl.envs.navigation.assets import get_texture_path
from lgrl.envs.navigation.compiling import compiled
from lgrl.envs.navigation.simplify import compute_areas
from lgrl.envs.navigation.state import EnvState
from lgrl.envs.navigation.world import RenderAssets, World

_OVERSAMPLING = 4
_MIN_RADIUS = 1.2  # pixels, so that discs stay visible on a large map
AGENT_COLOUR, HEADING_COLOUR = (255.0, 255.0, 255.0), (255.0, 0.0, 255.0)
HEADING_RADIUS = 0.7  # relative to the agent's


class _FloorMap(NamedTuple):
    floor: np.ndarray
    scale: float  # pixels per metre
    left: float  # the column of x = 0
    top: float
    discs: np.ndarray  # [mesh_id, (red, green, blue, radius in pixels)]
    agent_radius: float  # pixels


def render_top_view(world: RenderAssets, state: EnvState, env_indices: np.ndarray) -> np.ndarray:
    floor_map = render_floor_map(world)
    frames = np.repeat(floor_map.floor[None], len(env_indices), axis=0)
    _draw_frames(floor_map, state, env_indices, frames)
    return frames


def _compute_mean_colour(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB")).mean(axis=(0, 1))


@lru_cache(maxsize=4)
def render_floor_map(world: RenderAssets) -> _FloorMap:
    assert isinstance(world, World)
    scene, (height, width) = world.scene, world.image_size
    x0, x1, z0, z1 = floorplan.get_bounds(scene)
    scale = min((width - 1) / (x1 - x0), (height - 1) / (z1 - z0))
    left, top = (width - scale * (x0 + x1)) / 2, (height - scale * (z0 + z1)) / 2

    def convert_to_pixels(x0: float, z0: float, x1: float, z1: float) -> list[float]:
        return [_OVERSAMPLING * value for x, z in ((x0, z0), (x1, z1)) for value in (left + scale * x, top + scale * z)]

    floor = Image.new("RGB", (width * _OVERSAMPLING, height * _OVERSAMPLING))
    draw = ImageDraw.Draw(floor)
    for room in (cell.room for cell in floorplan.list_cells(scene)):
        floor_colour = (
            0.3 * _compute_mean_colour(get_texture_path(room.floor)) + 50
        )  # dimmed for contrast with the objects
        draw.rectangle(
            convert_to_pixels(room.x[0], room.z[0], room.x[1], room.z[1]), tuple(floor_colour.astype(int).tolist())
        )
    for wall in floorplan.list_walls(scene):
        draw.line(convert_to_pixels(*wall), "black", _OVERSAMPLING * 3 // 4)
    discs = []
    for mesh in world.meshes:
        colour = np.average(mesh.colours, axis=0, weights=compute_areas(mesh.corners))
        colour *= _compute_mean_colour(mesh.texture) if mesh.texture else 255
        discs.append([*colour, max(scale * abs(mesh.corners[..., ::2]).max(), _MIN_RADIUS)])
    agent_radius = max(scale * scene.agent.radius, _MIN_RADIUS)
    return _FloorMap(np.asarray(floor.reduce(_OVERSAMPLING)), scale, left, top, np.array(discs), agent_radius)


@compiled
def _draw_disc(frame: np.ndarray, x: float, y: float, radius: float, colour: tuple[float, float, float]) -> None:
    for row in range(max(int(y - radius - 1), 0), min(int(y + radius + 2), frame.shape[0])):
        for column in range(max(int(x - radius - 1), 0), min(int(x + radius + 2), frame.shape[1])):
            coverage = min(max(radius + 0.5 - math.hypot(column + 0.5 - x, row + 0.5 - y), 0), 1)
            for channel in range(3):
                frame[row, column, channel] = frame[row, column, channel] * (1 - coverage) + colour[channel] * coverage


@compiled
def _draw_frames(floor_map: _FloorMap, state: EnvState, env_indices: np.ndarray, frames: np.ndarray) -> None:
    for index, env_index in enumerate(env_indices):
        for slot, mesh_id in enumerate(state.mesh_ids[env_index]):
            x, z, _ = state.object_poses[env_index, slot]
            red, green, blue, radius = floor_map.discs[mesh_id]
            _draw_disc(
                frames[index],
                floor_map.left + floor_map.scale * x,
                floor_map.top + floor_map.scale * z,
                radius,
                (red, green, blue),
            )
        x, z, heading = state.pose[env_index]
        x, y, agent_radius = (
            floor_map.left + floor_map.scale * x,
            floor_map.top + floor_map.scale * z,
            floor_map.agent_radius,
        )
        _draw_disc(frames[index], x, y, agent_radius, AGENT_COLOUR)
        _draw_disc(
            frames[index],
            x + agent_radius * math.cos(heading),
            y - agent_radius * math.sin(heading),
            HEADING_RADIUS * agent_radius,
            HEADING_COLOUR,
        )
