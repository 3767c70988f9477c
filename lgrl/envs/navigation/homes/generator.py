"""The world generator of homes: rooms, doors, furniture and a start from which one goal can be reached."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from lgrl.envs.navigation.compiling import BoundKernel, compiled, compiled_helper, rule
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.generator import WorldGenerator
from lgrl.envs.navigation.homes.furnishing import FURNITURE, PORTABLE, ROOM, clear_objects, furnish_room
from lgrl.envs.navigation.homes.layout import sample_floor_plan
from lgrl.envs.navigation.homes.params import HomeParams, create_floor_plans, get_max_extent
from lgrl.envs.navigation.homes.visibility import locate_goals
from lgrl.envs.navigation.homes.world import HomeWorld
from lgrl.envs.navigation.rules.fields import UNREACHABLE, FieldBuffers, fill_field, read_field
from lgrl.envs.navigation.rules.params import EnvParams
from lgrl.envs.navigation.rules.progress import FIELD_SPACING, MissionState, create_mission_state
from lgrl.envs.navigation.rules.subgoals import add_object, add_room
from lgrl.envs.navigation.sampling import UNLIMITED_ATTEMPTS, sample_integer, sample_permutation, sample_uniform
from lgrl.envs.navigation.state import SURFACE_HEIGHT, EnvState, create_env_state
from lgrl.envs.reaching import select_goals
from lgrl.envs.simulator import NO_INDEX
from lgrl.errors import UserError

MIN_START_DISTANCE = 1.5  # metres of walking
_START_ATTEMPTS = 300  # in one home
_FEASIBILITY_ATTEMPTS = 3000
_MAX_REQUIREMENTS = 3  # the target, a distractor of its kind, and a destination


@compiled_helper
def _sample_room_kinds(home_params: HomeParams, rng: np.ndarray, kind: int, room: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rooms' kinds, as distinct as the catalogue allows, and a mask of those that need the goal object.

    An object in a named room gets a second one in another room, so that the room's name is needed.
    """
    count = home_params.min_rooms + sample_integer(rng, home_params.max_rooms - home_params.min_rooms + 1)
    while True:
        order = sample_permutation(rng, len(home_params.is_allowed))
        kinds, target_room_mask = order[sample_permutation(rng, count) % len(order)], np.zeros(count, np.bool_)
        needs_named, needs_other = room != NO_INDEX, kind != NO_INDEX
        for index in sample_permutation(rng, count):
            if needs_named and kinds[index] == room:
                needs_named, target_room_mask[index] = False, kind != NO_INDEX
            elif needs_other and kinds[index] != room and home_params.is_allowed[kinds[index], kind]:
                needs_other, target_room_mask[index] = False, True
        if not (needs_named or needs_other):
            return kinds, target_room_mask


@rule
def _sample_receptacle(home_params: HomeParams, rng: np.ndarray, room_kind: int, source: int, destination: int) -> int:
    """Return a random kind of receptacle for `room_kind` other than `source` and `destination`, or NO_INDEX."""
    selected_kind, count = NO_INDEX, 0
    for kind in range(len(home_params.surfaces)):
        is_receptacle = home_params.surfaces[kind, SURFACE_HEIGHT] > 0
        if is_receptacle and home_params.is_sampled[room_kind, kind] and kind != source and kind != destination:
            count += 1
            selected_kind = kind if sample_integer(rng, count) == 0 else selected_kind
    return selected_kind


@compiled_helper
def _sample_requirements(
    home_params: HomeParams, rng: np.ndarray, room_kinds: np.ndarray, target_room_mask: np.ndarray, goal_id: int
) -> tuple[np.ndarray, bool]:
    """Return the objects that the goal needs, as `furnish_room` reads them, and whether the rooms allow them all.

    An object with a named source gets a second one on another kind of receptacle, so that the source's name is needed.
    """
    kind, source, destination, _ = home_params.goals[goal_id]
    requirements, count = np.empty((_MAX_REQUIREMENTS, 3), np.int64), 0
    requirements[:] = NO_INDEX
    for room in range(len(room_kinds)):
        if target_room_mask[room]:
            furniture = source if home_params.portable[kind] else kind
            if furniture == NO_INDEX:
                furniture = _sample_receptacle(home_params, rng, room_kinds[room], source, destination)
            if furniture == NO_INDEX or not home_params.is_allowed[room_kinds[room], furniture]:
                return requirements, False
            requirements[count, ROOM], requirements[count, FURNITURE] = room, furniture
            requirements[count, PORTABLE], count = kind if furniture != kind else NO_INDEX, count + 1
    for required_kind in (kind if source != NO_INDEX else NO_INDEX, destination):
        if required_kind == NO_INDEX:
            continue
        for room in sample_permutation(rng, len(room_kinds)):
            furniture = required_kind
            if required_kind == kind:
                furniture = _sample_receptacle(home_params, rng, room_kinds[room], source, destination)
            if furniture != NO_INDEX and home_params.is_allowed[room_kinds[room], required_kind]:
                requirements[count, ROOM], requirements[count, FURNITURE] = room, furniture
                requirements[count, PORTABLE], count = kind if required_kind == kind else NO_INDEX, count + 1
                break
        else:
            return requirements, False
    return requirements, True


