"""The primitive shapes, colours and sizes that instructions can describe."""

from collections.abc import Sequence

import numpy as np

SIZES = {"small": 0.7, "large": 1.4}  # heights in metres
COLOURS = {
    "red": (0.9, 0.05, 0.05),
    "green": (0.05, 0.7, 0.05),
    "blue": (0.05, 0.15, 0.9),
    "yellow": (0.9, 0.8, 0.05),
    "purple": (0.55, 0.1, 0.7),
    "white": (0.95, 0.95, 0.95),
}
_ARC_ANGLES = np.linspace(0, np.pi, 7)
# Surfaces of revolution: the side count, and the (radius, y) of each ring from the bottom, for a height of 1.
_PROFILES: dict[str, tuple[int, list[tuple[float, float]]]] = {
    "box": (4, [(0.63, 0), (0.63, 1), (0, 1)]),
    "ball": (10, list(zip(0.45 * np.sin(_ARC_ANGLES).round(6), 0.45 - 0.45 * np.cos(_ARC_ANGLES), strict=True))),
    "cone": (10, [(0.45, 0), (0, 1)]),
    "pillar": (10, [(0.18, 0), (0.18, 1), (0, 1)]),
    "hourglass": (10, [(0.42, 0), (0.05, 0.5), (0.42, 1), (0, 1)]),
    "mushroom": (10, [(0.1, 0), (0.1, 0.6), (0.5, 0.6), (0.35, 0.88), (0, 1)]),
}
SHAPES = tuple(_PROFILES)


def revolve_profile(side_count: int, profile: Sequence[tuple[float, float]], first_angle: float = 0.0) -> np.ndarray:
    """Return [triangle, corner, xyz], anticlockwise from outside. `profile` is each ring's (radius, y), ascending."""
    (radius, y), angle = np.array(profile).T[..., None], first_angle + np.linspace(0, 2 * np.pi, side_count + 1)
    rings = np.stack(np.broadcast_arrays(radius * np.cos(angle), y, -radius * np.sin(angle)), axis=-1)
    low, low_next, high, high_next = rings[:-1, :-1], rings[:-1, 1:], rings[1:, :-1], rings[1:, 1:]
    halves = [np.stack(half, axis=2) for half in ((low, low_next, high_next), (low, high_next, high))]
    return np.concatenate(halves).reshape(-1, 3, 3)


def create_shape_triangles(shape: str, height: float) -> np.ndarray:
    corners = revolve_profile(*_PROFILES[shape])
    return corners * height / corners[..., 1].max()


def create_cube(top: float = 1.0) -> np.ndarray:
    """Return a unit cube whose base is centred on the origin. `top` scales the width of its top face."""
    return revolve_profile(4, [(0, 0), (0.5**0.5, 0), (top * 0.5**0.5, 1), (0, 1)], np.pi / 4)
