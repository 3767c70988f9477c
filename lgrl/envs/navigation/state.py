"""The agent's actions, and the arrays that describe each environment's world."""

from typing import NamedTuple

import numpy as np

from lgrl.envs.simulator import NO_INDEX

ACTION_NAMES = ("left", "right", "forward", "stop", "interact")  # by action id. A task may lack the last two
LEFT, RIGHT, FORWARD, STOP = range(4)  # the three moves have the same ids in MiniWorld
INTERACT = 4
SURFACE_HEIGHT = 4  # an index into the last axis of `EnvState.surfaces`
INACTIVE_POSITION = 1e5  # the x of an unused object slot, which is too far to be seen or reached


class EnvState(NamedTuple):
    """The first axis of each array is the environment. An object's index here is its slot.

    Where objects have footprints, the slots from `FloorPlans.footprint_count` on are for portable objects.
    """

    pose: np.ndarray  # [env, (x, z, heading in radians anticlockwise from east)]
    object_poses: np.ndarray  # [env, slot, (x, z, heading)]
    mesh_ids: np.ndarray  # [env, slot], into `RenderAssets.meshes`
    instance_transforms: np.ndarray  # [env, slot, (scale along x, y and z, then the tint's red, green and blue)]
    texture_ids: np.ndarray  # [env, (wall, floor, ceiling)], into `RenderAssets.episode_textures`
    object_rooms: np.ndarray  # [env, slot]. Set only where objects have footprints
    object_heights: np.ndarray  # [env, slot]. Set only where objects have footprints
    object_parents: np.ndarray  # [env, slot]: the receptacle on which a portable object stands, or else NO_INDEX
    object_elevations: np.ndarray  # [env, slot]: the height of the surface on which it stands
    surfaces: np.ndarray  # [env, slot, (x0, z0, x1, z1, height)], for portable objects' centres. 0 high if it has none
    held_objects: np.ndarray  # [env]: a slot or NO_INDEX. That object has the agent's position, and no room or parent
    room_counts: np.ndarray  # [env]. A floor plan's first cells are its rooms, and the rest are doorways


def create_env_state(num_envs: int, slot_count: int, room_count: int = 1) -> EnvState:
    return EnvState(
        pose=np.zeros((num_envs, 3)),
        object_poses=np.zeros((num_envs, slot_count, 3)),
        mesh_ids=np.zeros((num_envs, slot_count), np.int64),
        instance_transforms=np.ones((num_envs, slot_count, 6)),
        texture_ids=np.zeros((num_envs, 3), np.int64),
        object_rooms=np.full((num_envs, slot_count), NO_INDEX),
        object_heights=np.zeros((num_envs, slot_count)),
        object_parents=np.full((num_envs, slot_count), NO_INDEX),
        object_elevations=np.zeros((num_envs, slot_count)),
        surfaces=np.zeros((num_envs, slot_count, 5)),
        held_objects=np.full(num_envs, NO_INDEX),
        room_counts=np.full(num_envs, room_count),
    )
