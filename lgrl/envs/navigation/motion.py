"""MiniWorld's motion model: a step that would collide with a wall or a solid object is cancelled."""

import math
from typing import NamedTuple

import numpy as np

from lgrl.envs.navigation.compiling import compiled, rule
from lgrl.envs.navigation.state import FORWARD, LEFT, RIGHT


class Physics(NamedTuple):
    step: float
    turn: float  # radians
    radius: float
    solid: float  # the minimum distance between the centres of the agent and an object


@rule
def step_forward(
    physics: Physics, obstacles: np.ndarray, object_poses: np.ndarray, x: float, z: float, heading: float
) -> tuple[float, float]:
    """Return the position after a forward step. An obstacle is a box (x0, z0, x1, z1)."""
    next_x, next_z = x + physics.step * math.cos(heading), z - physics.step * math.sin(heading)
    for index in range(obstacles.shape[0]):
        dx = next_x - min(max(next_x, obstacles[index, 0]), obstacles[index, 2])
        dz = next_z - min(max(next_z, obstacles[index, 1]), obstacles[index, 3])
        if dx * dx + dz * dz < physics.radius**2:
            return x, z
    for slot in range(object_poses.shape[0] if physics.solid else 0):
        if (next_x - object_poses[slot, 0]) ** 2 + (next_z - object_poses[slot, 1]) ** 2 < physics.solid**2:
            return x, z
    return next_x, next_z


@rule
def move_agent(
    physics: Physics, obstacles: np.ndarray, object_poses: np.ndarray, pose: np.ndarray, action: int
) -> None:
    if action == LEFT:
        pose[2] += physics.turn
    elif action == RIGHT:
        pose[2] -= physics.turn
    elif action == FORWARD:
        pose[0], pose[1] = step_forward(physics, obstacles, object_poses, pose[0], pose[1], pose[2])


@compiled
def move_agents(
    physics: Physics,
    obstacles: np.ndarray,
    object_poses: np.ndarray,
    poses: np.ndarray,
    env_indices: np.ndarray,
    actions: np.ndarray,
) -> None:
    for index, env_index in enumerate(env_indices):
        move_agent(
            physics, obstacles[env_index % len(obstacles)], object_poses[env_index], poses[env_index], actions[index]
        )