@rule
def _mark_targets(
    home_params: HomeParams, state: EnvState, env: int, room_kinds: np.ndarray, goal_id: int, subgoals: np.ndarray
) -> None:
    """Set the masks of `subgoals` as the built-in samplers will, so that their fields are not computed twice."""
    kind, source, destination, room_kind = home_params.goals[goal_id]
    subgoals[:] = 0
    for room in range(len(room_kinds)):
        if kind == NO_INDEX and room_kinds[room] == room_kind:
            add_room(subgoals[0], room)
    for slot in range(state.mesh_ids.shape[1]):
        room, slot_kind = state.object_rooms[env, slot], state.mesh_ids[env, slot]
        if room != NO_INDEX and slot_kind == destination:
            add_object(subgoals[1], slot)
        elif room != NO_INDEX and slot_kind == kind:
            is_in_room = room_kind == NO_INDEX or room_kind == room_kinds[room]
            if is_in_room and (source == NO_INDEX or source == state.mesh_ids[env, state.object_parents[env, slot]]):
                add_object(subgoals[0], slot)


@partial(compiled_helper, inline="always")  # or LLVM would optimise it and all its callees once more
def _sample_home(
    home_params: HomeParams,
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    buffers: FieldBuffers,
    room_kinds: np.ndarray,
    env: int,
    rng: np.ndarray,
    goal_id: int,
) -> bool:
    """Make one attempt. It fails unless each subgoal is reachable from every door, and from a distant enough start."""
    object_kind, _, destination, room_kind = home_params.goals[goal_id]
    kinds, target_room_mask = _sample_room_kinds(home_params, rng, object_kind, room_kind)
    requirements, is_feasible = _sample_requirements(home_params, rng, kinds, target_room_mask, goal_id)
    if not is_feasible:
        return False
    state.room_counts[env], cells = len(kinds), plans.bounds[env]
    sample_floor_plan(home_params, rng, plans, env, kinds)
    clear_objects(state, env)
    for room in range(len(kinds)):
        room_kinds[env, room] = kinds[room]
        if not furnish_room(home_params, rng, state, plans, env, room, kinds[room], requirements, destination):
            return False
    _mark_targets(home_params, state, env, kinds, goal_id, missions.subgoals[env])
    subgoal_count = 1 + (destination != NO_INDEX)
    for index in range(subgoal_count):
        fill_field(params, state, plans, buffers, env, missions.subgoals[env, index], missions.fields[index, env])
        for door in range(len(kinds), plans.cell_counts[env]):
            x, z = (cells[door, 0] + cells[door, 1]) / 2, (cells[door, 2] + cells[door, 3]) / 2
            if read_field(missions.fields[index, env], x, z) >= UNREACHABLE:
                return False
    field, last_field = missions.fields[0, env], missions.fields[subgoal_count - 1, env]
    for _ in range(_START_ATTEMPTS):
        i, j = sample_integer(rng, field.shape[0]), sample_integer(rng, field.shape[1])
        if MIN_START_DISTANCE <= field[i, j] < np.inf and last_field[i, j] < np.inf:
            pose = state.pose[env]
            pose[0], pose[1], pose[2] = i * FIELD_SPACING, j * FIELD_SPACING, sample_uniform(rng, -math.pi, math.pi)
            return True
    return False


@compiled
def _sample_homes(
    home_params: HomeParams,
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    buffers: FieldBuffers,
    room_kinds: np.ndarray,
    env_indices: np.ndarray,
    seeds: np.ndarray,
    goal_ids: np.ndarray,
    max_attempts: int,
) -> int:
    """Return a goal for which `max_attempts` homes were all rejected, or NO_INDEX."""
    rng = np.empty(1, np.uint64)
    for index, env in enumerate(env_indices):
        rng[0], attempt_count = seeds[index], 0
        while not _sample_home(
            home_params, params, state, plans, missions, buffers, room_kinds, env, rng, goal_ids[index]
        ):
            attempt_count += 1
            if attempt_count >= max_attempts:
                return goal_ids[index]
    return NO_INDEX


