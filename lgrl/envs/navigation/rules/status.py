"""Labels how close each agent is to satisfying its current subgoal."""

import numpy as np

from lgrl.envs.navigation.compiling import compiled
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.rules.arrival import is_target_room
from lgrl.envs.navigation.rules.geometry import DOORWAY_INSET, find_room
from lgrl.envs.navigation.rules.interaction import can_satisfy_subgoal
from lgrl.envs.navigation.rules.params import EnvParams
from lgrl.envs.navigation.rules.progress import MissionState
from lgrl.envs.navigation.state import EnvState
from lgrl.envs.simulator import NO_INDEX


@compiled
def compute_target_status(
    params: EnvParams, state: EnvState, plans: FloorPlans, missions: MissionState, env_indices: np.ndarray
) -> np.ndarray:
    """Implements `Simulator.get_target_status`."""
    status = np.empty((len(env_indices), 2), np.bool_)
    for index, env in enumerate(env_indices):
        (x, z, heading), subgoal = state.pose[env], missions.subgoals[env, missions.subgoal_index[env]]
        room = find_room(state, plans, env, x, z, DOORWAY_INSET)
        status[index, 0] = room != NO_INDEX and is_target_room(state, env, subgoal, room)
        status[index, 1] = can_satisfy_subgoal(params, state, plans, env, subgoal, x, z, heading)
    return status
