"""Samples a home's objects. Furniture keeps clear of the doors, and any gap beside it is closed or wide enough."""

import math

import numpy as np

from lgrl.envs.navigation.compiling import compiled_helper, rule
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.homes.params import HomeParams
from lgrl.envs.navigation.rules.interaction import attach_object
from lgrl.envs.navigation.sampling import sample_integer, sample_permutation, sample_uniform
from lgrl.envs.navigation.state import INACTIVE_POSITION, SURFACE_HEIGHT, EnvState
from lgrl.envs.simulator import NO_INDEX

MIN_PASSAGE_WIDTH, MAX_CLOSED_GAP = 0.95, 0.3  # no gap is between these
DOOR_CLEARANCE = 1.0
SCALE_VARIATION = 0.15  # an instance's width, height and depth each vary by up to this fraction
ROOM, FURNITURE, PORTABLE = range(3)  # a requirement: a room's index, a kind to put there, and a kind on it or NO_INDEX
_WALL_GAP, _MAX_ATTEMPTS = 0.03, 12
_FREE_STANDING_PROBABILITY = 0.4  # for a kind that allows it
_OCCUPIED_PROBABILITY = 0.8  # that a receptacle gets a portable object, while its room has a free slot
_TINT_VARIATION = 0.08
_MAX_PORTABLE_YAW = 0.4  # radians from its receptacle's


@rule
def _is_clear(
    plans: FloorPlans, env: int, room_count: int, room: int, x0: float, z0: float, x1: float, z1: float
) -> bool:
    cells, others = plans.bounds[env], plans.obstacles[env]
    for gap in (x0 - cells[room, 0], cells[room, 1] - x1, z0 - cells[room, 2], cells[room, 3] - z1):
        if gap < _WALL_GAP / 2 or MAX_CLOSED_GAP < gap < MIN_PASSAGE_WIDTH:
            return False
    for door in range(room_count, plans.cell_counts[env]):
        west, east, north, south = cells[door, 0], cells[door, 1], cells[door, 2], cells[door, 3]
        dx, dz = (DOOR_CLEARANCE, 0.0) if east - west < south - north else (0.0, DOOR_CLEARANCE)
        if x0 < east + dx and west - dx < x1 and z0 < south + dz and north - dz < z1:
            return False
    for other in range(plans.footprint_count):
        if cells[room, 0] < others[other, 0] < cells[room, 1] and cells[room, 2] < others[other, 1] < cells[room, 3]:
            dx = max(others[other, 0] - x1, x0 - others[other, 2], 0.0)
            gap = math.hypot(dx, max(others[other, 1] - z1, z0 - others[other, 3], 0.0))
            if gap < _WALL_GAP or MAX_CLOSED_GAP < gap < MIN_PASSAGE_WIDTH:
                return False
    return True


@rule
def _sample_centre(rng: np.ndarray, low: float, high: float, half_size: float, wall: int) -> float:
    """Return a coordinate against the low wall if `wall` is -1, the high one if it is 1, or else anywhere between.

    A coordinate that would leave less than MIN_PASSAGE_WIDTH to a wall is moved up to that wall.
    """
    centre = sample_uniform(rng, low + half_size, high - half_size)
    if wall < 0 or (wall == 0 and centre - half_size - low < min(MIN_PASSAGE_WIDTH, high - centre - half_size)):
        return low + _WALL_GAP + half_size
    return high - _WALL_GAP - half_size if wall > 0 or high - centre - half_size < MIN_PASSAGE_WIDTH else centre


@rule
def _sample_instance(home_params: HomeParams, rng: np.ndarray, state: EnvState, env: int, slot: int, kind: int) -> None:
    """Set the slot's scale, tint and height."""
    transform = state.instance_transforms[env, slot]
    tint = home_params.tints[kind, sample_integer(rng, home_params.tint_counts[kind])]
    for axis in range(3):
        transform[axis] = sample_uniform(rng, 1 - SCALE_VARIATION, 1 + SCALE_VARIATION)
        transform[3 + axis] = min(max(tint[axis] + sample_uniform(rng, -_TINT_VARIATION, _TINT_VARIATION), 0.0), 1.0)
    state.object_heights[env, slot] = home_params.sizes[kind, 1] * transform[1]


@rule
def _transform_surface(home_params: HomeParams, state: EnvState, env: int, slot: int) -> None:
    """Set the slot's surface from that of its kind."""
    local, surface = home_params.surfaces[state.mesh_ids[env, slot]], state.surfaces[env, slot]
    scale, pose = state.instance_transforms[env, slot], state.object_poses[env, slot]
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    for corner in (0, 2):  # the yaw is a multiple of 90 degrees, so opposite corners stay opposite
        x, z = local[corner] * scale[0], local[corner + 1] * scale[2]
        surface[corner], surface[corner + 1] = pose[0] + x * cos + z * sin, pose[1] - x * sin + z * cos
    surface[SURFACE_HEIGHT] = local[SURFACE_HEIGHT] * scale[1]


