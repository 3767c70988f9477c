"""The schema of scene files. Lengths are metres and angles degrees; x runs east and z south."""

import unicodedata
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from lgrl.envs import user_assets
from lgrl.envs.navigation import asset_files, assets, shapes
from lgrl.errors import make_unknown_name_error

# Far above practical sizes. They prevent a typo from exhausting memory.
MAX_ROOMS, MAX_DOORS, MAX_OBJECTS, MAX_APPEARANCES, MAX_EXTENT = 200, 400, 200, 16, 200
MAX_LEVEL_OBJECTS = 12  # in an episode with a procedural mission
MISSION_KINDS = ("attributes", "relations", "order", "negation")


def normalise_keyword(text: Any) -> Any:
    return text.strip().lower() if isinstance(text, str) else text


def normalise_name(name: Any) -> Any:
    return " ".join(unicodedata.normalize("NFC", str(name)).split()) if isinstance(name, str | int | float) else name


def _make_choice_validator(kind: str, choices: Iterable[str]) -> AfterValidator:
    def validate_name(name: str) -> str:
        if name not in choices:
            raise make_unknown_name_error(kind, name, choices, listed_by="lgrl scene --assets")
        return name

    return AfterValidator(validate_name)


def _make_asset_validator(kind: str, built_in: Iterable[str], suffixes: tuple[str, ...]) -> AfterValidator:
    """Return a validator for a name in `built_in`, or a path relative to the directory in `info.context`."""

    def validate_name(value: str, info: ValidationInfo) -> str:
        if user_assets.is_name(text := value.strip()):
            user_assets.get_content(text)
            return text
        if (path := Path(text.replace("\\", "/")).expanduser()).suffix.lower() in suffixes:
            return asset_files.prepare_asset(Path(info.context or ".", path))
        if path.suffix:
            raise ValueError(f"a {kind} file must end in {' or '.join(suffixes)}, got {text!r}")
        if normalise_keyword(text) not in built_in:
            raise make_unknown_name_error(kind, normalise_keyword(text), built_in, listed_by="lgrl scene --assets")
        return normalise_keyword(text)

    return AfterValidator(validate_name)


def require_unique_names(entries: Any) -> Any:
    folded_names = set()
    for name in entries if isinstance(entries, dict) else ():
        if (key := str(normalise_name(name)).casefold()) in folded_names:
            raise ValueError(f"{name!r} is given twice")
        folded_names.add(key)
    return entries


