"""The base class of back ends, which move the agents and render their views."""

from abc import ABC, abstractmethod

import numpy as np

from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.mesh_loading import create_flat_mesh
from lgrl.envs.navigation.shapes import create_cube
from lgrl.envs.navigation.state import EnvState
from lgrl.envs.navigation.world import RenderAssets
from lgrl.envs.simulator import Arrays

# A held object is rendered as a scale model at the lower right of the frame, with its front towards the camera. It is
# then inside the agent's radius, where no wall can hide it. A tray under it distinguishes it from a distant object.
HELD_SCALE = 0.12
HELD_AHEAD, HELD_RIGHT, HELD_BELOW = 0.16, 0.09, 0.086  # metres from the camera to the centre of its base
TRAY_MESH = create_flat_mesh((create_cube() - [0, 1, 0]) * [0.1, 0.03, 0.09], (1.0, 0.1, 0.6))


class Backend(ABC):
    def __init__(self, assets: RenderAssets, plans: FloorPlans, state: EnvState, has_depth: bool) -> None:
        self.assets, self.plans, self.state, self.has_depth = assets, plans, state, has_depth

    @abstractmethod
    def render_observations(self, env_indices: np.ndarray) -> Arrays:
        """Return the first `image`, and `depth` if `has_depth`, of worlds that have just been generated."""

    @abstractmethod
    def move_agents(self, env_indices: np.ndarray, actions: np.ndarray) -> Arrays:
        """Apply the action ids in `actions` to `state.pose`, and return the observations at the new poses."""

    def render_masks(self, env_indices: np.ndarray) -> np.ndarray | None:
        return None

    def close(self) -> None:  # noqa: B027  (the batched one holds nothing to release)
        pass
