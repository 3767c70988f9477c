"""First-person navigation: scenes, levels and generated homes, their missions, and the simulator that plays them."""

from lgrl.envs.navigation.homes.task import FetchTask, HomesTask, ObjectNavTask
from lgrl.envs.navigation.missions.mission import Mission, Subgoal
from lgrl.envs.navigation.missions.sampler import MissionSampler
from lgrl.envs.navigation.missions.world_state import WorldState
from lgrl.envs.navigation.simulator import BackendName as Backend
from lgrl.envs.navigation.task import NavigationTask

__all__ = [
    "Backend",
    "FetchTask",
    "HomesTask",
    "Mission",
    "MissionSampler",
    "NavigationTask",
    "ObjectNavTask",
    "Subgoal",
    "WorldState",
]