def _validate_span(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError(f"must be [min, max] with min <= max, got [{span[0]:g}, {span[1]:g}]")
    return span


Name = Annotated[str, BeforeValidator(normalise_name), Field(min_length=1, max_length=200)]
Texture = Annotated[str, _make_asset_validator("texture", assets.TEXTURE_NAMES, asset_files.IMAGE_SUFFIXES)]
MeshName = Annotated[str, _make_asset_validator("mesh", assets.MESH_NAMES, asset_files.MESH_SUFFIXES)]
Shape = Annotated[str, BeforeValidator(normalise_keyword), _make_choice_validator("shape", shapes.SHAPES)]
Colour = Annotated[str, BeforeValidator(normalise_keyword), _make_choice_validator("colour", shapes.COLOURS)]
Size = Annotated[str, BeforeValidator(normalise_keyword), _make_choice_validator("size", shapes.SIZES)]
MissionKind = Annotated[
    str, BeforeValidator(normalise_keyword), _make_choice_validator("kind of mission", MISSION_KINDS)
]
Coordinate = Annotated[float, Field(ge=-1000, le=1000)]
Point = tuple[Coordinate, Coordinate]
Span = Annotated[Point, AfterValidator(_validate_span)]
Length = Annotated[float, Field(gt=0, le=20)]
Reward = Annotated[float, Field(ge=-1e9, le=1e9)]  # a larger one could overflow in learning
UpAxis = Annotated[Literal["y", "z"], BeforeValidator(normalise_keyword)]
Distance = Literal["walking", "straight"]
_COLOURS, _SIZES = tuple(shapes.COLOURS), tuple(shapes.SIZES)


class SchemaModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _normalise_entries(cls, raw_entries: Any) -> Any:
        """Lower-case the keys and convert null values. Files are parsed as strings, so that names keep their type."""
        if not isinstance(raw_entries, dict):
            return raw_entries
        entries = {}
        for key, value in raw_entries.items():
            if (key := normalise_keyword(str(key))) in entries:
                raise ValueError(f"{key!r} is given twice")
            entries[key] = None if normalise_keyword(value) in ("", "~", "null") else value
        entries = cls._expand_shorthand(entries)
        for key in entries:
            if key not in cls.model_fields:
                raise make_unknown_name_error("key", key, cls.model_fields)
        # An empty entry takes its default, except for `distance`, where None is a valid value.
        return {key: value for key, value in entries.items() if value is not None or key == "distance"}

    @classmethod
    def _expand_shorthand(cls, entries: dict[str, Any]) -> dict[str, Any]:
        return entries


class Area(SchemaModel):
    x: Span
    z: Span


class Room(Area):
    """A texture is one of MiniWorld's, or an image file."""

    wall: Texture = "drywall_1"
    floor: Texture = "wood_1"
    ceiling: Texture = "ceiling_tile_noborder_1"

    @property
    def textures(self) -> tuple[str, str, str]:
        return self.wall, self.floor, self.ceiling


class Door(SchemaModel):
    """A full-height opening through the gap between two rooms. `span` runs along their facing walls."""

    rooms: tuple[Name, Name]
    span: Span


class Appearance(SchemaModel):
    """A mesh file, a MiniWorld mesh, `box_COLOUR` for its cube, or a built-in `shape` with a `colour`."""

    mesh: MeshName | None = None
    shape: Shape | None = None
    colour: Colour | None = None
    height: Annotated[float, Field(ge=0.05, le=20)] = 0.8
    up: UpAxis | None = None  # a mesh file's vertical axis, y by default

    @classmethod
    def _expand_shorthand(cls, entries: dict[str, Any]) -> dict[str, Any]:
        """Replace `size` with the corresponding `height`."""
        if (size := normalise_keyword(entries.pop("size", None))) is None:
            return entries
        if entries.get("height") is not None:
            raise ValueError("`size` and `height` are mutually exclusive")
        if str(size) not in shapes.SIZES:
            raise make_unknown_name_error("size", str(size), shapes.SIZES)
        return entries | {"height": shapes.SIZES[size]}

    @model_validator(mode="after")
    def _validate_source(self) -> Appearance:
        if not (self.mesh is None) == (self.shape is not None) == (self.colour is not None):
            raise ValueError("set either `mesh`, or both `shape` and `colour`")
        if self.up and not user_assets.is_name(self.mesh or ""):
            raise ValueError(f"`up` applies only to a mesh file, got {self.name!r}")
        return self

    @property
    def name(self) -> str:
        return self.mesh or f"{self.colour} {self.shape}"


class Target(SchemaModel):
    """An object. Each episode samples one of `looks`, and its position unless `at` is set."""

    looks: tuple[Appearance, ...] = Field(min_length=1, max_length=MAX_APPEARANCES)
    at: Point | None = None

    @classmethod
    def _expand_shorthand(cls, entries: dict[str, Any]) -> dict[str, Any]:
        """Move the entries of a single inline appearance into `looks`."""
        if "looks" in entries:
            return entries
        appearance_entries = {key: entries.pop(key) for key in (*Appearance.model_fields, "size") if key in entries}
        return entries | {"looks": [appearance_entries]}


class Scatter(Area):
    """The area in which the positions of objects without `at` are sampled."""

    from_start: Annotated[float, Field(ge=0)] = 3
    apart: Length = 2


class TextureSets(SchemaModel):
    """Each episode samples one wall, floor and ceiling texture for all rooms. Training uses only `seen`."""

    seen: tuple[Texture, ...] = Field(min_length=1)
    unseen: tuple[Texture, ...] = ()


class AgentParams(SchemaModel):
    step: Annotated[float, Field(ge=0.01, le=20)] = 0.5
    turn: Annotated[float, Field(ge=1, le=180)] = 30
    radius: Annotated[float, Field(ge=0.2, le=20)] = 0.4
    eye_height: Length = 1.1
    field_of_view: Annotated[float, Field(ge=10, le=150)] = 86  # horizontal


class Rules(SchemaModel):
    """The rewards and termination conditions. The rewards of one step are summed."""

    max_steps: Annotated[int, Field(ge=1, le=100_000)] = 500
    reach: Length = 1.2  # between the centres of agent and target
    solid: Annotated[float, Field(ge=0)] = 0  # the agent's centre stays this far from a target's
    goal_reward: Reward = 10
    step_reward: Reward = -0.01
    wrong_target_reward: Reward | None = None  # if set, another target ends the episode
    timeout_reward: Reward | None = None  # if set, the time limit terminates instead of truncating
    distance: Annotated[Distance | None, BeforeValidator(normalise_keyword)] = None  # if set, its decrease is rewarded


class MissionRules(SchemaModel):
    """Each episode samples its objects, and then a mission that describes one of them, or two in order."""

    kinds: tuple[MissionKind, ...] = Field(("attributes",), min_length=1)
    objects: Annotated[int, Field(ge=2, le=MAX_LEVEL_OBJECTS)] = 6
    shapes: tuple[Shape, ...] = Field(shapes.SHAPES, min_length=1)
    colours: tuple[Colour, ...] = Field(_COLOURS, min_length=1)
    sizes: tuple[Size, ...] = Field(_SIZES, min_length=1)
    new_pairs: tuple[tuple[Colour, Shape], ...] = ()  # held out from training missions
    next_to: Length = 1.8  # between the centres of two objects that are next to each other
    first_reward: Reward = 3  # for the first of two objects

    @field_validator("kinds", "shapes", "colours", "sizes", "new_pairs", mode="before")
    @classmethod
    def _wrap_in_list(cls, value: Any) -> Any:
        """Wrap a single string in a list, and split a two-word string into a pair."""
        entries = [value] if isinstance(value, str) else value
        if not isinstance(entries, list | tuple):
            return value
        return [words if isinstance(entry, str) and len(words := entry.split()) > 1 else entry for entry in entries]


class Scene(SchemaModel):
    instruction: Name = "Go to the {}"  # `{}` is replaced by the target's name
    rooms: dict[Name, Room] = Field(min_length=1, max_length=MAX_ROOMS)
    doors: tuple[Door, ...] = Field((), max_length=MAX_DOORS)
    wall_height: Length = 2.74
    start: Area | None = None  # by default, anywhere in the first room
    objects: dict[Name, Target] = Field({}, max_length=MAX_OBJECTS)
    draw: Annotated[int, Field(ge=1)] | None = None  # the number of objects without `at` that each episode samples
    missions: MissionRules | None = None  # an alternative to `objects`
    scatter: Scatter | None = None
    places: tuple[Point, ...] = Field((), max_length=MAX_OBJECTS)  # if given, the targets are shuffled over these
    textures: TextureSets | None = None
    agent: AgentParams = AgentParams()
    rules: Rules = Rules()

    @field_validator("rooms", "objects", mode="before")
    @classmethod
    def _validate_unique_names(cls, entries: Any) -> Any:
        return require_unique_names(entries)

    @model_validator(mode="after")
    def _validate_object_source(self) -> Scene:
        if bool(self.objects) == bool(self.missions):
            raise ValueError("set exactly one of `objects` and `missions`")
        return self

    @property
    def slot_count(self) -> int:
        """The number of object slots in an episode's state."""
        return self.missions.objects if self.missions else len(self.objects)

    @property
    def movable_count(self) -> int:
        """The number of objects whose positions each episode samples."""
        return self.draw or self.slot_count - len(self.fixed_positions)

    @property
    def start_area(self) -> Area:
        if self.start:
            return self.start
        room, margin = next(iter(self.rooms.values())), self.agent.radius + 0.1
        x, z = (
            (min(low + margin, high), max(high - margin, min(low + margin, high))) for low, high in (room.x, room.z)
        )
        return Area(x=x, z=z)

    @property
    def fixed_positions(self) -> dict[str, tuple[float, float]]:
        return {name: target.at for name, target in self.objects.items() if target.at}

    @property
    def appearances(self) -> list[Appearance]:
        """All appearances of all objects, indexed by mesh id."""
        if self.missions:
            return _LEVEL_APPEARANCES
        return [appearance for target in self.objects.values() for appearance in target.looks]

    @property
    def instructions(self) -> dict[str, str]:
        return {name: self.instruction.replace("{}", name) for name in self.objects}


_LEVEL_APPEARANCES = [
    Appearance(shape=shape, colour=colour, height=height)
    for height, colour, shape in product(shapes.SIZES.values(), shapes.COLOURS, shapes.SHAPES)
]
