"""lgrl's vector environments for TorchRL.

TorchRL 0.15's `GymWrapper` returns zeros for an episode's final observation when observations are dictionaries.
"""

from typing import Any

import numpy as np
import torch
from gymnasium.vector import AutoresetMode

from lgrl.envs.registry import make_batched_env
from lgrl.errors import UserError, make_unknown_name_error
from lgrl.process_state import preserve_start_method

with preserve_start_method():
    from tensordict import TensorDict
    from torchrl.data import Bounded, Categorical, Composite, Unbounded
    from torchrl.envs import EnvBase

_DONE_KEYS = ("done", "terminated", "truncated")


def make_vec_env(name: str, num_envs: int, device: torch.device | str | int | None = None, **settings: Any) -> EnvBase:
    """Like `gymnasium.make_vec`, with the missions as vectors, or with `mission="tokens"` as token ids.

    It accepts tensors on any device, and returns tensors on `device`, which by default is that of the simulator.
    """
    if settings.get("mission") == "text":
        raise UserError('TorchRL takes tensors, so mission must be "vector" or "tokens".')
    options = {"mission": "vector", **settings, "autoreset_mode": AutoresetMode.DISABLED}
    env = make_batched_env(name, num_envs, **options)
    return _EnvAdapter(env, getattr(env, "device", "cpu") if device is None else device)


def _make_spec(space: Any) -> Bounded:
    low, high = torch.from_numpy(space.low), torch.from_numpy(space.high)
    return Bounded(low, high, space.shape, dtype=low.dtype)


class _EnvAdapter(EnvBase):
    def __init__(self, env: Any, device: torch.device | str | int) -> None:
        super().__init__(device=device, batch_size=[num_envs := env.num_envs])
        self._env, self._seed = env, None
        self.is_closed = False  # otherwise TorchRL's collector never calls `close`
        observation_space: Any = env.observation_space
        specs = {key: _make_spec(space) for key, space in observation_space.items()}
        self.observation_spec = Composite(
            specs, is_success=Categorical(2, (num_envs, 1), dtype=torch.bool), shape=(num_envs,)
        )
        action_count = getattr(env.single_action_space, "n", None)
        self.action_spec = (
            _make_spec(env.action_space) if action_count is None else Categorical(int(action_count), (num_envs,))
        )
        self.reward_spec = Unbounded((num_envs, 1))
        flags = {key: Categorical(2, (num_envs, 1), dtype=torch.bool) for key in _DONE_KEYS}
        self.done_spec = Composite(flags, shape=(num_envs,))

    def _set_seed(self, seed: Any) -> None:
        self._seed = seed

    def _convert_input(self, tensor: torch.Tensor) -> Any:
        """NumPy has no bfloat16, which a policy returns under autocast."""
        if hasattr(self._env, "device"):
            return tensor
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)

    def _get_mask(self, tensordict: TensorDict | None, key: str) -> Any:
        mask = None if tensordict is None else tensordict.get(key, None)
        return None if mask is None else self._convert_input(mask.reshape(-1))

    def _to_tensordict(self, observation: dict[str, Any], info: dict[str, Any], **columns: Any) -> TensorDict:
        columns["is_success"] = info.get("is_success", np.zeros(self._env.num_envs, bool))
        arrays = observation | {key: values[:, None] for key, values in columns.items()}
        tensors = {key: torch.as_tensor(values) for key, values in arrays.items()}
        return TensorDict(tensors, self.batch_size, device=self.device)

    def _reset(self, tensordict: TensorDict | None, **keywords: Any) -> TensorDict:
        """Accept Gymnasium's `seed` and `options` as keywords."""
        if invalid_names := sorted(keywords.keys() - {"seed", "options"}):
            raise make_unknown_name_error("keyword of reset", invalid_names[0], ("seed", "options"))
        options = {"reset_mask": self._get_mask(tensordict, "_reset"), **(keywords.get("options") or {})}
        observation, info = self._env.reset(seed=keywords.get("seed", self._seed), options=options)
        self._seed = None
        # TorchRL would fill in missing flags from their specs, which is slower.
        return self._to_tensordict(observation, info, **{key: np.zeros(self._env.num_envs, bool) for key in _DONE_KEYS})

    def _step(self, tensordict: TensorDict) -> TensorDict:
        """Environments that the key `_step` masks out keep their observations and flags."""
        step_mask, action = self._get_mask(tensordict, "_step"), self._convert_input(tensordict["action"])
        observation, reward, terminated, truncated, info = self._env.step(action, step_mask)
        flags = {"terminated": terminated, "truncated": truncated, "done": terminated | truncated}
        result = self._to_tensordict(observation, info, reward=torch.as_tensor(reward).float(), **flags)
        if step_mask is not None:
            for key in (*_DONE_KEYS, "is_success"):
                if (previous_flags := self._get_mask(tensordict, key)) is not None:
                    result[key] |= torch.as_tensor(previous_flags & ~step_mask)[:, None].to(self.device)
        return result

    def close(self, *, raise_if_closed: bool = True) -> None:
        self._env.close()
        super().close(raise_if_closed=raise_if_closed)
