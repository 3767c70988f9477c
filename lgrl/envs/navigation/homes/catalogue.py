"""The schema and loader of catalogues, which list the kinds of room and object from which homes are generated."""

from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from PIL import ImageColor
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from lgrl.envs.navigation.scene import (
    MAX_OBJECTS,
    MeshName,
    Name,
    SchemaModel,
    Texture,
    UpAxis,
    normalise_keyword,
    normalise_name,
    require_unique_names,
)
from lgrl.envs.navigation.scene_file import format_validation_error, get_base_directory
from lgrl.errors import UserError, make_unknown_name_error
from lgrl.files import read_yaml

BuiltInName = Literal["household", "tabletop"]
HOUSEHOLD, TABLETOP = BUILT_IN_NAMES = get_args(BuiltInName)
MAX_ROOM_KINDS, MAX_PARTS, MAX_CHOICES = 20, 24, 16
Primitive = Literal["box", "cylinder", "rod", "disc", "ball", "ring"]


def _validate_colour(name: str) -> str:
    try:
        ImageColor.getrgb(name)
    except ValueError:
        raise make_unknown_name_error("colour", name, ImageColor.colormap, listed_by="The CSS standard") from None
    return name


_STRING_AS_LIST = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_UNIQUE_NAMES = BeforeValidator(require_unique_names)
Colour = Annotated[str, BeforeValidator(normalise_keyword), AfterValidator(_validate_colour)]
Colours = Annotated[tuple[Colour, ...], _STRING_AS_LIST, Field(min_length=1, max_length=MAX_CHOICES)]
Names = Annotated[tuple[Name, ...], _STRING_AS_LIST, Field(min_length=1)]
Textures = Annotated[tuple[Texture, ...], _STRING_AS_LIST, Field(min_length=1, max_length=MAX_CHOICES)]
_Side = Annotated[float, Field(ge=0.005, le=4)]
_Offset = Annotated[float, Field(ge=-4, le=4)]
_Scale = Annotated[float, Field(ge=0.1, le=10)]


class Part(SchemaModel):
    """A primitive that fills a box. The object's x runs to the right, y up, and z to its front."""

    shape: Primitive
    size: tuple[_Side, _Side, _Side]
    at: tuple[_Offset, _Offset, _Offset] = (0, 0, 0)  # the centre of its base, before `turn` is applied
    colour: Colour | None = None  # by default, the instance's tint
    top: Annotated[float, Field(ge=0, le=10)] = 1  # the width of a box's or cylinder's top over that of its base
    turn: tuple[float, float, float] = (0, 0, 0)  # degrees about x, y and z, around its centre
    mirror: Annotated[Literal["x", "z", "xz"], BeforeValidator(normalise_keyword)] | None = None

    @classmethod
    def _expand_shorthand(cls, entries: dict[str, Any]) -> dict[str, Any]:
        """Expand `box: SIZE` to a `shape` and a `size`."""
        shapes = [shape for shape in get_args(Primitive) if shape in entries]
        if len(shapes) + ("shape" in entries) != 1:
            raise ValueError(f"a part has one of {', '.join(get_args(Primitive))}, with its size")
        return {"shape": shapes[0], "size": entries.pop(shapes[0])} | entries if shapes else entries


class Surface(SchemaModel):
    """The horizontal rectangle of a receptacle on which portable objects stand."""

    size: tuple[_Side, _Side]  # along x and z
    at: tuple[_Offset, Annotated[float, Field(ge=0.005, le=4)], _Offset]  # from the centre of the footprint


class Kind(SchemaModel):
    rooms: Names
    parts: tuple[Part, ...] = Field((), max_length=MAX_PARTS)
    colours: Colours = ("white",)
    mesh: MeshName | None = None  # instead of `parts`
    height: Annotated[float, Field(ge=0.1, le=2.4)] = 0.8  # of a mesh
    up: UpAxis | None = None  # of a mesh file, if that is not y
    scale: _Scale = 1
    on_stand: bool = False  # adds a plinth, which lifts a small object into view. Ignored if `portable`
    usual: bool = False  # whether each of its rooms has one, if it fits
    free_standing: bool = False  # whether it may stand away from the walls
    held_out: bool = False
    portable: bool = False  # whether it stands on a receptacle, and can be picked up
    receptacle: bool = False
    surface: Surface | None = None  # of a receptacle. By default, the top of its bounding box

    @model_validator(mode="after")
    def _require_parts_or_mesh(self) -> Kind:
        if bool(self.parts) == bool(self.mesh):
            raise ValueError("give either parts or a mesh")
        return self


class KindOverride(SchemaModel):
    """Changes to a `Kind` of the extended catalogue, whose geometry is kept."""

    rooms: Names | None = None
    colours: Colours | None = None
    scale: _Scale | None = None
    on_stand: bool | None = None
    usual: bool | None = None
    free_standing: bool | None = None
    held_out: bool | None = None
    portable: bool | None = None
    receptacle: bool | None = None
    surface: Surface | None = None


class RoomKind(SchemaModel):
    walls: Textures = ("drywall_1",)
    floors: Textures = ("wood_1",)
    ceilings: Textures = ("ceiling_tile_noborder_1",)


_OptionalRoomKind = Annotated[RoomKind, BeforeValidator(lambda value: value or {})]


