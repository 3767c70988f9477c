"""lgrl's vector environments for Stable-Baselines3, which has its own `VecEnv` interface."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

from lgrl.envs.registry import get_default_image_size, make_batched_env
from lgrl.envs.vector_env import TaskVectorEnv
from lgrl.errors import UserError

MIN_IMAGE_SIDE = 36  # pixels, for NatureCNN, which is Stable-Baselines3's default image encoder


def make_vec_env(name: str, num_envs: int, **settings: Any) -> VecEnv:
    """Like `gymnasium.make_vec`, but by default missions are vectors and frames are at least 36 pixels a side."""
    if settings.get("backend") == "cuda":
        raise UserError("Stable-Baselines3 takes NumPy arrays, and the backend cuda returns tensors on the GPU.")
    image_size = tuple(max(side, MIN_IMAGE_SIDE) for side in get_default_image_size(name))
    options = {"mission": "vector", "image_size": image_size, **settings, "autoreset_mode": AutoresetMode.SAME_STEP}
    return VecMonitor(_VecEnvAdapter(make_batched_env(name, num_envs, **options)))


class _VecEnvAdapter(VecEnv):
    def __init__(self, env: TaskVectorEnv) -> None:
        self._env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> Any:
        """Apply the values passed to `seed` and `set_options` to this reset only."""
        env_options = [options or {} for options in self._options]
        self._reset_options()
        if len(env_options) != self.num_envs:
            raise UserError(f"set_options got {len(env_options)} dictionaries for {self.num_envs} environments.")
        names = dict.fromkeys(name for options in env_options for name in options)
        batched_options = {name: [options.get(name) for options in env_options] for name in names}
        observation, _ = self._env.reset(seed=self._seeds, options=batched_options)
        self._reset_seeds()
        return observation

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, ...]:
        observation, reward, terminated, truncated, info = self._env.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for env_index in np.flatnonzero(done := terminated | truncated):
            infos[env_index] = {key: info["final_info"][key][env_index] for key in ("is_success", "reached")}
            infos[env_index]["terminal_observation"] = info["final_obs"][env_index]
            infos[env_index]["TimeLimit.truncated"] = truncated[env_index] and not terminated[env_index]
        return observation, reward, done, infos

    def close(self) -> None:
        self._env.close()

    def get_images(self) -> Any:
        return self._env.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._env, attr_name) for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def set_attr(self, *_: Any, **__: Any) -> None:
        raise NotImplementedError("set_attr is not supported: the batched simulator has no sub-environment objects.")

    def env_method(self, *_: Any, **__: Any) -> list[Any]:
        raise NotImplementedError("env_method is not supported: the batched simulator has no sub-environment objects.")