@rule
def _place_furniture(
    home_params: HomeParams, rng: np.ndarray, state: EnvState, plans: FloorPlans, env: int, slot: int, kind: int
) -> bool:
    """Return False if no clear position is found, which leaves the slot inactive."""
    room, transform = slot // home_params.clutter, state.instance_transforms[env, slot]
    _sample_instance(home_params, rng, state, env, slot, kind)
    width, depth = home_params.sizes[kind, 0] * transform[0] / 2, home_params.sizes[kind, 2] * transform[2] / 2
    west, east, north, south = plans.bounds[env, room]
    for _ in range(_MAX_ATTEMPTS):
        turns = sample_integer(rng, 4)  # its back is to the north, west, south or east
        half_x, half_z = (depth, width) if turns % 2 else (width, depth)
        if home_params.free_standing[kind] and sample_uniform(rng, 0.0, 1.0) < _FREE_STANDING_PROBABILITY:
            x = sample_uniform(rng, west + half_x + MIN_PASSAGE_WIDTH, east - half_x - MIN_PASSAGE_WIDTH)
            z = sample_uniform(rng, north + half_z + MIN_PASSAGE_WIDTH, south - half_z - MIN_PASSAGE_WIDTH)
        else:
            x = _sample_centre(rng, west, east, half_x, (0, -1, 0, 1)[turns])
            z = _sample_centre(rng, north, south, half_z, (-1, 0, 1, 0)[turns])
        if _is_clear(plans, env, state.room_counts[env], room, x - half_x, z - half_z, x + half_x, z + half_z):
            box, pose = plans.obstacles[env, slot], state.object_poses[env, slot]
            box[0], box[1], box[2], box[3] = x - half_x, z - half_z, x + half_x, z + half_z
            pose[0], pose[1], pose[2] = x, z, turns * math.pi / 2
            state.mesh_ids[env, slot], state.object_rooms[env, slot] = kind, room
            _transform_surface(home_params, state, env, slot)
            return True
    return False


@rule
def _place_portable(
    home_params: HomeParams, rng: np.ndarray, state: EnvState, env: int, slot: int, kind: int, parent: int
) -> None:
    _sample_instance(home_params, rng, state, env, slot, kind)
    state.mesh_ids[env, slot], surface = kind, state.surfaces[env, parent]
    x, z = sample_uniform(rng, surface[0], surface[2]), sample_uniform(rng, surface[1], surface[3])
    yaw = state.object_poses[env, parent, 2] + sample_uniform(rng, -_MAX_PORTABLE_YAW, _MAX_PORTABLE_YAW)
    attach_object(state, env, slot, parent, x, z, yaw)


@rule
def _is_required(requirements: np.ndarray, room: int, column: int, kind: int) -> bool:
    is_required = False
    for index in range(len(requirements)):
        is_required |= requirements[index, ROOM] == room and requirements[index, column] == kind
    return is_required


@compiled_helper
def furnish_room(
    home_params: HomeParams,
    rng: np.ndarray,
    state: EnvState,
    plans: FloorPlans,
    env: int,
    room: int,
    room_kind: int,
    requirements: np.ndarray,
    destination_kind: int,
) -> bool:
    """Give the room up to `clutter` kinds of furniture, and then portable objects. Its slots must be inactive.

    Return False if it cannot meet its `requirements`. The goal's portable kind never starts on `destination_kind`.
    """
    is_sampled, portable = home_params.is_sampled[room_kind], home_params.portable
    first_slot, order = room * home_params.clutter, sample_permutation(rng, len(is_sampled))
    slot, end_slot = first_slot, first_slot + home_params.clutter
    portable_slot = plans.footprint_count + room * home_params.portables_per_room
    end_portable_slot, free_slot = portable_slot + home_params.portables_per_room, first_slot
    for index in range(len(requirements)):
        if requirements[index, ROOM] == room:
            kind = requirements[index, FURNITURE]
            if slot == end_slot or not _place_furniture(home_params, rng, state, plans, env, slot, kind):
                return False
            if requirements[index, PORTABLE] != NO_INDEX:  # these requirements come first
                _place_portable(home_params, rng, state, env, portable_slot, requirements[index, PORTABLE], slot)
                portable_slot, free_slot = portable_slot + 1, slot + 1
            slot += 1
    for is_usual in (True, False):
        for kind in order:
            is_candidate = is_sampled[kind] and not portable[kind] and home_params.usual[kind] == is_usual
            if is_candidate and slot < end_slot and not _is_required(requirements, room, FURNITURE, kind):
                slot += _place_furniture(home_params, rng, state, plans, env, slot, kind)

    order_index = 0
    for parent in range(free_slot, slot):
        has_space = portable_slot < end_portable_slot and state.surfaces[env, parent, SURFACE_HEIGHT] > 0
        is_occupied = has_space and sample_uniform(rng, 0.0, 1.0) < _OCCUPIED_PROBABILITY
        while is_occupied and order_index < len(order):
            kind, order_index = order[order_index], order_index + 1
            is_at_goal = state.mesh_ids[env, parent] == destination_kind and kind == requirements[0, PORTABLE]
            if (
                is_sampled[kind]
                and portable[kind]
                and not (is_at_goal or _is_required(requirements, room, PORTABLE, kind))
            ):
                _place_portable(home_params, rng, state, env, portable_slot, kind, parent)
                portable_slot += 1
                break
    return True


@rule
def clear_objects(state: EnvState, env: int) -> None:
    state.held_objects[env] = NO_INDEX
    for slot in range(state.mesh_ids.shape[1]):
        state.object_poses[env, slot, 0], state.surfaces[env, slot, SURFACE_HEIGHT] = INACTIVE_POSITION, 0.0
        state.object_rooms[env, slot] = state.object_parents[env, slot] = NO_INDEX
