"""The MiniWorld back end: one level for each environment, stepped sequentially."""

from functools import partial

import numpy as np

from lgrl.envs.navigation.backend import Backend
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.miniworld.level import Level
from lgrl.envs.navigation.miniworld.wrappers import DisplayListGuard
from lgrl.envs.navigation.state import FORWARD, EnvState
from lgrl.envs.navigation.world import RenderAssets
from lgrl.envs.simulator import Arrays

_NEAR, _FAR = 0.04, 100  # MiniWorld's clipping planes


class MiniWorldBackend(Backend):
    def __init__(self, assets: RenderAssets, plans: FloorPlans, state: EnvState, has_depth: bool) -> None:
        super().__init__(assets, plans, state, has_depth)
        self._envs: dict[int, DisplayListGuard] = {}  # created at the first reset, as the constructor builds a world

    def render_observations(self, env_indices: np.ndarray) -> Arrays:
        observations = self._allocate_observations(len(env_indices))
        for index, env_index in enumerate(env_indices.tolist()):
            if env_index not in self._envs:
                self._envs[env_index] = DisplayListGuard(partial(Level, self.assets, self.plans, self.state, env_index))
            self._store_observation(observations, index, env_index, self._envs[env_index].reset()[0])
        return observations

    def move_agents(self, env_indices: np.ndarray, actions: np.ndarray) -> Arrays:
        observations = self._allocate_observations(len(env_indices))
        for index, env_index in enumerate(env_indices.tolist()):
            level = self._envs[env_index].level
            action = level.actions.done if actions[index] > FORWARD else actions[index]  # MiniWorld's 3 moves backwards
            self._store_observation(observations, index, env_index, self._envs[env_index].step(action)[0])
            agent = level.agent
            self.state.pose[env_index] = agent.pos[0], agent.pos[2], agent.dir
        return observations

    def _allocate_observations(self, count: int) -> Arrays:
        shape = count, *self.assets.image_size
        depth = {"depth": np.empty((*shape, 1), np.float32)} if self.has_depth else {}
        return {"image": np.empty((*shape, 3), np.uint8), **depth}

    def _store_observation(self, observations: Arrays, index: int, env_index: int, image: np.ndarray) -> None:
        observations["image"][index] = image
        if self.has_depth:
            depth = self._envs[env_index].level.obs_fb.get_depth_map(_NEAR, _FAR)
            observations["depth"][index] = depth.clip(0, self.assets.max_depth)

    def close(self) -> None:
        while self._envs:
            self._envs.popitem()[1].close()
