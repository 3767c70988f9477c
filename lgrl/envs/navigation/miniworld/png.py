"""Decodes textures straight to RGBA. pyglet would convert them with a regular expression, at a second each."""

from typing import IO

from PIL import Image
from pyglet.image import ImageData, codecs


class _RgbaDecoder(codecs.ImageDecoder):
    def decode(self, file: IO[bytes], filename: str) -> ImageData:
        image = Image.open(file).convert("RGBA").transpose(Image.Transpose.FLIP_TOP_BOTTOM)
        return ImageData(image.width, image.height, "RGBA", image.tobytes())


def prefer_fast_decoder() -> None:
    # pyglet's own way to add a decoder puts it last, behind the slow one.
    codecs._codecs._decoder_extensions.setdefault(".png", []).insert(0, _RgbaDecoder())
