"""Positions a map's labels so that none overlap."""

from collections.abc import Iterable

from PIL import ImageDraw

from lgrl.analysis.fonts import select_font

Box = tuple[float, float, float, float]  # left, top, right, bottom
_PADDING = 1.5  # pixels around each label
# Offsets from the labelled point, in half widths of the label and in line heights, nearest first.
_OFFSETS = sorted(
    ((x, y) for x in (0, -0.6, 0.6, -1.2, 1.2) for y in (0, -0.6, 0.6, -1.1, 1.1, -2.1, 2.1)),
    key=lambda offset: abs(offset[0]) + abs(offset[1]),
)


def _intersects_box(box: Box, other: Box) -> bool:
    return box[0] < other[2] and other[0] < box[2] and box[1] < other[3] and other[1] < box[3]


class LabelLayout:
    """Earlier labels have priority. `boxes` holds the area of each label drawn so far."""

    def __init__(self, image_draw: ImageDraw.ImageDraw, bounds: Box, obstacles: Iterable[Box] = ()) -> None:
        self._image_draw, self._bounds, self._obstacles = image_draw, bounds, list(obstacles)
        self.boxes: list[Box] = []

    def draw_label(self, text: str, point: tuple[float, float], color: str, font_size: float) -> None:
        """Draws `text` at the nearest free position to `point`, or not at all if there is none."""
        font, (left, top, right, bottom) = select_font(text, font_size), self._bounds
        half_width, half_height = font.getlength(text) / 2 + _PADDING, font_size / 2 + _PADDING / 2
        for x_offset, y_offset in _OFFSETS:
            x = min(max(point[0] + x_offset * half_width, left + half_width), right - half_width)
            y = min(max(point[1] + y_offset * 2 * half_height, top + half_height), bottom - half_height)
            box = x - half_width, y - half_height, x + half_width, y + half_height
            if not any(_intersects_box(box, other) for other in (*self._obstacles, *self.boxes)):
                self.boxes.append(box)
                self._image_draw.text((x, y), text, color, font, anchor="mm")
                return
