"""Font selection for user-supplied text, which may be in any script."""

from functools import cache, lru_cache

from PIL import ImageDraw, ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


@lru_cache(maxsize=256)
def select_font(text: str, size: float) -> Font:
    """Returns the first installed font that has a glyph for each character of `text`."""
    if text.isascii():
        return ImageFont.load_default(size)
    return ImageFont.truetype(_find_covering_font(frozenset(map(ord, text))), size)


@cache
def _find_covering_font(code_points: frozenset[int]) -> str:
    from matplotlib import font_manager

    default = str(font_manager.findfont("DejaVu Sans"))
    paths = (default, *sorted(font_manager.findSystemFonts()))
    return next((path for path in paths if all(map(font_manager.get_font(path).get_char_index, code_points))), default)


def draw_text(
    image_draw: ImageDraw.ImageDraw,
    position: tuple[float, float],
    text: str,
    color: str,
    size: float,
    max_width: float,
    anchor: str,
) -> None:
    """Draws `text` on one line, reducing `size` if it would exceed `max_width`."""
    text = " ".join(text.split())
    fitted_size = min(size, size * max_width / max(select_font(text, size).getlength(text), 1))
    image_draw.text(position, text, color, select_font(text, max(fitted_size, 1)), anchor=anchor)
