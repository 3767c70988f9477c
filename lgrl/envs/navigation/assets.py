"""Locates MiniWorld's textures and meshes without importing it, since the import needs OpenGL."""

from importlib.metadata import distribution
from pathlib import Path

from lgrl.envs import user_assets

_PACKAGE_DIRECTORY = Path(str(distribution("miniworld").locate_file("miniworld")))
TEXTURE_DIRECTORY = _PACKAGE_DIRECTORY / "textures"
MESH_DIRECTORY = _PACKAGE_DIRECTORY / "meshes"
BOX_PREFIX = "box_"  # a mesh name `box_COLOUR` selects MiniWorld's cube
BOX_COLOURS = {
    "red": (1, 0, 0),
    "green": (0, 1, 0),
    "blue": (0, 0, 1),
    "purple": (0.44, 0.15, 0.76),
    "yellow": (1, 1, 0),
    "grey": (0.39, 0.39, 0.39),
}

TEXTURE_NAMES = sorted(path.stem for path in TEXTURE_DIRECTORY.glob("*.png"))
MESH_NAMES = sorted(
    [*(path.stem for path in MESH_DIRECTORY.glob("*.obj")), *(BOX_PREFIX + colour for colour in BOX_COLOURS)]
)


def get_texture_path(name: str) -> Path:
    return user_assets.get_path(name) if user_assets.is_name(name) else TEXTURE_DIRECTORY / f"{name}.png"
