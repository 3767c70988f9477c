"""Validates that a scene is playable. Each error names the invalid entry."""

import math
from collections.abc import Container
from itertools import combinations, product

import numpy as np
from scipy import ndimage

from lgrl.envs import user_assets
from lgrl.envs.navigation import floorplan, walking
from lgrl.envs.navigation.mesh_loading import load_mesh
from lgrl.envs.navigation.scene import MAX_EXTENT, Area, Scene
from lgrl.errors import UserError

_CLEARANCE = 0.25  # metres from an object's centre to a wall. Two centres need twice this
_FOOTPRINT_TOLERANCE = 0.1  # metres: the width that shared walls take from a room
_MAX_DISTANCE_FIELD_AREA = 500_000  # square metres times objects: each object has a distance field
_SCATTER_BATCH_SIZE = 2000
_SCATTER_BATCH_COUNT = 100


def check_scene(scene: Scene) -> None:
    _check_sampling(scene)
    _check_settings(scene)
    _check_rooms(scene)
    _check_objects(scene)
    _check_reach(scene)
    _check_scatter(scene)


def check_mesh_footprints(scene: Scene, exempt_meshes: Container[str]) -> None:
    """Raise `UserError` if `height` scales a mesh file beyond a room that may contain its object."""
    movable_positions = scene.places or ([(scene.scatter.x[0], scene.scatter.z[0])] if scene.scatter else [])
    for name, target in scene.objects.items():
        for appearance in target.looks:
            if appearance.mesh is None or not user_assets.is_name(appearance.mesh) or appearance.mesh in exempt_meshes:
                continue
            width, _, depth = np.ptp(load_mesh(appearance).corners, axis=(0, 1))
            for (x, z), (room_name, room) in product(
                [target.at] if target.at else movable_positions, scene.rooms.items()
            ):
                room_size = room.x[1] - room.x[0], room.z[1] - room.z[0]
                is_inside = room.x[0] <= x <= room.x[1] and room.z[0] <= z <= room.z[1]
                if is_inside and (np.sort([width, depth]) > np.sort(room_size) + _FOOTPRINT_TOLERANCE).any():
                    raise UserError(
                        f"objects.{name}: height {appearance.height:g} scales its mesh to "
                        f"{width:.1f} × {depth:.1f} m, which exceeds rooms.{room_name} "
                        f"({room_size[0]:.1f} × {room_size[1]:.1f} m). Lower its height, or change `up` if the "
                        "mesh lies on its side."
                    )


def _check_sampling(scene: Scene) -> None:
    if scene.draw and scene.draw > (movable_count := len(scene.objects) - len(scene.fixed_positions)):
        raise UserError(f"draw: {scene.draw} exceeds the {movable_count} objects without `at`.")
    if (missions := scene.missions) is None:
        return
    combination_count = math.prod(len(set(values)) for values in (missions.sizes, missions.colours, missions.shapes))
    for is_invalid, message in (
        (scene.scatter is None or scene.places, "missions: requires `scatter`, and excludes `places`"),
        (scene.rules.wrong_target_reward is None, "rules.wrong_target_reward: must be set if `missions` is"),
        (
            combination_count < missions.objects,
            f"missions.objects: got {missions.objects}, but shapes, colours and sizes combine to "
            f"only {combination_count} objects",
        ),
        (
            min(scene.scatter.apart if scene.scatter else 0, missions.next_to) < 2 * scene.rules.reach,
            f"rules.reach: must be at most half of scatter.apart and of missions.next_to, so that a step reaches "
            f"only one object, got {scene.rules.reach:g}",
        ),
    ):
        if is_invalid:
            raise UserError(f"{message}.")


