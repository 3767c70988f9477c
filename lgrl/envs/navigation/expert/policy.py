"""Selects the expert's actions: the world's exploration strategy moves the agent, and the subgoal decides the rest."""

import numpy as np

from lgrl.envs.navigation.compiling import BoundKernel, compiled
from lgrl.envs.navigation.expert import room_search, route_planner
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.generator import WorldGenerator
from lgrl.envs.navigation.rules.interaction import can_satisfy_subgoal
from lgrl.envs.navigation.rules.params import PLAN_ROUTE, EnvParams
from lgrl.envs.navigation.rules.progress import MissionState
from lgrl.envs.navigation.rules.subgoals import ACTION, GO_TO, STOP_AT
from lgrl.envs.navigation.state import INTERACT, STOP, EnvState
from lgrl.envs.simulator import NO_INDEX


@compiled
def _apply_subgoal_actions(
    params: EnvParams,
    state: EnvState,
    plans: FloorPlans,
    missions: MissionState,
    env_indices: np.ndarray,
    actions: np.ndarray,
) -> None:
    """Replace a move by `stop` or `interact` where that satisfies the current subgoal."""
    for position, env in enumerate(env_indices):
        subgoal, pose = missions.subgoals[env, missions.subgoal_index[env]], state.pose[env]
        if subgoal[ACTION] != GO_TO and can_satisfy_subgoal(
            params, state, plans, env, subgoal, pose[0], pose[1], pose[2]
        ):
            actions[position] = STOP if subgoal[ACTION] == STOP_AT else INTERACT


class Expert:
    def __init__(self, generator: WorldGenerator, has_only_moves: bool) -> None:
        params, missions, arguments = generator.params, generator.missions, generator.rule_arguments
        self._subgoal_indices = np.full(len(missions.subgoals), NO_INDEX)  # for which the strategy's memory is valid
        if params.exploration == PLAN_ROUTE:
            routes = route_planner.create_routes(len(missions.subgoals), params.max_steps)
            planner_state = routes, route_planner.create_search_buffers(params, generator.plans)
            self._select_moves = BoundKernel(
                route_planner.select_moves, *arguments, *planner_state, self._subgoal_indices
            )
        else:
            search_state = room_search.create_search_state(missions), generator.field_buffers
            self._select_moves = BoundKernel(room_search.select_moves, *arguments, *search_state, self._subgoal_indices)
        self._apply_subgoal_actions = None if has_only_moves else BoundKernel(_apply_subgoal_actions, *arguments)
        self._missions = missions

    def reset(self, env_indices: np.ndarray) -> None:
        self._subgoal_indices[env_indices] = NO_INDEX

    def select_actions(self, env_indices: np.ndarray) -> np.ndarray:
        """Return action ids, which index `ACTION_NAMES`."""
        actions = self._select_moves(env_indices)
        self._subgoal_indices[env_indices] = self._missions.subgoal_index[env_indices]
        if self._apply_subgoal_actions:
            self._apply_subgoal_actions(env_indices, actions)
        return actions
