"""Creates an external environment, converts actions for it, and evaluates its success criterion."""

import importlib
import pkgutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers.utils import create_zero_array

from lgrl.config import add_working_directory_to_path
from lgrl.envs.external.observations import ObservationConverter
from lgrl.errors import UserError, make_unknown_name_error

BY_REWARD, BY_ENDING = "reward", "terminated"
FALLBACK_MAX_STEPS = 1000


class _TimeLimit(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Truncates at `max_steps`. If that is None, the limit is the environment's, but at least FALLBACK_MAX_STEPS."""

    def __init__(self, env: gymnasium.Env[Any, Any], max_steps: int | None) -> None:
        super().__init__(env)
        self._max_steps, self._remaining_steps = max_steps, 0

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        result, base_env = self.env.reset(**options), self.env.unwrapped
        # BabyAI sets a new limit for each episode.
        limits = [getattr(self.env.spec, "max_episode_steps", None)]
        limits += [getattr(base_env, name, None) for name in ("max_steps", "max_episode_steps")]
        env_limit = max((int(limit) for limit in limits if isinstance(limit, int | np.integer)), default=0)
        self._remaining_steps = self._max_steps or max(env_limit, FALLBACK_MAX_STEPS)
        return result

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._remaining_steps -= 1
        return observation, reward, terminated, truncated or self._remaining_steps <= 0, info


@dataclass(frozen=True)
class EnvSpec:
    """The fields other than `convert_observation` are the settings of `GymnasiumTask` with the same names."""

    env: str
    arguments: Mapping[str, Any]
    wrappers: Mapping[str, Mapping[str, Any] | None]
    success: str
    max_steps: int | None
    convert_observation: ObservationConverter

    def make_env(self) -> gymnasium.Env[Any, Any]:
        module, _, name = self.env.rpartition(":")
        make: Callable[[], gymnasium.Env[Any, Any]] = partial(
            gymnasium.make, name, disable_env_checker=True, **self.arguments
        )
        if module == "miniworld" or name.startswith("MiniWorld-"):  # MiniWorld must be configured as headless
            from lgrl.envs.navigation.miniworld.wrappers import DisplayListGuard

            make = partial(DisplayListGuard, make)
        try:
            if module:
                add_working_directory_to_path(module)
                importlib.import_module(module)
        except ImportError as error:
            raise UserError(f"Cannot import {module}, for the environment {name}: {error}.") from error
        try:
            env = make()
        except gymnasium.error.UnregisteredEnv as error:
            name_error = make_unknown_name_error(
                "environment", name, gymnasium.registry, listed_by="gymnasium.pprint_registry()"
            )
            raise UserError(f"{name_error}{'' if module else ' If a module registers it, give MODULE:ID.'}") from error
        if minigrid := sys.modules.get("minigrid.core.mission"):  # otherwise Gymnasium cannot stack its observations
            create_zero_array.register(minigrid.MissionSpace, lambda _: "")
        for path, arguments in self.wrappers.items():
            try:
                add_working_directory_to_path(path)
                wrapper = pkgutil.resolve_name(path)
            except (ImportError, AttributeError, ValueError) as error:
                raise UserError(f"Cannot import the wrapper {path}: {error}.") from error
            if not (isinstance(wrapper, type) and issubclass(wrapper, gymnasium.Wrapper)):
                raise UserError(f"{path} is not a gymnasium.Wrapper.")
            env = wrapper(env, **arguments or {})
        return _TimeLimit(env, self.max_steps)

    def compute_success(
        self, reward: float, max_earlier_reward: float, terminated: bool, info: Mapping[str, Any]
    ) -> bool | None:
        """Return whether an episode with this final step is a success, or None if `info` lacks the success key.

        `max_earlier_reward` is the highest reward of its earlier steps, or -inf.
        """
        if self.success == BY_REWARD:
            return reward > 0
        if self.success == BY_ENDING:
            # Failures such as lava also terminate. A success has a positive reward, or follows only negative
            # rewards and is at least as large as all of them.
            is_rewarded = reward > 0 or (-np.inf < max_earlier_reward <= reward and max_earlier_reward < 0)
            return bool(terminated and is_rewarded and info.get("is_success", True))
        return None if info.get(self.success) is None else bool(info[self.success])


def convert_action(space: spaces.Space[Any], action: np.ndarray) -> Any:
    """Map an agent's `action`, which is an index from 0 or a vector in [-1, 1], to `space`."""
    if isinstance(space, spaces.Discrete):
        return int(space.start) + int(action)
    assert isinstance(space, spaces.Box)
    fraction = (np.reshape(action, space.shape) + 1) / 2
    low, high = space.low.astype(float), space.high.astype(float)
    if np.issubdtype(space.dtype, np.floating):
        return (low + fraction * (high - low)).astype(space.dtype).clip(space.low, space.high)
    # Each integer gets an interval of the same length.
    return np.floor(low + fraction * (high - low + 1)).clip(low, high).astype(space.dtype)
