"""The expert's strategy in scenes: plan a route to the subgoal, and plan again only when the agent has left it."""

import math
from typing import NamedTuple

import numpy as np

from lgrl.envs.navigation.compiling import compiled, rule
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.motion import step_forward
from lgrl.envs.navigation.rules.arrival import check_arrival, fails_at_wrong_object, find_wrong_object
from lgrl.envs.navigation.rules.distances import compute_current_distance
from lgrl.envs.navigation.rules.geometry import get_plan_index
from lgrl.envs.navigation.rules.params import EnvParams
from lgrl.envs.navigation.rules.progress import MissionState
from lgrl.envs.navigation.state import FORWARD, LEFT, RIGHT, EnvState
from lgrl.envs.simulator import NO_INDEX

_GRID_SPACING = 0.15  # metres: poses in one cell count as one
_HEURISTIC_WEIGHT = 2.0  # makes the search fast and its routes a little longer
_SLOPE_OFFSET = 0.05  # metres ahead, at which the distance's slope is measured
_MAX_EXPANSIONS = 2**20  # of one search, which then fails
_X, _Z, _TURNS, _STEPS, _PARENT, _ACTION, _PRIORITY = range(7)  # the fields of a node. `_ACTION` leads from its parent


class Routes(NamedTuple):
    lengths: np.ndarray  # [env]
    steps: np.ndarray  # [env, step, (x, z, heading, action)], from the last step back to the first


class SearchBuffers(NamedTuple):
    """The working memory of `_plan_route`. A simulator's environments share it."""

    nodes: np.ndarray  # [node, field]
    heap: np.ndarray  # the open nodes, as a binary min-heap
    visited_keys: np.ndarray  # a hash set of poses, with linear probing. All 0 between searches
    used_buckets: np.ndarray  # [expansion]: its index in `visited_keys`


def create_search_buffers(params: EnvParams, plans: FloorPlans) -> SearchBuffers:
    """Return buffers that can hold every pose of the floor plan, up to `_MAX_EXPANSIONS`."""
    cell_count = (np.diff(plans.bounds[0])[:, ::2] / _GRID_SPACING + 2).prod(axis=1).sum()
    capacity = min(int(cell_count) * round(2 * math.pi / params.physics.turn), _MAX_EXPANSIONS)
    return SearchBuffers(
        nodes=np.empty((3 * capacity + 1, 7)),
        heap=np.empty(3 * capacity + 1, np.int64),
        visited_keys=np.zeros(2 * capacity + 1, np.int64),
        used_buckets=np.empty(capacity, np.int64),
    )


def create_routes(num_envs: int, max_steps: int) -> Routes:
    return Routes(np.zeros(num_envs, np.int64), np.empty((num_envs, max_steps, 4)))  # pages are mapped on first write


@rule
def _estimate_steps(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    env: int,
    x: float,
    z: float,
    heading: float,
) -> float:
    """Turns count too, so the expert faces the goal before it walks. That makes its actions easier to imitate."""
    distance = compute_current_distance(params, state, plans, missions, env, x, z)
    ahead_x, ahead_z = x + _SLOPE_OFFSET * math.cos(heading), z - _SLOPE_OFFSET * math.sin(heading)
    slope = (distance - compute_current_distance(params, state, plans, missions, env, ahead_x, ahead_z)) / _SLOPE_OFFSET
    return distance / params.physics.step + math.acos(min(max(slope, -1.0), 1.0)) / params.physics.turn


@rule
def _precedes(nodes: np.ndarray, node: int, other: int) -> bool:
    return nodes[node, _PRIORITY] < nodes[other, _PRIORITY] or (
        nodes[node, _PRIORITY] == nodes[other, _PRIORITY] and node < other
    )