def _check_settings(scene: Scene) -> None:
    agent, rules, slot_count = scene.agent, scene.rules, scene.slot_count
    x0, x1, z0, z1 = floorplan.get_bounds(scene)
    extent = max(x1 - x0, z1 - z0)
    shared_textures = sorted(set(scene.textures.seen) & set(scene.textures.unseen)) if scene.textures else []
    uses_walking_distance = rules.distance == "walking"
    for is_invalid, message in (
        (extent > MAX_EXTENT, f"rooms: their extent of {extent:g} m exceeds the limit of {MAX_EXTENT} m"),
        (
            slot_count > 1 and "{}" not in scene.instruction,
            f"instruction: must contain the placeholder {{}} for the object's name, got {scene.instruction!r}",
        ),
        (
            agent.step > 2 * agent.radius,
            f"agent.step: must be at most twice agent.radius ({agent.radius:g}) to prevent tunnelling through "
            f"walls, got {agent.step:g}",
        ),
        (
            agent.eye_height >= scene.wall_height,
            f"agent.eye_height: must be less than wall_height ({scene.wall_height:g}), got {agent.eye_height:g}",
        ),
        (rules.solid >= rules.reach, f"rules.reach: must exceed rules.solid ({rules.solid:g}), got {rules.reach:g}"),
        (shared_textures, f"textures: {', '.join(shared_textures)} is both seen and unseen"),
        (
            uses_walking_distance and len(scene.fixed_positions) < slot_count,
            "rules.distance: walking requires `at` for every object. Use straight",
        ),
        (
            uses_walking_distance and slot_count * (x1 - x0) * (z1 - z0) > _MAX_DISTANCE_FIELD_AREA,
            f"rules.distance: for walking, area times objects is limited to {_MAX_DISTANCE_FIELD_AREA:,} m². "
            "Use straight",
        ),
    ):
        if is_invalid:
            raise UserError(f"{message}.")


def _check_rooms(scene: Scene) -> None:
    for name, room in scene.rooms.items():
        if min(room.x[1] - room.x[0], room.z[1] - room.z[0]) <= 2 * scene.agent.radius:
            raise UserError(f"rooms.{name}: is narrower than the agent ({2 * scene.agent.radius:g} m).")
    _require_disjoint({f"rooms.{name}": room for name, room in scene.rooms.items()})
    for number, door in enumerate(scene.doors, 1):
        if door.span[1] - door.span[0] <= 2 * scene.agent.radius:
            raise UserError(
                f"doors.{number}: the door between {' and '.join(door.rooms)} must be wider than the agent "
                f"({2 * scene.agent.radius:g} m)."
            )
    names = [*(f"rooms.{name}" for name in scene.rooms), *(f"doors.{n + 1}" for n in range(len(scene.doors)))]
    _require_disjoint(dict(zip(names, (cell.room for cell in floorplan.list_cells(scene)), strict=True)))


def _require_disjoint(areas: dict[str, Area]) -> None:
    for (first_name, first), (second_name, second) in combinations(areas.items(), 2):
        if (
            first.x[0] < second.x[1]
            and second.x[0] < first.x[1]
            and first.z[0] < second.z[1]
            and second.z[0] < first.z[1]
        ):
            raise UserError(f"{second_name} overlaps {first_name}.")


def _list_fixed_positions(scene: Scene) -> dict[str, tuple[float, float]]:
    fixed = {f"objects.{name}": position for name, position in scene.fixed_positions.items()}
    return fixed | {f"places.{number}": position for number, position in enumerate(scene.places, 1)}


def _is_inside_room(scene: Scene, area: Area, margin: float) -> bool:
    return any(
        all(
            outer[0] + margin <= inner[0] + 1e-9 and inner[1] - 1e-9 <= outer[1] - margin
            for outer, inner in ((room.x, area.x), (room.z, area.z))
        )
        for room in scene.rooms.values()
    )


def _check_objects(scene: Scene) -> None:
    if scene.places and (scene.fixed_positions or scene.scatter):
        raise UserError("places: cannot be combined with `at` or `scatter`, as it positions all objects.")
    if scene.places and len(scene.places) < scene.movable_count:
        raise UserError(f"places: has {len(scene.places)} positions for {scene.movable_count} objects.")
    for name, target in scene.objects.items():
        if target.at is None and not (scene.places or scene.scatter):
            raise UserError(f"objects.{name}: `at` is required, as the scene has no `scatter` or `places`.")
    for entry, (x, z) in _list_fixed_positions(scene).items():
        if not _is_inside_room(scene, Area(x=(x, x), z=(z, z)), _CLEARANCE):
            raise UserError(
                f"{entry}: [{x:g}, {z:g}] is in a wall or outside the rooms. Keep {_CLEARANCE} m inside a room."
            )
    for (first_name, first_position), (second_name, second_position) in combinations(
        _list_fixed_positions(scene).items(), 2
    ):
        if math.dist(first_position, second_position) < 2 * _CLEARANCE:
            raise UserError(f"{second_name} collides with {first_name}. Keep them at least {2 * _CLEARANCE} m apart.")


