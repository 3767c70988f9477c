"""The parameters in which worlds differ."""

import math
from typing import NamedTuple

import numpy as np

from lgrl.envs.navigation.motion import Physics

# Arrival at an object.
WITHIN_RADIUS = 0  # its centre is within `reach`, with no wall between
IN_VIEW = 1  # its footprint is within `reach`, in the agent's room, and it is in the frame

# Distance to a subgoal.
STRAIGHT_LINE = 0
STATIC_FIELDS = 1  # interpolated in `EnvParams.static_fields`
EPISODE_FIELD = 2  # via the nearest points of a field that is computed at reset
NEAREST_CELL = 3  # the nearest point of a field that the caller supplies, for shortest paths

# The expert's exploration strategy.
PLAN_ROUTE = 0
SEARCH_ROOMS = 1

ROOM_INSET = 0.6
SUBGOAL_REWARD_SHARE = 0.3  # of the success reward, in worlds that have no setting for it


class Rewards(NamedTuple):
    """The terms of a step's reward, which add up."""

    success: float
    subgoal: float  # for each subgoal but the last
    step: float
    wrong_object: float = math.nan  # unless NaN, arriving at another object ends a `go_to`. A wrong stop also pays it
    timeout: float = math.nan  # unless NaN, the time limit terminates instead of truncating
    per_metre: float = 0.0  # by which the distance to the subgoal falls
    new_cell: float = 0.0  # for a square metre of floor that the episode has not visited
    new_room: float = 0.0
    collision: float = 0.0  # for a blocked step, and for an `interact` with nothing in reach


class EnvParams(NamedTuple):
    physics: Physics
    rewards: Rewards
    max_steps: int
    eye_height: float
    arrival: int
    reach: float
    distance: int
    exploration: int
    room_inset: float = ROOM_INSET  # the agent has arrived in a room when it is this far from the room's walls
    static_fields: np.ndarray = np.zeros((0, 0, 0))  # [object slots and then rooms, x, z]
    origin_x: float = 0.0  # of the grids of STATIC_FIELDS and NEAREST_CELL
    origin_z: float = 0.0
