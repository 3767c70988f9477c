"""Labels where each goal is in the agent's view, from the geometry and without rendering."""

import math

import numpy as np

from lgrl.envs.navigation.compiling import compiled, rule
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.rules.geometry import find_room, intersects_box
from lgrl.envs.navigation.state import INACTIVE_POSITION, EnvState
from lgrl.envs.simulator import NO_INDEX, SURROUNDING

_KIND, _SOURCE, _DESTINATION, _ROOM = range(4)  # the columns of `HomeParams.goals`
_MIN_DEPTH, _MAX_DEPTH = 0.1, 7.0  # metres. A farther object covers too few pixels to be recognised
_HALF_DEPTH = 0.3  # metres by which a typical object's top extends beyond its centre, and so stays in the frame


@rule
def _is_occluded(state: EnvState, plans: FloorPlans, env: int, slot: int, sight_height: float) -> bool:
    """Return True if a wall, or furniture above `sight_height`, is between the agent and the object's centre."""
    boxes, x, z = plans.obstacles[env], state.pose[env, 0], state.pose[env, 1]
    dx, dz = state.object_poses[env, slot, 0] - x, state.object_poses[env, slot, 1] - z
    for box in range(len(boxes)):
        is_furniture = box < plans.footprint_count
        if is_furniture and (box == slot or box == state.object_parents[env, slot]):
            continue
        is_obstacle = not is_furniture or state.object_heights[env, box] > sight_height
        if is_obstacle and boxes[box, 0] != INACTIVE_POSITION and intersects_box(boxes, box, x, z, dx, dz):
            return True
    return False


@rule
def _find_target(state: EnvState, room_kinds: np.ndarray, goal: np.ndarray, env: int, slot: int) -> int:
    """Return 0 if the object is where `goal` ends, 1 if it is what `goal` picks up, or else NO_INDEX."""
    kind, parent = state.mesh_ids[env, slot], state.object_parents[env, slot]
    if kind == goal[_DESTINATION]:
        return 0
    if kind != goal[_KIND]:
        return NO_INDEX
    is_on_source = goal[_SOURCE] == NO_INDEX or (parent != NO_INDEX and state.mesh_ids[env, parent] == goal[_SOURCE])
    is_in_room = goal[_ROOM] == NO_INDEX or room_kinds[env, state.object_rooms[env, slot]] == goal[_ROOM]
    return int(goal[_DESTINATION] != NO_INDEX) if is_on_source and is_in_room else NO_INDEX


@compiled
def locate_goals(
    state: EnvState,
    plans: FloorPlans,
    room_kinds: np.ndarray,
    goals: np.ndarray,
    camera: tuple[float, float, float],
    env_indices: np.ndarray,
    positions: np.ndarray,
) -> None:
    """Fill `positions` as `Simulator.locate_goals` defines them.

    `camera` is the eye's height, and the slopes of the frame's right and bottom edges.
    """
    eye_height, horizontal_slope, vertical_slope = camera
    depths = np.empty(positions.shape[1:])
    for index, env in enumerate(env_indices):
        x, z, heading = state.pose[env]
        cos, sin, room = math.cos(heading), math.sin(heading), find_room(state, plans, env, x, z, 0.0)
        positions[index], depths[:] = NO_INDEX, np.inf
        for goal in range(len(goals) if room != NO_INDEX else 0):
            if goals[goal, _KIND] == NO_INDEX and goals[goal, _ROOM] == room_kinds[env, room]:
                positions[index, goal, 0] = SURROUNDING
        for slot in range(state.mesh_ids.shape[1]):
            dx, dz = state.object_poses[env, slot, 0] - x, state.object_poses[env, slot, 1] - z
            depth, right = dx * cos - dz * sin, dx * sin + dz * cos  # a held object has a depth of 0
            top = state.object_elevations[env, slot] + state.object_heights[env, slot]
            is_in_frame = (
                abs(right) < depth * horizontal_slope and eye_height - top < (depth + _HALF_DEPTH) * vertical_slope
            )
            if not (_MIN_DEPTH < depth < _MAX_DEPTH and is_in_frame):
                continue
            if _is_occluded(state, plans, env, slot, min(top, eye_height)):
                continue
            for goal in range(len(goals)):
                target = _find_target(state, room_kinds, goals[goal], env, slot)
                if target != NO_INDEX and depth < depths[goal, target]:
                    depths[goal, target] = depth
                    positions[index, goal, target] = int(50 + 50 * right / (depth * horizontal_slope))
