"""The expert's strategy in homes: search room by room, and walk to a target once it has been in view.

An expert that walked straight to a target behind a wall could not be imitated, since the learner cannot observe where
that is. This one takes a door that is in view. It still knows the target rooms, and the paths around the furniture.
"""

import math
from typing import NamedTuple

import numpy as np

from lgrl.envs.navigation.compiling import compiled, rule
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.motion import step_forward
from lgrl.envs.navigation.rules.arrival import is_target_room
from lgrl.envs.navigation.rules.distances import compute_distance
from lgrl.envs.navigation.rules.fields import FieldBuffers, fill_field
from lgrl.envs.navigation.rules.geometry import compute_bearing_cosine, find_room
from lgrl.envs.navigation.rules.interaction import can_satisfy_subgoal
from lgrl.envs.navigation.rules.params import EnvParams
from lgrl.envs.navigation.rules.progress import PATH_LENGTH, MissionState
from lgrl.envs.navigation.rules.subgoals import ACTION, GO_TO, add_room, has_object, has_room
from lgrl.envs.navigation.state import FORWARD, LEFT, RIGHT, EnvState
from lgrl.envs.simulator import NO_INDEX

_TURN_COST = 0.05  # in metres. It is small, so the expert faces where it is going
_MIN_PROGRESS = 0.02  # metres that a step must gain, which prevents cycles
_ARRIVAL_COST, _NO_PROGRESS_COST = -100.0, 100.0
_DETECTION_COSINE, _TRACKING_COSINE = math.cos(math.radians(35)), math.cos(math.radians(100))  # of a bearing
_MAX_STATIONARY_STEPS = 25  # over two revolutions


class SearchState(NamedTuple):
    room: np.ndarray  # [env]: the last room in which the agent arrived
    last_visits: np.ndarray  # [env, room]: the latest step in that room, or NO_INDEX
    has_seen_target: np.ndarray  # [env]
    last_move: np.ndarray  # [env, (the path length, the step count when it last grew)]
    is_stuck: np.ndarray  # [env]: whether the agent has exceeded _MAX_STATIONARY_STEPS in this room
    next_room: np.ndarray  # [env], or NO_INDEX while no door is selected
    waypoints: np.ndarray  # [env, SUBGOAL_SIZE]: a subgoal for the latest `next_room`
    fields: np.ndarray  # [env, x, z], of the waypoints


def create_search_state(missions: MissionState) -> SearchState:
    num_envs = len(missions.subgoals)
    return SearchState(
        room=np.zeros(num_envs, np.int64),
        last_visits=np.zeros(missions.visited_rooms.shape, np.int64),
        has_seen_target=np.zeros(num_envs, bool),
        last_move=np.zeros((num_envs, 2)),
        is_stuck=np.zeros(num_envs, bool),
        next_room=np.zeros(num_envs, np.int64),
        waypoints=np.zeros_like(missions.subgoals[:, 0], order="C"),
        fields=np.zeros(missions.fields.shape[1:], np.float32),
    )


