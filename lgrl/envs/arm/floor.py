"""Renders the floor. The cameras are fixed, so a lookup is much faster than PyBullet's renderer."""

from typing import NamedTuple

import numpy as np

from lgrl.envs.arm import layout

PLAIN_COLOUR = np.array([150, 150, 150], np.uint8)
# The two palettes of the checkered floors are disjoint.
TRAINING_COLOURS = np.array(
    [
        *([40, 40, 40], [100, 100, 100], [160, 160, 160], [225, 225, 225], [140, 90, 50], [200, 170, 120]),
        *([90, 130, 80], [70, 100, 150], [150, 80, 90], [120, 90, 150], [70, 150, 150], [190, 190, 110]),
        *([170, 200, 220], [220, 170, 170], [50, 70, 50], [60, 50, 90]),
    ],
    np.uint8,
)
HELD_OUT_COLOURS = np.array(
    [[70, 70, 75], [195, 195, 190], [175, 120, 80], [110, 160, 130], [120, 130, 190], [170, 120, 160]], np.uint8
)
_SQUARE_SIDE_RANGE = (0.1, 0.35)


class Pattern(NamedTuple):
    """The checkerboard of one episode. Points of the floor are complex numbers."""

    colours: np.ndarray
    rotation: complex
    square_side: float
    offset: complex


def sample_pattern(rng: np.random.Generator, palette: np.ndarray) -> Pattern:
    colours, rotation = rng.choice(palette, 2, replace=False), np.exp(1j * rng.uniform(0, np.pi))
    return Pattern(colours, rotation, rng.uniform(*_SQUARE_SIDE_RANGE), complex(*rng.random(2)))


class FloorRenderer:
    """Precomputes the floor point and the `depth` of each pixel of one camera."""

    def __init__(self, image_size: tuple[int, int], camera: layout.Camera) -> None:
        height, width = image_size
        eye = np.array(camera.eye)
        forward = camera.target - eye
        forward /= np.linalg.norm(forward)
        right = np.array([0.0, 1.0, 0.0])
        pixel_size = 2 * np.tan(np.radians(layout.FIELD_OF_VIEW / 2)) / height
        rows, columns = np.mgrid[:height, :width, :1][:2]
        rays = forward + pixel_size * ((columns - width / 2) * right + (rows - height / 2) * np.cross(forward, right))
        points = eye - rays * eye[2] / rays[..., 2:]
        self._points, self.depth = points[..., 0] + 1j * points[..., 1], (-eye[2] / rays[..., 2:]).astype(np.float32)

    def render_pattern(self, pattern: Pattern | None) -> np.ndarray:
        if pattern is None:
            return np.broadcast_to(PLAIN_COLOUR, (*self._points.shape, 3))
        squares = self._points * pattern.rotation / pattern.square_side + pattern.offset
        return pattern.colours[(np.floor(squares.real) + np.floor(squares.imag)).astype(int) % 2]
