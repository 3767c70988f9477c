"""The parameters of the homes' generator and rules, and the floor plans' arrays."""

import math
from typing import NamedTuple

import numpy as np

from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.motion import Physics
from lgrl.envs.navigation.rules.params import (
    EPISODE_FIELD,
    IN_VIEW,
    SEARCH_ROOMS,
    SUBGOAL_REWARD_SHARE,
    EnvParams,
    Rewards,
)
from lgrl.envs.navigation.scene import AgentParams
from lgrl.envs.navigation.state import INACTIVE_POSITION

BODY = AgentParams(step=0.5, turn=30, radius=0.25)
WALL_HEIGHT = 2.74
MAX_ASPECT_RATIO = 2.2  # a home's length over its width
REACH = 0.8  # from the agent's centre to an object's footprint
PORTABLES_PER_ROOM = 2
PICK_UP_REWARD = 5.0
SPARSE_REWARDS = Rewards(success=10.0, subgoal=10.0 * SUBGOAL_REWARD_SHARE, step=-0.02)
# While the goal is out of sight, the walking distance alone is mostly noise, so exploration is rewarded too.
SHAPED_REWARDS = SPARSE_REWARDS._replace(per_metre=0.2, new_cell=0.2, new_room=1.0, collision=-0.1)


class HomeParams(NamedTuple):
    """A catalogue and a task's settings in a form that Numba reads."""

    min_rooms: int
    max_rooms: int
    room_size: float
    clutter: int
    portables_per_room: int  # slots
    sizes: np.ndarray  # [kind, (width, height, depth)]
    surfaces: np.ndarray  # [kind, (x0, z0, x1, z1, height)]: as `EnvState.surfaces`, in the kind's own coordinates
    is_sampled: np.ndarray  # [kind of room, kind]: whether it is among that room's random objects
    is_allowed: np.ndarray  # the same with the held-out kinds, which appear only when a goal names them
    usual: np.ndarray  # [kind]
    free_standing: np.ndarray  # [kind]
    portable: np.ndarray  # [kind]
    tints: np.ndarray  # [kind, choice, rgb]
    tint_counts: np.ndarray  # [kind]
    textures: np.ndarray  # [kind of room, (wall, floor, ceiling), choice]
    texture_counts: np.ndarray  # [kind of room, surface]
    goals: np.ndarray  # [goal, (kind, source's kind, destination's kind, kind of room)], any of which may be NO_INDEX


def create_env_params(physics: Physics, rewards: Rewards, max_steps: int) -> EnvParams:
    return EnvParams(
        physics=physics,
        rewards=rewards,
        max_steps=max_steps,
        eye_height=float(BODY.eye_height),
        arrival=IN_VIEW,
        reach=REACH,
        distance=EPISODE_FIELD,
        exploration=SEARCH_ROOMS,
    )


def get_max_extent(home_params: HomeParams) -> tuple[float, float]:
    """No home is larger. Its longer side runs along x."""
    side = home_params.room_size * math.sqrt(home_params.max_rooms)
    return side * math.sqrt(MAX_ASPECT_RATIO), side


def create_floor_plans(home_params: HomeParams, num_envs: int) -> FloorPlans:
    rooms, slots = home_params.max_rooms, home_params.max_rooms * home_params.clutter
    doors = 2 * rooms
    return FloorPlans(
        cell_counts=np.zeros(num_envs, np.int64),
        bounds=np.full((num_envs, rooms + doors, 4), INACTIVE_POSITION),
        textures=np.zeros((num_envs, rooms + doors, 3), np.int64),
        first_opening=np.zeros((num_envs, rooms + doors + 1), np.int64),
        openings=np.zeros((num_envs, 4 * doors, 4)),
        obstacles=np.full((num_envs, slots + 4 * rooms + 4 * doors, 4), INACTIVE_POSITION),
        footprint_count=slots,
    )