def _check_reach(scene: Scene) -> None:
    start, rules = scene.start_area, scene.rules
    if not _is_inside_room(scene, start, scene.agent.radius):
        raise UserError(f"start: must lie in one room, {scene.agent.radius:g} m or more from its walls.")
    x, z = walking.get_grid_axes(scene)
    is_floor = walking.find_free_points(scene, scene.agent.radius - walking.SPACING / 2)
    is_free, is_start, reach_windows = is_floor.copy(), np.zeros_like(is_floor), {}
    is_start[
        walking.get_grid_slices(x, z, (start.x[0], start.z[0], start.x[1], start.z[1]), walking.SPACING / 2 + 1e-9)
    ] = True
    is_start &= is_floor
    for entry, position in _list_fixed_positions(scene).items():
        window = walking.get_grid_slices(x, z, (*position, *position), rules.reach + walking.SPACING)
        distance = np.hypot(x[window[0]] - position[0], z[:, window[1]] - position[1])
        is_free[window] &= distance >= rules.solid
        is_start[window] &= distance >= rules.reach + walking.SPACING
        reach_windows[entry] = window, distance
    if not is_start.any():
        raise UserError(f"start: the whole area is within reach ({rules.reach:g} m) of an object.")
    regions, _ = ndimage.label(is_free)
    start_regions = set(np.unique(regions[is_start]))
    if scene.scatter:
        position = sum(scene.scatter.x) / 2, sum(scene.scatter.z) / 2
        window = walking.get_grid_slices(x, z, (*position, *position), rules.reach + walking.SPACING)
        reach_windows["scatter"] = window, np.hypot(x[window[0]] - position[0], z[:, window[1]] - position[1])
    for entry, (window, distance) in reach_windows.items():
        # Exclude the points that a wall separates from the object.
        components, _ = ndimage.label(is_floor[window])
        is_connected = components == components.flat[np.where(is_floor[window], distance, np.inf).argmin()]
        if not start_regions <= set(np.unique(regions[window][is_connected & (distance < rules.reach)])):
            raise UserError(f"{entry} is unreachable from `start`. Check for a missing door or a blocking object.")


def _check_scatter(scene: Scene) -> None:
    area, start = scene.scatter, scene.start_area
    if area is None:
        return
    if not _is_inside_room(scene, area, _CLEARANCE):
        raise UserError(f"scatter: must lie in one room, {_CLEARANCE} m or more from its walls.")
    if area.from_start < scene.rules.reach:
        raise UserError(
            f"scatter.from_start: must be at least rules.reach ({scene.rules.reach:g}), got {area.from_start:g}."
        )
    rng = np.random.default_rng(0)
    central_start = complex(np.clip(np.mean(area.x), *start.x), np.clip(np.mean(area.z), *start.z))
    fixed_positions = np.array([complex(*position) for position in scene.fixed_positions.values()], complex)

    def can_scatter(start_positions: np.ndarray) -> bool:
        """Try one placement for each start position. Points are complex numbers."""
        placed_positions = np.hstack([start_positions[:, None], np.tile(fixed_positions, (len(start_positions), 1))])
        for _ in range(scene.movable_count):
            position = rng.uniform(*area.x, (len(placed_positions), 1)) + 1j * rng.uniform(
                *area.z, (len(placed_positions), 1)
            )
            distances = abs(placed_positions - position)
            is_valid = (distances[:, 0] >= area.from_start) & (distances[:, 1:] >= area.apart).all(axis=1)
            placed_positions = np.hstack([placed_positions, position])[is_valid]
        return len(placed_positions) > 0

    def sample_start_positions() -> np.ndarray:
        positions = rng.uniform(*start.x, _SCATTER_BATCH_SIZE) + 1j * rng.uniform(*start.z, _SCATTER_BATCH_SIZE)
        positions = positions[(abs(positions[:, None] - fixed_positions) >= scene.rules.reach).all(axis=1)]
        return np.resize(positions, _SCATTER_BATCH_SIZE) if len(positions) else positions

    # The start nearest to the area's centre usually leaves the least space, but it may be within an object's reach.
    # A placement from a valid start proves that the rejection sampling in `sample_layouts` terminates.
    if not can_scatter(np.full(_SCATTER_BATCH_SIZE, central_start)) or not any(
        can_scatter(sample_start_positions()) for _ in range(_SCATTER_BATCH_COUNT)
    ):
        raise UserError(
            f"scatter: the area is too small for the objects. Widen it, or lower from_start ({area.from_start:g}) "
            f"or apart ({area.apart:g})."
        )
