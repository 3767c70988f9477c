"""`lgrl scene`."""

import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from lgrl.cli.arguments import CommandParser, validate_output_file
from lgrl.envs.navigation import assets, shapes
from lgrl.envs.navigation.scene import MISSION_KINDS
from lgrl.files import atomic_write

_EXAMPLE_COUNT = 8


def main(arguments: Sequence[str]) -> None:
    parser = CommandParser(prog="lgrl scene", description="Check a level's file, and draw its map.")
    parser.add_argument("file", nargs="?", metavar="FILE", help="a scene file, or a built-in scene's name")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a PNG file for the map")
    parser.add_argument("--assets", action="store_true", help="list the textures, meshes, shapes and the like")
    options = parser.parse_args(arguments)
    if options.assets:
        asset_names: dict[str, Iterable[str]] = {"Textures": assets.TEXTURE_NAMES, "Meshes": assets.MESH_NAMES}
        asset_names |= {
            "Shapes": shapes.SHAPES,
            "Colours": shapes.COLOURS,
            "Sizes": shapes.SIZES,
            "Kinds of mission": MISSION_KINDS,
        }
        for kind, names in asset_names.items():
            print(textwrap.fill(f"{kind}: {', '.join(names)}", 100, subsequent_indent="  "))
    if options.file is None:
        return None if options.assets else parser.error("give a FILE")
    output_path = options.out and validate_output_file(options.out, ".png")

    from lgrl.envs.episodes import EpisodeSet
    from lgrl.envs.navigation import NavigationTask
    from lgrl.envs.navigation.scene_file import load_scene
    from lgrl.envs.task import FIRST_TRAINING_SEED

    scene = load_scene(options.file)
    if scene.missions:
        (task := NavigationTask(options.file)).require_trainable()
        examples = [
            mission for _, mission in EpisodeSet.from_task(task, FIRST_TRAINING_SEED, _EXAMPLE_COUNT).list_missions()
        ]
    print(f"The scene is sound. Rooms: {', '.join(scene.rooms)}. Doors: {len(scene.doors)}.")
    if scene.missions:
        print(f"Each episode draws {scene.slot_count} objects and a mission, such as:", *examples, sep="\n  ")
    for name, target in scene.objects.items():
        position = "[{:g}, {:g}]".format(*target.at) if target.at else "anywhere" if scene.scatter else "shuffled"
        print(f"  {name}: {' or '.join(look.name for look in target.looks)}, {position}: {scene.instructions[name]}")
    if output_path:
        from lgrl.analysis.maps import draw_plan

        with atomic_write(output_path) as temporary_path:
            draw_plan(scene).save(temporary_path, "PNG")
        print(f"Map: {output_path}")