@rule
def _descend_field(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    env: int,
    subgoal: np.ndarray,
    field: np.ndarray,
    escape_heading: float,
) -> int:
    """Return the first action towards the best heading, with one step of lookahead.

    If no step makes progress, headings near `escape_heading` are preferred, unless that is NaN.
    """
    physics, (x, z, heading) = params.physics, state.pose[env]
    min_cost, action, heading_count = np.inf, LEFT, round(2 * math.pi / physics.turn)
    current_distance = compute_distance(params, state, plans, env, subgoal, field, x, z)
    for turns in range(heading_count // 2, -heading_count // 2, -1):
        new_heading = heading + turns * physics.turn
        to_x, to_z = step_forward(physics, plans.obstacles[env], state.object_poses[env], x, z, new_heading)
        is_blocked, step_count = to_x == x and to_z == z, 0  # the forward steps to the subgoal, or 2 for more than one
        for at_x, at_z in ((x, z), (to_x, to_z)):
            if can_satisfy_subgoal(params, state, plans, env, subgoal, at_x, at_z, new_heading):
                break
            step_count += 1
        if step_count < 2:
            cost = _ARRIVAL_COST + abs(turns) + 0.9 * step_count
        elif is_blocked:
            continue
        else:
            distance = compute_distance(params, state, plans, env, subgoal, field, to_x, to_z)
            is_stalled = distance > current_distance - _MIN_PROGRESS
            cost = distance + _TURN_COST * abs(turns) + _NO_PROGRESS_COST * is_stalled
            if is_stalled and not math.isnan(escape_heading):
                cost -= math.cos(new_heading - escape_heading)
        if cost < min_cost:
            min_cost, action = cost, FORWARD if turns == 0 else LEFT if turns > 0 else RIGHT
    return action


@rule
def _select_room(state: EnvState, plans: FloorPlans, search: SearchState, env: int, subgoal: np.ndarray) -> int:
    """Return the best adjacent room that is a target or least recently visited, and whose door is in view."""
    first, openings, cells = plans.first_opening[env], plans.openings[env], plans.bounds[env]
    room, pose = search.room[env], state.pose[env]
    oldest_visit, selected_room, best_score = np.inf, NO_INDEX, -np.inf
    for is_selecting in (False, True):
        for opening in range(first[room], first[room + 1]):
            door = int(openings[opening, 3])
            neighbour = int(openings[first[door], 3] + openings[first[door] + 1, 3]) - room
            oldest_visit = min(oldest_visit, search.last_visits[env, neighbour])
            x, z = (cells[door, 0] + cells[door, 1]) / 2, (cells[door, 2] + cells[door, 3]) / 2
            cosine = compute_bearing_cosine(pose[0], pose[1], pose[2], x, z)
            is_near, is_tracked = math.hypot(x - pose[0], z - pose[1]) < 1, neighbour == search.next_room[env]
            is_in_view = cosine > _DETECTION_COSINE or (is_tracked and (cosine > _TRACKING_COSINE or is_near))
            is_target = is_target_room(state, env, subgoal, neighbour)
            score = cosine + 10 * is_target + 2 * is_tracked
            is_candidate = is_target or search.last_visits[env, neighbour] == oldest_visit
            if is_selecting and is_in_view and is_candidate and score > best_score:
                selected_room, best_score = neighbour, score
    return selected_room


@rule
def _select_move(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    search: SearchState,
    buffers: FieldBuffers,
    env: int,
    is_new_subgoal: bool,
) -> int:
    """Without a door or a target in view, the expert turns left."""
    index, (x, z, heading), waypoint = missions.subgoal_index[env], state.pose[env], search.waypoints[env]
    subgoal = missions.subgoals[env, index]
    if is_new_subgoal:
        search.room[env], search.last_visits[env], waypoint[:] = NO_INDEX, NO_INDEX, 0
    room = find_room(state, plans, env, x, z, -0.2 if is_new_subgoal else params.room_inset)
    if room != NO_INDEX and room != search.room[env]:
        search.room[env], search.next_room[env], search.has_seen_target[env] = room, NO_INDEX, False
        search.is_stuck[env] = False
    room = search.room[env]
    search.last_visits[env, room] = missions.step_count[env]
    for slot in range(state.mesh_ids.shape[1]):
        if has_object(subgoal, slot) and state.object_rooms[env, slot] == room:
            to_x, to_z = state.object_poses[env, slot, 0], state.object_poses[env, slot, 1]
            search.has_seen_target[env] |= compute_bearing_cosine(x, z, heading, to_x, to_z) > _DETECTION_COSINE
    field, last_move, path_length = (
        missions.fields[index, env],
        search.last_move[env],
        missions.position_history[env, PATH_LENGTH],
    )
    if is_new_subgoal or path_length != last_move[0]:
        last_move[0], last_move[1] = path_length, missions.step_count[env]
    # Its actions for `go_to` are part of a released task, so it recovers from cycles only for other subgoal actions.
    can_recover = subgoal[ACTION] != GO_TO
    search.is_stuck[env] |= can_recover and missions.step_count[env] - last_move[1] > _MAX_STATIONARY_STEPS
    escape_heading = 2 * path_length if can_recover else math.nan  # it differs after each move, and not after a turn
    is_in_target_room = is_target_room(state, env, subgoal, room)
    # It gets stuck where a detour leads away from the selected door. It then follows the subgoal's own field.
    if not (is_in_target_room or search.is_stuck[env]):
        search.next_room[env] = next_room = _select_room(state, plans, search, env, subgoal)
        if next_room == NO_INDEX:
            return LEFT
        subgoal, field = waypoint, search.fields[env]
        if not has_room(waypoint, next_room):
            waypoint[:] = 0
            add_room(waypoint, next_room)
            fill_field(params, state, plans, buffers, env, waypoint, field)
    elif is_in_target_room and not (search.has_seen_target[env] or has_room(subgoal, room)):
        return LEFT
    return _descend_field(params, state, plans, env, subgoal, field, escape_heading)


@compiled
def select_moves(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    search: SearchState,
    buffers: FieldBuffers,
    searched_subgoal_indices: np.ndarray,
    env_indices: np.ndarray,
) -> np.ndarray:
    actions = np.empty(len(env_indices), np.int64)
    for position, env in enumerate(env_indices):
        is_new_subgoal = searched_subgoal_indices[env] != missions.subgoal_index[env]
        actions[position] = _select_move(params, state, plans, missions, search, buffers, env, is_new_subgoal)
    return actions