class Catalogue(SchemaModel):
    extends: Annotated[BuiltInName, BeforeValidator(normalise_keyword)] | None = None
    rooms: Annotated[dict[Name, _OptionalRoomKind], _UNIQUE_NAMES] = Field(default_factory=dict)
    objects: Annotated[dict[Name, Kind], _UNIQUE_NAMES] = Field(default_factory=dict)
    overrides: Annotated[dict[Name, KindOverride], _UNIQUE_NAMES] = Field(default_factory=dict)
    new_pairs: Annotated[dict[Name, Names], _UNIQUE_NAMES] = Field(default_factory=dict)  # receptacles by portable kind

    def list_receptacles(self, rooms: Collection[str]) -> list[str]:
        """Return the receptacles that are not held out and may stand in any of `rooms`."""
        return [
            name
            for name, kind in self.objects.items()
            if kind.receptacle and not kind.held_out and any(room in rooms for room in kind.rooms)
        ]


def _parse_catalogue(source: str | dict[str, Any]) -> Catalogue:
    """Return the entries of `source` itself, without those that it extends."""
    path = Path(__file__).with_name(f"{source}.yaml") if source in BUILT_IN_NAMES else source
    entries = path if isinstance(path, dict) else read_yaml(Path(path).expanduser(), as_text=True)
    try:
        return Catalogue.model_validate(entries, context=get_base_directory(path))
    except ValidationError as error:
        raise UserError(f"{_describe_source(source)}: {format_validation_error(error)}") from error


def _describe_source(source: str | dict[str, Any]) -> str:
    return "The catalogue" if isinstance(source, dict) else source


def load_catalogue(source: str | dict[str, Any]) -> Catalogue:
    """Return the catalogue merged with the one that it extends, checked, and with one spelling for each name."""
    return _load_built_in(source) if source in BUILT_IN_NAMES else _load_and_merge(source)


def _load_and_merge(source: str | dict[str, Any]) -> Catalogue:
    parsed = _parse_catalogue(source)
    try:
        catalogue = _merge_catalogues(load_catalogue(parsed.extends) if parsed.extends else Catalogue(), parsed)
        _check_catalogue(catalogue)
    except UserError as error:
        raise UserError(f"{_describe_source(source)}: {error}") from error
    return catalogue


_load_built_in: Any = cache(_load_and_merge)


def _merge_entries(base: dict[str, Any], entries: dict[str, Any]) -> dict[str, Any]:
    replaced_names = {normalise_name(name).casefold() for name in entries}
    return {name: entry for name, entry in base.items() if name not in replaced_names} | entries


def _resolve_names(key: str, noun: str, names: Iterable[str], known_names: Collection[str]) -> tuple[str, ...]:
    """Return the distinct `names` as `known_names` spells them. `key` and `noun` are for the error message."""
    spellings = {name.casefold(): name for name in known_names}
    for name in names:
        if name.casefold() not in spellings:
            reason = (
                make_unknown_name_error(noun, name, known_names) if known_names else f"The catalogue lists no {noun}s."
            )
            raise UserError(f"{key}: {reason}")
    return tuple(dict.fromkeys(spellings[name.casefold()] for name in names))


def _merge_catalogues(base: Catalogue, extension: Catalogue) -> Catalogue:
    rooms, objects = _merge_entries(base.rooms, extension.rooms), _merge_entries(base.objects, extension.objects)
    for name, override in extension.overrides.items():
        (name,) = _resolve_names("overrides", "object", [name], objects)
        objects[name] = objects[name].model_copy(update={key: value for key, value in override if value is not None})
    for name, kind in objects.items():
        objects[name] = kind.model_copy(
            update={"rooms": _resolve_names(f"objects.{name}.rooms", "room", kind.rooms, rooms)}
        )
    portables = [name for name, kind in objects.items() if kind.portable]
    receptacles = [name for name, kind in objects.items() if kind.receptacle]
    new_pairs = {  # the extension may have changed the kinds of an inherited pair
        name: tuple(receptacle for receptacle in destinations if receptacle in receptacles)
        for name, destinations in base.new_pairs.items()
        if name in portables
    }
    for name, destinations in extension.new_pairs.items():
        (name,) = _resolve_names("new_pairs", "portable object", [name], portables)
        new_pairs[name] = _resolve_names(f"new_pairs.{name}", "receptacle", destinations, receptacles)
    return Catalogue.model_construct(rooms=rooms, objects=objects, new_pairs=new_pairs)


def _check_catalogue(catalogue: Catalogue) -> None:
    objects, rooms = catalogue.objects, catalogue.rooms
    if all(kind.held_out for kind in objects.values()):
        raise UserError("objects: it needs at least one that is not held out.")
    for key, count, limit in (("objects", len(objects), MAX_OBJECTS), ("rooms", len(rooms), MAX_ROOM_KINDS)):
        if count > limit:
            raise UserError(f"{key}: there are {count}, more than the limit of {limit}.")
    if ambiguous_names := [name for name in objects if name.casefold() in map(str.casefold, rooms)]:
        raise UserError(f"{', '.join(ambiguous_names)} is both a room and an object.")
    for name, kind in objects.items():
        if kind.portable and kind.receptacle:
            raise UserError(f"objects.{name}: portable and receptacle cannot both be true.")
        if kind.surface and not kind.receptacle:
            raise UserError(f"objects.{name}: surface needs receptacle: true.")
        for room in kind.rooms if kind.portable else ():
            if not catalogue.list_receptacles([room]):
                raise UserError(f"objects.{name}: it is portable, but its room {room!r} has no receptacle for it.")


def serialise_catalogue(source: str | dict[str, Any]) -> str | dict[str, Any]:
    """Return what a run's config stores, so that it needs no file later: a built-in name, or the file's entries."""
    if source in BUILT_IN_NAMES:
        return source
    load_catalogue(source)
    return _parse_catalogue(source).model_dump(mode="json", exclude_defaults=True)
