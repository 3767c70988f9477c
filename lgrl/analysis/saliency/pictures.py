"""Renders frames with their targets outlined, and with attributions overlaid as heatmaps."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageColor, ImageDraw
from scipy.ndimage import binary_dilation

from lgrl.analysis.fonts import draw_text, select_font
from lgrl.analysis.maps import BACKGROUND_COLOR, GOAL_COLOR, TEXT_COLOR
from lgrl.envs.simulator import NO_INDEX

_OTHER_TARGET_COLOR = "#5ab8ff"
_TILE_WIDTH, _MARGIN, _HEADER_HEIGHT, _FONT_SIZE = 200, 6, 28, 15
_LABEL_WIDTH_RANGE = 130, 600  # (min, max), for the rows' labels
_LEGEND_HEIGHT, _LEGEND_FONT_SIZE, _COLOR_BAR_WIDTH = 46, 12, 196


def _overlay_heatmap(brightness: np.ndarray | float, intensity: np.ndarray) -> np.ndarray:
    return (0.25 * brightness + 0.75 * 255 * colormaps["inferno"](intensity)[..., :3]).round()


def render_tile(
    image: np.ndarray, mask: np.ndarray | None, target: int, heatmap: np.ndarray | None = None
) -> Image.Image:
    """`heatmap` is scaled to its own 99.5th percentile."""
    if heatmap is not None:
        intensity = (heatmap / max(np.quantile(heatmap, 0.995), heatmap.max() / 10, 1e-30)).clip(0, 1)
        image = _overlay_heatmap(image.mean(axis=-1, keepdims=True), intensity)
    zoom = max(round(_TILE_WIDTH / image.shape[1]), 1)
    upscaled = image.astype(np.uint8).repeat(zoom, axis=0).repeat(zoom, axis=1)
    if mask is not None:
        mask = mask.repeat(zoom, axis=0).repeat(zoom, axis=1)
        for region, color in (
            ((mask != target) & (mask != NO_INDEX), _OTHER_TARGET_COLOR),
            (mask == target, GOAL_COLOR),
        ):
            upscaled[binary_dilation(region, iterations=2) & ~region] = ImageColor.getrgb(color)
    return Image.fromarray(upscaled)


def make_image_grid(columns: Sequence[str], rows: Sequence[tuple[str, Sequence[Image.Image]]]) -> Image.Image:
    """Returns a grid of tiles, with a label above each column and beside each row."""
    width, height = rows[0][1][0].size
    max_label_width = max(select_font(label, _FONT_SIZE).getlength(label) for label, _ in rows)
    left = int(np.clip(max_label_width + 2 * _MARGIN + 1, *_LABEL_WIDTH_RANGE))
    size = left + len(columns) * (width + _MARGIN), _HEADER_HEIGHT + len(rows) * (height + _MARGIN)
    grid = Image.new("RGB", size, BACKGROUND_COLOR)
    image_draw = ImageDraw.Draw(grid)
    for column, label in enumerate(columns):
        draw_text(
            image_draw,
            (left + column * (width + _MARGIN) + width / 2, _HEADER_HEIGHT / 2),
            label,
            TEXT_COLOR,
            _FONT_SIZE,
            width - 3 * _MARGIN,
            "mm",
        )
    for row, (label, tiles) in enumerate(rows):
        top = _HEADER_HEIGHT + row * (height + _MARGIN)
        draw_text(image_draw, (_MARGIN, top + height / 2), label, TEXT_COLOR, _FONT_SIZE, left - 2 * _MARGIN, "lm")
        for column, tile in enumerate(tiles):
            grid.paste(tile, (left + column * (width + _MARGIN), top))
    return grid


def append_legend(grid: Image.Image, has_outlines: bool) -> Image.Image:
    """Returns `grid` with a colour bar below it, and with `has_outlines` the meaning of the outlines' colours."""
    image = Image.new("RGB", (grid.width, grid.height + _LEGEND_HEIGHT), BACKGROUND_COLOR)
    image.paste(grid)
    image_draw, top = ImageDraw.Draw(image), grid.height + _MARGIN
    color_bar = _overlay_heatmap(128, np.linspace(0, 1, _COLOR_BAR_WIDTH)[None].repeat(14, axis=0))
    image.paste(Image.fromarray(color_bar.astype(np.uint8)), (_MARGIN, top))

    def draw_label(text: str, x: float, y: float, anchor: str) -> None:
        draw_text(image_draw, (x, y), text, TEXT_COLOR, _LEGEND_FONT_SIZE, _COLOR_BAR_WIDTH, anchor)

    draw_label("0", _MARGIN, top + 26, "lm")
    draw_label("attribution: each picture's peak", _MARGIN + _COLOR_BAR_WIDTH, top + 26, "rm")
    outlines = {"goal": GOAL_COLOR, "other target": _OTHER_TARGET_COLOR} if has_outlines else {}
    for row, (label, color) in enumerate(outlines.items()):
        left, center_y = _COLOR_BAR_WIDTH + 5 * _MARGIN, top + 7 + 19 * row
        image_draw.rectangle([left, center_y - 6, left + 12, center_y + 6], outline=color, width=2)
        draw_label(label, left + 18, center_y, "lm")
    return image