class HomeGenerator(WorldGenerator):
    """A generated goal is a goal's name. A seed selects it from `goals`."""

    def __init__(self, world: HomeWorld, params: EnvParams, num_envs: int, goals: Sequence[str]) -> None:
        self.world, self._goals, self._home_params = world, goals, world.get_params_for_goals(goals)
        max_rooms, plans = world.home_params.max_rooms, create_floor_plans(world.home_params, num_envs)
        state = create_env_state(num_envs, plans.footprint_count + max_rooms * world.home_params.portables_per_room)
        missions = create_mission_state(state, max_rooms, get_max_extent(world.home_params))
        super().__init__(world, params, state, plans, missions)
        self._room_kinds = np.zeros((num_envs, max_rooms), np.int64)
        self.check_goals(goals)
        goal_rows = world.home_params.goals[[world.goal_ids[goal] for goal in goals]]
        self._location_shape = len(goals), 1 + any(world.goals_by_name[goal].object_kinds[-1] for goal in goals)
        slopes = (side / 2 / world.focal_length for side in world.image_size[::-1])
        camera = params.eye_height, *slopes
        self._locate_goals = BoundKernel(locate_goals, state, plans, self._room_kinds, goal_rows, camera)

    def check_goals(self, goals: Iterable[str]) -> None:
        """Raise `UserError` unless a fixed seed yields a home for each goal. The environments are left unchanged.

        One valid home proves that rejection sampling terminates, so episodes need no limit on their attempts.
        """
        world = self.world
        if not (unchecked_ids := {world.goal_ids[goal] for goal in goals} - world.feasible_goal_ids):
            return
        ids, trial_generator = np.array(sorted(unchecked_ids)), HomeGenerator(world, self.params, 1, ())
        if (failed_id := trial_generator._sample(np.zeros_like(ids), ids, ids, _FEASIBILITY_ATTEMPTS)) != NO_INDEX:
            raise UserError(_describe_failure(world, failed_id))
        world.feasible_goal_ids |= unchecked_ids

    def _sample(self, env_indices: np.ndarray, seeds: np.ndarray, goal_ids: np.ndarray, max_attempts: int) -> int:
        arrays = *self.rule_arguments, self.field_buffers, self._room_kinds
        return _sample_homes(self._home_params, *arrays, env_indices, seeds, goal_ids, max_attempts)

    def generate_worlds(self, env_indices: np.ndarray, seeds: np.ndarray, goals: Sequence[str] | None) -> Sequence[str]:
        if goals is None:
            goals = select_goals(self._goals, seeds)
        else:
            self.check_goals(goals)
        self._sample(
            env_indices, seeds, np.array([self.world.goal_ids[goal] for goal in goals], np.int64), UNLIMITED_ATTEMPTS
        )
        return goals

    def get_object_name(self, env_index: int, slot: int) -> str:
        return self.world.kinds[self.state.mesh_ids.item(env_index, slot)]

    def get_object_attributes(self, env_index: int, slot: int) -> dict[str, Any]:
        """`colour` is the catalogue colour nearest to the instance's tint, if any of its parts is tinted."""
        state, world, kind = self.state, self.world, self.state.mesh_ids[env_index, slot]
        attributes: dict[str, Any] = {"height": state.object_heights.item(env_index, slot)}
        if world.meshes[kind].tinted.any():
            colours = world.catalogue.objects[world.kinds[kind]].colours
            errors = world.home_params.tints[kind, : len(colours)] - state.instance_transforms[env_index, slot, 3:]
            attributes["colour"] = colours[np.square(errors).sum(axis=1).argmin()]
        return attributes

    def get_room_names(self, env_index: int) -> list[str]:
        kinds = self._room_kinds[env_index, : self.state.room_counts[env_index]]
        return [self.world.room_kinds[kind] for kind in kinds.tolist()]

    def locate_goals(self, env_indices: np.ndarray) -> np.ndarray:
        self._locate_goals(env_indices, positions := np.empty((len(env_indices), *self._location_shape), np.int8))
        return positions

    def get_target_ids(self, env_indices: np.ndarray) -> np.ndarray:
        return self.state.mesh_ids[env_indices]


def _describe_failure(world: HomeWorld, goal_id: int) -> str:
    goal = world.goals[goal_id]
    message = f"No home can be drawn for the goal {goal.name!r}."
    if goal.kind is None:
        return f"{message} Raise task.room_size or task.rooms."
    if goal.object_kinds[-1] or world.catalogue.objects[goal.kind].portable:
        return f"{message} Raise task.clutter, task.room_size or task.rooms, or make its receptacles smaller."
    width, _, depth = world.home_params.sizes[world.kinds.index(goal.kind)]
    kind = world.catalogue.objects[goal.kind]
    remedy = f"Lower its height ({kind.height:g}), which scales its mesh" if kind.mesh else "Make it smaller"
    return (
        f"{message} The footprint of objects.{goal.kind} is {width:.1f} × {depth:.1f} m. {remedy}, or raise "
        f"task.room_size ({world.home_params.room_size:g}) or task.rooms."
    )