@rule
def _push_node(nodes: np.ndarray, heap: np.ndarray, heap_size: int, node: int) -> None:
    index = heap_size
    while index and _precedes(nodes, node, heap[(index - 1) // 2]):
        heap[index], index = heap[(index - 1) // 2], (index - 1) // 2
    heap[index] = node


@rule
def _pop_node(nodes: np.ndarray, heap: np.ndarray, heap_size: int) -> int:
    first, last, index, child = heap[0], heap[heap_size - 1], 0, 1
    while child < heap_size - 1:
        child += child + 1 < heap_size - 1 and _precedes(nodes, heap[child + 1], heap[child])
        if _precedes(nodes, last, heap[child]):
            break
        heap[index], index, child = heap[child], child, 2 * child + 1
    heap[index] = last
    return first


@rule
def _insert_pose(visited_keys: np.ndarray, x: float, z: float, heading_index: int) -> int:
    """Add the pose's cell to the hash set and return its bucket, or return NO_INDEX if it is there already."""
    key = (round(x / _GRID_SPACING) + 2**15) << 32 | (round(z / _GRID_SPACING) + 2**15) << 16 | heading_index
    bucket = (key * 0x2545F4914F6CDD1D >> 20) % len(visited_keys)
    while visited_keys[bucket]:
        if visited_keys[bucket] == key:
            return NO_INDEX
        bucket = (bucket + 1) % len(visited_keys)
    visited_keys[bucket] = key
    return bucket


@rule
def _plan_route(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    buffers: SearchBuffers,
    env: int,
    route: np.ndarray,
) -> int:
    """Weighted A*. Fill `route` with one that arrives within the time limit, and return its length or 0."""
    physics, pose, obstacles = params.physics, state.pose[env], plans.obstacles[get_plan_index(plans, env)]
    subgoal, object_poses = missions.subgoals[env, missions.subgoal_index[env]], state.object_poses[env]
    heading_count, (nodes, heap, visited_keys, used_buckets) = round(2 * math.pi / physics.turn), buffers
    nodes[0, _X], nodes[0, _Z], nodes[0, _TURNS], nodes[0, _STEPS], heap[0] = pose[0], pose[1], 0, 0, 0
    node_count, heap_size, expansion_count, node, length = 1, 1, 0, 0, 0
    while heap_size and expansion_count < len(used_buckets):
        node, heap_size = _pop_node(nodes, heap, heap_size), heap_size - 1
        x, z, turns, steps = nodes[node, _X], nodes[node, _Z], int(nodes[node, _TURNS]), int(nodes[node, _STEPS])
        bucket = _insert_pose(visited_keys, x, z, turns % heading_count) if steps < params.max_steps else NO_INDEX
        if bucket == NO_INDEX:
            continue
        used_buckets[expansion_count], expansion_count = bucket, expansion_count + 1
        heading = pose[2] + turns * physics.turn
        to_x, to_z = step_forward(physics, obstacles, object_poses, x, z, heading)
        if check_arrival(params, state, plans, env, subgoal, to_x, to_z, heading)[0]:
            length = steps + 1
            break
        would_fail = (
            fails_at_wrong_object(params, subgoal)
            and find_wrong_object(params, state, plans, missions, env, to_x, to_z, heading) != NO_INDEX
        )
        for action, next_x, next_z, turn in ((FORWARD, to_x, to_z, 0), (LEFT, x, z, 1), (RIGHT, x, z, -1)):
            if action != FORWARD or not would_fail:
                next_heading, child = pose[2] + (turns + turn) * physics.turn, nodes[node_count]
                estimate = _estimate_steps(params, state, plans, missions, env, next_x, next_z, next_heading)
                child[_X], child[_Z], child[_TURNS], child[_STEPS] = next_x, next_z, turns + turn, steps + 1
                child[_PARENT], child[_ACTION], child[_PRIORITY] = node, action, steps + _HEURISTIC_WEIGHT * estimate
                _push_node(nodes, heap, heap_size, node_count)
                node_count, heap_size = node_count + 1, heap_size + 1
    for expansion in range(expansion_count):
        visited_keys[used_buckets[expansion]] = 0
    next_action = float(FORWARD)
    for step in range(length):
        route[step, 0], route[step, 1] = nodes[node, _X], nodes[node, _Z]
        route[step, 2], route[step, 3] = pose[2] + nodes[node, _TURNS] * physics.turn, next_action
        if step + 1 < length:
            next_action, node = nodes[node, _ACTION], int(nodes[node, _PARENT])
    return length


@compiled
def select_moves(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    routes: Routes,
    buffers: SearchBuffers,
    planned_subgoal_indices: np.ndarray,
    env_indices: np.ndarray,
) -> np.ndarray:
    actions = np.empty(len(env_indices), np.int64)
    for position, env in enumerate(env_indices):
        pose, route, actions[position] = state.pose[env], routes.steps[env], NO_INDEX
        for step in range(routes.lengths[env] if planned_subgoal_indices[env] == missions.subgoal_index[env] else 0):
            if abs(route[step, 0] - pose[0]) + abs(route[step, 1] - pose[1]) + abs(route[step, 2] - pose[2]) < 1e-6:
                actions[position] = int(route[step, 3])
        if actions[position] == NO_INDEX:
            routes.lengths[env] = length = _plan_route(params, state, plans, missions, buffers, env, route)
            actions[position] = int(route[length - 1, 3]) if length else LEFT
    return actions
