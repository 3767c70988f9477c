"""Geometry, rewards and expert of the arm task, in metres and radians. The arm is at the origin, facing x, z up."""

from typing import NamedTuple

import numpy as np

SHOULDER_HEIGHT, UPPER_ARM, FOREARM, TIP_RADIUS = 0.25, 0.35, 0.35, 0.035
JOINTS = ("turn", "shoulder", "elbow")  # shoulder and elbow pitch downwards from straight ahead
JOINT_LOW, JOINT_HIGH = np.array([-1.5, -1.9, 0.0]), np.array([1.5, 0.5, 2.5])
REST_ANGLES, REST_JITTER = np.array([0.0, -1.5, 1.7]), 0.15
JOINT_STEP = 0.15  # the change in a motor's target angle for an action of 1

BOX_HALF_EXTENT = 0.045
COLOURS = {
    "red": (0.9, 0.08, 0.08),
    "green": (0.08, 0.75, 0.12),
    "blue": (0.1, 0.2, 0.95),
    "yellow": (0.95, 0.9, 0.08),
    "pink": (1.0, 0.45, 0.8),
}
_RADIUS_RANGE, _MAX_BEARING, _MIN_BOX_DISTANCE = (0.36, 0.58), 1.1, 0.2


class Camera(NamedTuple):
    """The image's right direction is the y axis."""

    eye: tuple[float, float, float]
    target: tuple[float, float, float]
    up: tuple[float, float, float]


CAMERAS = {  # by the observation's key
    "image": Camera((0.95, 0.0, 1.0), (0.27, 0.0, 0.1), (0, 0, 1)),
    "top_view": Camera((0.25, 0.0, 1.25), (0.25, 0.0, 0.0), (-1, 0, 0)),
}
FIELD_OF_VIEW, NEAR, FAR = 58.0, 0.1, 5.0

MAX_STEPS = 50
GOAL_REWARD, WRONG_BOX_REWARD, STEP_REWARD = 10.0, -1.0, -0.01
REWARD_PER_METRE = 10.0  # for the decrease in the tip's distance to the goal, when the reward is shaped


def sample_box_centres(rng: np.random.Generator, count: int) -> np.ndarray:
    """Return `count` reachable box centres. A collision resamples all of them, to keep one distribution."""
    while True:
        radius = rng.uniform(*_RADIUS_RANGE, (64, count))
        bearing = rng.uniform(-_MAX_BEARING, _MAX_BEARING, (64, count))
        points = radius * np.exp(1j * bearing)
        is_valid = (abs(points[:, :, None] - points[:, None]) + np.eye(count) >= _MIN_BOX_DISTANCE).all(axis=(1, 2))
        if is_valid.any():
            centres = points[is_valid.argmax()]
            return np.stack([centres.real, centres.imag, np.full(count, BOX_HALF_EXTENT)], axis=1)


def solve_inverse_kinematics(point: np.ndarray) -> np.ndarray:
    """Return the elbow-up joint angles that put the tip at `point`."""
    distance, drop = np.hypot(point[0], point[1]), SHOULDER_HEIGHT - point[2]
    elbow = np.arccos(np.clip((distance**2 + drop**2 - UPPER_ARM**2 - FOREARM**2) / (2 * UPPER_ARM * FOREARM), -1, 1))
    shoulder = np.arctan2(drop, distance) - np.arctan2(FOREARM * np.sin(elbow), UPPER_ARM + FOREARM * np.cos(elbow))
    return np.array([np.arctan2(point[1], point[0]), shoulder, elbow])


def compute_expert_action(joints: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Return the action that moves the tip above the centre `box`, and then down to it."""
    angles_above = solve_inverse_kinematics(box + np.array([0, 0, 0.15]))
    target_angles = solve_inverse_kinematics(box) if abs(angles_above[0] - joints[0]) < 0.05 else angles_above
    action = (target_angles - joints) / JOINT_STEP
    return action / max(abs(action).max(), 1)
