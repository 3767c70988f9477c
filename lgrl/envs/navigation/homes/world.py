"""The data that all of a task's simulators share: a catalogue's meshes, parameter arrays and goals."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lgrl.envs.navigation.batched.shading import MAX_TRIANGLES
from lgrl.envs.navigation.homes import furniture
from lgrl.envs.navigation.homes.catalogue import MAX_CHOICES, Catalogue, Kind
from lgrl.envs.navigation.homes.furnishing import SCALE_VARIATION
from lgrl.envs.navigation.homes.goals import FetchGoal, Goal
from lgrl.envs.navigation.homes.params import BODY, PORTABLES_PER_ROOM, WALL_HEIGHT, HomeParams, get_max_extent
from lgrl.envs.navigation.world import RenderAssets
from lgrl.envs.simulator import NO_INDEX
from lgrl.errors import UserError

MAX_PORTABLE_SIDE = 0.8  # metres. A larger object would not fit inside the agent's radius when it is held
MAX_SURFACE_HEIGHT = 1.2  # metres. The camera could not see an object on a higher surface from nearby
_SURFACE_MARGIN = 0.16  # metres from a surface's edge to the centre of an object on it


def _pad_choices(choices: Sequence[Any]) -> list[Any]:
    return [*choices, *[choices[0]] * (MAX_CHOICES - len(choices))]


def _compute_surface(kind: Kind, size: np.ndarray) -> tuple[float, ...]:
    """Return the row of `HomeParams.surfaces` for a kind whose mesh has this width, height and depth."""
    if not kind.receptacle:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    (x, y, z), sides = (kind.surface.at, kind.surface.size) if kind.surface else ((0, size[1], 0), size[::2])
    half_x, half_z = (max(side / 2 - _SURFACE_MARGIN, 0) for side in sides)
    return x - half_x, z - half_z, x + half_x, z + half_z, y


def _check_geometry(name: str, kind: Kind, triangle_count: int, size: np.ndarray, surface: np.ndarray) -> None:
    if triangle_count > MAX_TRIANGLES:
        raise UserError(f"objects.{name}: its parts have over the limit of {MAX_TRIANGLES:,} triangles.")
    if size[1] > (max_height := WALL_HEIGHT / (1 + SCALE_VARIATION)):
        raise UserError(f"objects.{name}: it is {size[1]:.2f} m high, over the limit of {max_height:.2f} m.")
    if kind.portable and size.max() > MAX_PORTABLE_SIDE + 1e-6:
        raise UserError(
            f"objects.{name}: it is portable, and its longest side is {size.max():.2f} m, over the limit of "
            f"{MAX_PORTABLE_SIDE} m. Lower its scale."
        )
    if surface[-1] > MAX_SURFACE_HEIGHT + 1e-6:
        raise UserError(
            f"objects.{name}: its surface is {surface[-1]:.2f} m high, over the limit of {MAX_SURFACE_HEIGHT} m."
        )
    if (abs(surface[:4]) > np.tile(size[::2], 2) / 2).any():
        raise UserError(f"objects.{name}.surface: it extends beyond the footprint, {size[0]:.2f} × {size[2]:.2f} m.")


class HomeWorld(RenderAssets):
    needs_depth_buffer = True

    def __init__(
        self,
        catalogue: Catalogue,
        goals: Sequence[Goal | FetchGoal],
        image_size: tuple[int, int],
        rooms: tuple[int, int],
        room_size: float,
        clutter: int,
    ) -> None:
        self.catalogue, self.kinds, self.room_kinds = catalogue, list(catalogue.objects), list(catalogue.rooms)
        self.goals, self.goals_by_name = goals, {goal.name: goal for goal in goals}
        self.goal_ids = {goal.name: index for index, goal in enumerate(goals)}
        self.feasible_goal_ids: set[int] = set()  # the cache of `generator.check_goals`
        objects = catalogue.objects.values()
        self.meshes = [furniture.build_furniture_mesh(name, kind) for name, kind in catalogue.objects.items()]
        room_textures = [(room.walls, room.floors, room.ceilings) for room in catalogue.rooms.values()]
        self.textures = sorted({name for room in room_textures for choices in room for name in choices})
        is_allowed = np.array([[room in kind.rooms for kind in objects] for room in self.room_kinds])
        sizes = np.array([np.ptp(mesh.corners, axis=(0, 1)) for mesh in self.meshes])
        surfaces = np.array(list(map(_compute_surface, objects, sizes, strict=True)), float)
        for (name, kind), mesh, size, surface in zip(
            catalogue.objects.items(), self.meshes, sizes, surfaces, strict=True
        ):
            _check_geometry(name, kind, len(mesh.corners), size, surface)
        kind_ids, room_ids = (
            {None: NO_INDEX} | {name: index for index, name in enumerate(names)}
            for names in (self.kinds, self.room_kinds)
        )
        self.home_params = HomeParams(
            *rooms,
            room_size=float(room_size),
            clutter=clutter,
            portables_per_room=PORTABLES_PER_ROOM * any(kind.portable for kind in objects),
            sizes=sizes,
            surfaces=surfaces,
            is_sampled=is_allowed,
            is_allowed=is_allowed,
            usual=np.array([kind.usual for kind in objects]),
            free_standing=np.array([kind.free_standing for kind in objects]),
            portable=np.array([kind.portable for kind in objects]),
            tints=np.array([_pad_choices(list(map(furniture.parse_colour, kind.colours))) for kind in objects]),
            tint_counts=np.array([len(kind.colours) for kind in objects]),
            textures=np.array(
                [[_pad_choices(list(map(self.textures.index, names))) for names in room] for room in room_textures]
            ),
            texture_counts=np.array([list(map(len, room)) for room in room_textures]),
            goals=np.array([(*map(kind_ids.__getitem__, goal.object_kinds), room_ids[goal.room]) for goal in goals]),
        )
        super().__init__(image_size, BODY, WALL_HEIGHT, math.ceil(math.hypot(*get_max_extent(self.home_params))))

    def get_params_for_goals(self, goals: Sequence[str]) -> HomeParams:
        """Return `home_params` in which a held-out kind is sampled only if one of `goals` names it."""
        named_kinds = {kind for goal in goals for kind in self.goals_by_name[goal].object_kinds}
        is_included = [name in named_kinds or not kind.held_out for name, kind in self.catalogue.objects.items()]
        return self.home_params._replace(is_sampled=self.home_params.is_allowed & is_included)
