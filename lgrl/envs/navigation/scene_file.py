"""Reads a scene from a user's file, a built-in one, or a run's config."""

from itertools import combinations
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from lgrl.envs import user_assets
from lgrl.envs.navigation.scene import Distance, Door, Scene
from lgrl.envs.navigation.scene_checks import check_mesh_footprints, check_scene
from lgrl.errors import UserError, make_unknown_name_error
from lgrl.files import read_yaml

_BUILT_IN_DIRECTORY = Path(__file__).parent / "scenes"
_HALF_WALL_THICKNESS = 0.05
# Defaults if every object has `at`. They are the apartment's, whose shaping reward accounts for walls.
_FIXED_POSITION_RULES = {"solid": 0.7, "distance": "walking"}


def list_built_in_scenes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_BUILT_IN_DIRECTORY.glob("*.yaml"))}


def load_scene(source: str | Path | dict[str, Any], distance: Distance | None = None) -> Scene:
    """Return the validated scene. `distance`, if set, overrides `rules.distance`."""
    source_name, entries = ("The scene", source) if isinstance(source, dict) else (source, _read_entries(str(source)))
    try:
        scene = Scene.model_validate(entries, context=get_base_directory(source))
        scene = _insert_shared_walls(_resolve_door_rooms(scene))
        rules: dict[str, Any] = {} if distance is None else {"distance": distance}
        if len(scene.fixed_positions) == scene.slot_count:
            rules = {
                key: value for key, value in _FIXED_POSITION_RULES.items() if key not in scene.rules.model_fields_set
            } | rules
        scene = scene.model_copy(update={"rules": scene.rules.model_copy(update=rules)})
        check_scene(scene)
        # A stored run refers to its meshes by asset name, and must stay loadable whatever their size.
        check_mesh_footprints(scene, exempt_meshes=user_assets.find_asset_names(str(entries)))
    except ValidationError as error:
        raise UserError(f"{source_name}: {format_validation_error(error)}") from error
    except UserError as error:
        raise UserError(f"{source_name}: {error}") from error
    return scene


def serialise_scene(source: str | dict[str, Any]) -> str | dict[str, Any]:
    """Return the self-contained form that a run stores: a built-in scene's name, or else all entries."""
    if isinstance(source, str) and source in list_built_in_scenes():
        return source
    stored = load_scene(source).model_dump(mode="json")
    # Omit the unused ones of mutually exclusive entries.
    for target in stored["objects"].values():
        target["looks"] = [{key: value for key, value in appearance.items() if value} for appearance in target["looks"]]
    return {key: value for key, value in stored.items() if value or key not in ("objects", "draw", "missions")}


def get_base_directory(source: str | Path | dict[str, Any]) -> Path | None:
    """Return the directory against which the paths in `source` are resolved."""
    return None if isinstance(source, dict) else Path(source).expanduser().parent


def _read_entries(source: str) -> dict[str, Any]:
    """Return the file's entries, merged over those of the built-in scenes that it `extends`."""
    path = list_built_in_scenes().get(source, Path(source).expanduser())
    if not path.suffix and not path.exists():
        raise make_unknown_name_error("scene", source, list_built_in_scenes())
    file_entries: dict[str, Any] = {}
    for key, value in read_yaml(path, as_text=True).items():
        if (key := str(key).strip().lower()) in file_entries:
            raise UserError(f"{path}: {key!r} is given twice.")
        file_entries[key] = value
    bases = file_entries.pop("extends", None) or []
    entries: dict[str, Any] = {}
    for base in bases if isinstance(bases, list) else [bases]:
        if (base := str(base).lower()) not in list_built_in_scenes():
            raise make_unknown_name_error(f"built-in scene for {path} to extend:", base, list_built_in_scenes())
        entries |= _read_entries(base)
    return entries | file_entries


def format_validation_error(error: ValidationError) -> str:
    details = error.errors(include_url=False)[0]
    location = ".".join(str(part + 1 if isinstance(part, int) else part) for part in details["loc"])
    message = details["msg"].removeprefix("Value error, ").rstrip(".")
    if details["type"] in ("model_type", "dict_type"):
        message = "expected `key: value` entries"
    elif details["type"] == "tuple_type":
        message = "expected a list, such as [1, 2]"
    elif details["type"] != "value_error" and isinstance(details["input"], str | float | int):
        message += f", not {str(details['input'])[:40]!r}"
    return f"{location}{': ' if location else ''}{message}{'' if message.endswith('?') else '.'}"


def _resolve_door_rooms(scene: Scene) -> Scene:
    """Return `scene` with the doors' room names matched case-insensitively to the keys of `rooms`."""
    names = {name.casefold(): name for name in scene.rooms}
    doors = []
    for number, door in enumerate(scene.doors, 1):
        for name in door.rooms:
            if name.casefold() not in names:
                raise UserError(f"doors.{number}: {make_unknown_name_error('room', name, scene.rooms)}")
        first, second = (names[name.casefold()] for name in door.rooms)
        doors.append(Door(rooms=(first, second), span=door.span))
    return scene.model_copy(update={"doors": tuple(doors)})


def _insert_shared_walls(scene: Scene) -> Scene:
    """Return `scene` with rooms that share an edge inset by half a wall thickness each."""
    spans = {name: {"x": list(room.x), "z": list(room.z)} for name, room in scene.rooms.items()}
    for pair in combinations(scene.rooms.items(), 2):
        for (lower_name, lower_room), (upper_name, upper_room) in (pair, pair[::-1]):
            for normal_axis, wall_axis in ("xz", "zx"):
                edge, first, second = (
                    getattr(lower_room, normal_axis)[1],
                    getattr(lower_room, wall_axis),
                    getattr(upper_room, wall_axis),
                )
                if edge == getattr(upper_room, normal_axis)[0] and first[0] < second[1] and second[0] < first[1]:
                    spans[lower_name][normal_axis][1], spans[upper_name][normal_axis][0] = (
                        edge - _HALF_WALL_THICKNESS,
                        edge + _HALF_WALL_THICKNESS,
                    )
    rooms = {
        name: room.model_copy(update={axis: tuple(span) for axis, span in spans[name].items()})
        for name, room in scene.rooms.items()
    }
    doors = []
    for door in scene.doors:
        low, high = door.span
        for name in door.rooms:  # a span that ends at a room's corner follows that corner
            for axis, (new_low, new_high) in spans[name].items():
                old_low, old_high = getattr(scene.rooms[name], axis)
                if axis == _get_door_axis(scene, door):
                    low = max(low, new_low) if door.span[0] >= old_low else low
                    high = min(high, new_high) if door.span[1] <= old_high else high
        doors.append(door.model_copy(update={"span": (low, high)}))
    return scene.model_copy(update={"rooms": rooms, "doors": tuple(doors)})


def _get_door_axis(scene: Scene, door: Door) -> str:
    first, second = (scene.rooms[name] for name in door.rooms)
    return "z" if first.x[1] <= second.x[0] or second.x[1] <= first.x[0] else "x"
