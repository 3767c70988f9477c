"""Samples a scene's start pose, and its objects' poses, meshes and textures."""

import math
from typing import NamedTuple

import numpy as np

from lgrl.envs.navigation.compiling import compiled
from lgrl.envs.navigation.sampling import sample_uniform
from lgrl.envs.navigation.scene import Area, Scene
from lgrl.envs.navigation.state import INACTIVE_POSITION, EnvState

_SCATTER_ATTEMPTS_PER_START = 1_000_000


class LayoutParams(NamedTuple):
    """The part of a scene that is sampled for each episode. NaN means unset."""

    start: np.ndarray  # x0, x1, z0, z1
    scatter: np.ndarray  # x0, x1, z0, z1, from_start, apart
    fixed_positions: np.ndarray  # [slot, (x, z)]
    shuffled_positions: np.ndarray  # [position, (x, z)]
    active_count: int  # how many of the objects without a fixed position an episode has, or 0 for all
    texture_count: int  # to sample from for each episode, or 0
    first_mesh_ids: np.ndarray  # [slot + 1]
    reach: float


def create_layout_params(scene: Scene) -> LayoutParams:
    def get_bounds(area: Area) -> list[float]:
        return [*area.x, *area.z]

    scatter = scene.scatter
    objects = [(entry.at, len(entry.looks)) for entry in scene.objects.values()] or [(None, 0)] * scene.slot_count
    return LayoutParams(
        start=np.array(get_bounds(scene.start_area)),
        scatter=np.array([*get_bounds(scatter), scatter.from_start, scatter.apart] if scatter else []),
        fixed_positions=np.array([position or (math.nan, math.nan) for position, _ in objects]),
        shuffled_positions=np.array(scene.places, float).reshape(-1, 2),
        active_count=scene.draw or 0,
        texture_count=len(scene.textures.seen) if scene.textures else 0,
        first_mesh_ids=np.cumsum([0, *(count for _, count in objects)]),
        reach=float(scene.rules.reach),
    )


@compiled
def _is_closer(dx: float, dz: float, distance: float) -> bool:
    return dx * dx + dz * dz < distance * distance  # `hypot` would dominate a crowded scene's reset


@compiled
def _is_near_any(object_poses: np.ndarray, pose: np.ndarray, distance: float) -> bool:
    is_near = False
    for index in range(len(object_poses)):
        is_near |= _is_closer(pose[0] - object_poses[index, 0], pose[1] - object_poses[index, 1], distance)
    return is_near


@compiled
def sample_start_position(params: LayoutParams, rng: np.ndarray, pose: np.ndarray) -> None:
    """Set x and z of `pose` to a point of the start area that is out of every object's reach."""
    while True:
        pose[0] = sample_uniform(rng, params.start[0], params.start[1])
        pose[1] = sample_uniform(rng, params.start[2], params.start[3])
        if not (
            _is_near_any(params.fixed_positions, pose, params.reach)
            or _is_near_any(params.shuffled_positions, pose, params.reach)
        ):
            return


@compiled
def _scatter_objects(params: LayoutParams, rng: np.ndarray, pose: np.ndarray, object_poses: np.ndarray) -> bool:
    """Make one attempt at placing all objects. Resampling all on a collision keeps their distributions equal."""
    for slot in range(len(object_poses)):
        if not math.isnan(params.fixed_positions[slot, 0]) or object_poses[slot, 0] == INACTIVE_POSITION:
            continue
        x0, x1, z0, z1, min_start_distance, min_separation = params.scatter
        x, z = sample_uniform(rng, x0, x1), sample_uniform(rng, z0, z1)
        if _is_closer(x - pose[0], z - pose[1], min_start_distance):
            return False
        for other_slot in range(len(object_poses)):
            is_placed = other_slot < slot or not math.isnan(params.fixed_positions[other_slot, 0])
            if is_placed and _is_closer(
                x - object_poses[other_slot, 0], z - object_poses[other_slot, 1], min_separation
            ):
                return False
        object_poses[slot, 0], object_poses[slot, 1], object_poses[slot, 2] = (
            x,
            z,
            sample_uniform(rng, -math.pi, math.pi),
        )
    return True


@compiled
def _shuffle_objects(params: LayoutParams, rng: np.ndarray, object_poses: np.ndarray) -> None:
    unused_indices = list(range(len(params.shuffled_positions)))
    for slot in range(len(object_poses)):
        if object_poses[slot, 0] != INACTIVE_POSITION:
            object_poses[slot, :2] = params.shuffled_positions[
                unused_indices.pop(int(sample_uniform(rng, 0, len(unused_indices))))
            ]
            object_poses[slot, 2] = sample_uniform(rng, -math.pi, math.pi)


@compiled
def _deactivate_objects(params: LayoutParams, rng: np.ndarray, object_poses: np.ndarray, goal_slot: int) -> None:
    """Deactivate all but `active_count` of the objects without a fixed position. `goal_slot` stays active."""
    candidate_slots = [
        slot for slot in range(len(object_poses)) if math.isnan(object_poses[slot, 0]) and slot != goal_slot
    ]
    for _ in range(len(candidate_slots) + math.isnan(object_poses[goal_slot, 0]) - params.active_count):
        object_poses[candidate_slots.pop(int(sample_uniform(rng, 0, len(candidate_slots))))] = (
            INACTIVE_POSITION,
            0.0,
            0.0,
        )


@compiled
def sample_layouts(
    params: LayoutParams, state: EnvState, env_indices: np.ndarray, seeds: np.ndarray, goal_slots: np.ndarray
) -> None:
    rng = np.empty(1, np.uint64)
    for index, env_index in enumerate(env_indices):
        rng[0] = seeds[index]
        pose, object_poses = state.pose[env_index], state.object_poses[env_index]
        sample_start_position(params, rng, pose)
        pose[2] = sample_uniform(rng, -math.pi, math.pi)
        for slot in range(len(object_poses)):
            state.mesh_ids[env_index, slot] = int(
                sample_uniform(rng, params.first_mesh_ids[slot], params.first_mesh_ids[slot + 1])
            )
            object_poses[slot, 0], object_poses[slot, 1] = params.fixed_positions[slot]
        if params.active_count:
            _deactivate_objects(params, rng, object_poses, goal_slots[index])
        if len(params.shuffled_positions):
            _shuffle_objects(params, rng, object_poses)
        else:
            attempt_count = 0
            # The loop terminates, as `check_scene` has found a placement.
            while not _scatter_objects(params, rng, pose, object_poses):
                attempt_count += 1
                if attempt_count > _SCATTER_ATTEMPTS_PER_START:  # this start position may allow none
                    sample_start_position(params, rng, pose)
        for surface in range(3):
            state.texture_ids[env_index, surface] = int(sample_uniform(rng, 0, params.texture_count))
