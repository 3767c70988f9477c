"""A navigation task as a Gymnasium vector environment that takes and returns tensors on the GPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from torch import Tensor

from lgrl.envs.actions import validate_actions
from lgrl.envs.autoreset import sample_training_seeds
from lgrl.envs.cuda.graph import CapturedFunction
from lgrl.envs.cuda.memory import explain_memory_errors
from lgrl.envs.cuda.simulator import DeviceSimulator
from lgrl.envs.gym_env import METADATA, validate_render_mode
from lgrl.envs.mission_space import MissionForm, MissionFormat
from lgrl.envs.navigation.base_task import BaseNavigationTask
from lgrl.envs.navigation.cuda import kernels
from lgrl.envs.reset_arguments import ResetOptions, parse_mask, parse_options, parse_seeds
from lgrl.errors import UserError, require_positive
from lgrl.goals import GoalEncoder

Tensors = dict[str, Tensor]
_REFRESH_INTERVAL = 32  # steps. Generating and uploading episodes has a fixed cost
_MEMORY_SETTINGS = "num_envs or image_size"


class DeviceVectorEnv(VectorEnv):
    """A seeded `reset` starts the same episodes as `TaskVectorEnv`. All later ones come from the device's pool."""

    def __init__(
        self,
        task: BaseNavigationTask,
        num_envs: int,
        mission: MissionForm = "tokens",
        encoder: GoalEncoder | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        pool_refresh: int = 2,
    ) -> None:
        """`pool_refresh` is the number of episodes that the CPU generates for each call of `step`."""
        self.device = kernels.get_device()
        self.max_episode_steps = None if max_episode_steps == -1 else max_episode_steps
        require_positive(num_envs=num_envs, pool_refresh=pool_refresh)
        if self.max_episode_steps is not None:
            require_positive(max_episode_steps=self.max_episode_steps)
        if mission == "text":
            raise UserError('The backend cuda returns tensors, so mission must be "tokens" or "vector".')
        self.task, self.num_envs, self.render_mode = task, num_envs, validate_render_mode(render_mode)
        self.autoreset_mode, mission_format = AutoresetMode(autoreset_mode), MissionFormat(task, mission, encoder)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = spaces.Dict({**task.observation_space, "mission": mission_format.space})
        self.single_action_space = task.create_action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.vocabulary, self.action_names = mission_format.vocabulary, task.actions
        with explain_memory_errors(_MEMORY_SETTINGS):
            self._simulator = DeviceSimulator(task, num_envs, lambda _, texts: {"mission": mission_format(texts)})
        self._needs_reset, self._all = (torch.full([num_envs], value, device=self.device) for value in (False, True))
        self._step_function = CapturedFunction(self._step_on_device)
        self._pool_refresh, self._call_count, self._is_reset = pool_refresh, 0, False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Tensors, dict[str, Any]]:
        mask, seeds = self._all, parse_seeds(seed, self.num_envs)
        if isinstance(options, dict) and options.get("reset_mask") is not None:
            mask, options = self._convert_mask("reset_mask", options["reset_mask"]), options | {"reset_mask": None}
        parsed_options = parse_options(options, self.task, self.num_envs, is_vector=True)
        mask = mask if self._is_reset else self._all
        with explain_memory_errors(_MEMORY_SETTINGS):
            if seed is not None or not self._is_reset:
                super().reset(seed=seeds[0])
                self._pool_rng, self._call_count = self.np_random.spawn(1)[0], 0
                self._simulator.fill_pool(self._pool_rng)
            if seed is None and all(values is None for values in parsed_options):
                self._simulator.reset(mask)
            else:
                self._load_episodes(mask.cpu().numpy().nonzero()[0], seeds, parsed_options)
            self._simulator.render(mask)
            self._needs_reset &= ~mask
            self._is_reset = True
            return self._copy_observations(), {}

    def _load_episodes(self, env_indices: np.ndarray, seeds: list[int | None], options: ResetOptions) -> None:
        episode_seeds = []
        for index in env_indices.tolist():
            rng = self._pool_rng if seeds[index] is None else seeding.np_random(seeds[index])[0]
            episode = None if options.episodes is None else options.episodes[index]
            episode_seeds.append(sample_training_seeds(rng) if episode is None else episode)
        goals, texts = (None if values is None else values[env_indices] for values in (options.goals, options.missions))
        self._simulator.load_episodes(env_indices, np.array(episode_seeds, np.int64), goals, texts)

    def step(self, actions: Any, step_mask: Any = None) -> tuple[Tensors, Tensor, Tensor, Tensor, dict[str, Any]]:
        """Where `step_mask` is False, an environment is unchanged, and returns its observation with a reward of 0."""
        if not self._is_reset:
            raise ResetNeeded("Call reset before step.")
        mask = self._all if step_mask is None else self._convert_mask("step_mask", step_mask)
        actions = self._convert_actions(actions)
        if self.autoreset_mode == AutoresetMode.DISABLED and (has_ended := self._needs_reset & mask).any():
            indices = has_ended.nonzero()[:, 0].tolist()
            raise ResetNeeded(f"The episodes of environments {indices} have ended. Reset them first.")
        with explain_memory_errors(_MEMORY_SETTINGS):
            result = self._step_function(actions, mask)
            self._call_count += 1
            if self._call_count % _REFRESH_INTERVAL == 0:
                self._simulator.refresh_pool(self._pool_rng, _REFRESH_INTERVAL * self._pool_refresh)
        return result

    def _step_on_device(self, actions: Tensor, mask: Tensor) -> tuple[Tensors, Tensor, Tensor, Tensor, dict[str, Any]]:
        simulator, is_active = self._simulator, mask & ~self._needs_reset
        step = simulator.step(actions, is_active)
        if self.max_episode_steps is not None:
            step["truncated"] |= is_active & (simulator.get_rows("step_count") >= self.max_episode_steps)
        done = step["terminated"] | step["truncated"]
        info: dict[str, Any] = {"is_success": step["success"], "_is_success": done}
        if self.autoreset_mode == AutoresetMode.SAME_STEP:
            simulator.render(mask)
            info = {"final_obs": self._copy_observations(), "_final_obs": done, "final_info": info, "_final_info": done}
            simulator.reset(done)
            simulator.render(done)
        else:
            simulator.reset(self._needs_reset & mask)
            simulator.render(mask)
            self._needs_reset.copy_(done | (self._needs_reset & ~mask))
        return self._copy_observations(), step["reward"].float(), step["terminated"], step["truncated"], info

    def _copy_observations(self) -> Tensors:
        return self._simulator.copy_observations() | {"mission": self._simulator.get_rows("mission").clone()}

    def _convert_actions(self, actions: Any) -> Tensor:
        """A valid tensor costs one wait for the device. Anything else goes through the CPU's check."""
        if isinstance(actions, Tensor):
            is_integer = not (actions.is_floating_point() or actions.is_complex() or actions.dtype == torch.bool)
            if is_integer and actions.shape == (self.num_envs,):
                actions = actions.to(self.device, torch.int64)
                if ((actions >= 0) & (actions < len(self.action_names))).all():
                    return actions
            actions = actions.tolist()
        return torch.from_numpy(validate_actions(self.task, actions, self.num_envs)).to(self.device)

    def _convert_mask(self, name: str, mask: Any) -> Tensor:
        if isinstance(mask, Tensor):
            if mask.dtype == torch.bool and mask.shape == (self.num_envs,):
                return mask.to(self.device)
            mask = mask.tolist()
        return torch.tensor(parse_mask(name, mask, self.num_envs), device=self.device)

    def render(self) -> Any:
        if not self._is_reset:
            raise ResetNeeded("Call reset before render.")
        if self.render_mode:
            return tuple(self.task.extract_rgb(self._simulator.copy_observations()["image"].cpu().numpy()))
        return None
