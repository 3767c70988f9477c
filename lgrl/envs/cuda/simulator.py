"""A navigation simulator whose steps, resets and frames never wait for the device."""

import time
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lgrl.envs.autoreset import sample_training_seeds
from lgrl.envs.cuda.generation import RELABELLED, EpisodeGenerator, MissionLabeller
from lgrl.envs.cuda.rows import EpisodeRows
from lgrl.envs.navigation.base_task import BaseNavigationTask
from lgrl.envs.navigation.cuda import kernels
from lgrl.envs.navigation.cuda.renderer import Renderer
from lgrl.envs.navigation.cuda.transitions import COPY_THREADS, FLAG_NAMES, StepArguments, copy_row, step_env
from lgrl.envs.navigation.missions.world_state import wrap_heading
from lgrl.envs.navigation.rules.progress import FAILED
from lgrl.envs.navigation.state import ACTION_NAMES
from lgrl.envs.simulator import NO_INDEX
from lgrl.envs.task import FIRST_TRAINING_SEED
from lgrl.resumable import State

_POOL_EPISODES_PER_ENV, _MIN_POOL_SIZE = 2, 64
_MAX_GENERATED_BATCH = 512  # episodes


class DeviceSimulator:
    """Rows 0 to `num_envs` of its arrays are the environments. The following ones are the pool, a ring of episodes.

    `reset` takes the pool's episodes in turn, and `refresh_pool` replaces the oldest ones. Where resets outpace
    refreshes, an episode is played more than once. A `mask` selects the environments that a call applies to.
    """

    def __init__(
        self, task: BaseNavigationTask, num_envs: int, label_missions: MissionLabeller, has_hindsight: bool = False
    ) -> None:
        self.device = device = kernels.get_device()
        self.task, self.num_envs = task, num_envs
        self.generation_seconds = 0.0  # the CPU's total, without the waits for the device
        self._pool_seeds = np.zeros(max(_POOL_EPISODES_PER_ENV * num_envs, _MIN_POOL_SIZE), np.int64)
        self._write_index, self._read_index = 0, torch.zeros((), dtype=torch.int64, device=device)
        batch_size = min(len(self._pool_seeds), _MAX_GENERATED_BATCH)
        self._generator = EpisodeGenerator(task, batch_size, label_missions, has_hindsight)
        example = self._generator.generate_episodes(np.array([FIRST_TRAINING_SEED]), *np.full((2, 1), None))
        self.rows = EpisodeRows(example, num_envs + len(self._pool_seeds), device)

        def bind_rows(arrays: Any) -> Any:
            rows = {name: self.rows.tensors[name] for name in arrays._fields if name in self.rows.tensors}
            return kernels.upload_arrays(arrays._replace(**rows), device)

        def allocate_tensor(*shape: int, dtype: torch.dtype) -> Tensor:
            return torch.zeros(shape, dtype=dtype, device=device)

        generator = self._generator.simulator.generator
        state, plans, missions = map(bind_rows, (generator.state, generator.plans, generator.missions))
        self._mask, self._source_rows = (
            allocate_tensor(num_envs, dtype=torch.bool),
            allocate_tensor(num_envs, dtype=torch.int64),
        )
        self._step_arguments = StepArguments(
            kernels.upload_arrays(generator.params, device),
            state,
            plans,
            missions,
            action_ids=torch.tensor([ACTION_NAMES.index(name) for name in task.actions], device=device),
            has_hindsight=has_hindsight,
            mask=self._mask,
            actions=allocate_tensor(num_envs, dtype=torch.int64),
            rewards=allocate_tensor(num_envs, dtype=torch.float64),
            flags=allocate_tensor(len(FLAG_NAMES), num_envs, dtype=torch.bool),
            relabelled_slots=allocate_tensor(num_envs, dtype=torch.int64),
            object_rewards=allocate_tensor(num_envs, state.mesh_ids.shape[1], dtype=torch.float32),
        )
        self.step_kernel = kernels.Kernel(step_env, self._step_arguments, device)
        copy_arguments = self.rows.create_copy_arguments(self._mask, self._source_rows)
        self.copy_kernel = kernels.Kernel(copy_row, copy_arguments, device, COPY_THREADS)
        self.renderer = Renderer(generator.assets, state, plans, self._mask, list(task.observation_space))
        self._stacks = {
            key: frames.repeat(1, 1, 1, task.frame_stack) if task.frame_stack > 1 else frames
            for key, frames in self.renderer.frames.items()
        }

    def get_rows(self, name: str) -> Tensor:
        """Return a view of the environments' `seed`, of one of their labels, or of an array of the rules."""
        return self.rows.tensors[name][: self.num_envs]

    def load_episodes(
        self, rows: np.ndarray, seeds: np.ndarray, goals: np.ndarray | None = None, texts: np.ndarray | None = None
    ) -> None:
        """Generate episodes on the CPU, and write them to `rows`. This waits for the device."""
        goals, texts = (np.full(len(rows), None) if values is None else values for values in (goals, texts))
        for start in range(0, len(rows), self._generator.batch_size):
            batch = slice(start, start + self._generator.batch_size)
            start_time = time.perf_counter()
            episodes = self._generator.generate_episodes(seeds[batch], goals[batch], texts[batch])
            self.generation_seconds += time.perf_counter() - start_time
            self.rows.upload_episodes(rows[batch], episodes)

    def fill_pool(self, rng: np.random.Generator) -> None:
        self._write_index = 0
        self._read_index.zero_()
        self.refresh_pool(rng, len(self._pool_seeds))

    def refresh_pool(self, rng: np.random.Generator, count: int) -> None:
        pool_size = len(self._pool_seeds)
        indices = (self._write_index + np.arange(min(count, pool_size))) % pool_size
        self._pool_seeds[indices] = seeds = sample_training_seeds(rng, len(indices))
        self._write_index = (self._write_index + len(indices)) % pool_size
        self.load_episodes(self.num_envs + indices, seeds)

    def get_pool_state(self) -> State:
        indices = {"write_index": self._write_index, "read_index": int(self._read_index)}
        return {"seeds": torch.tensor(self._pool_seeds)} | indices

    def load_pool_state(self, state: State) -> None:
        self._pool_seeds[:], self._write_index = state["seeds"].numpy(), state["write_index"]
        self._read_index.fill_(state["read_index"])
        self.load_episodes(self.num_envs + np.arange(len(self._pool_seeds)), self._pool_seeds)

    def reset(self, mask: Tensor) -> None:
        self._mask.copy_(mask)
        counts = mask.cumsum(0)
        self._source_rows.copy_(self.num_envs + (self._read_index + counts - 1) % len(self._pool_seeds))
        self._read_index += counts[-1]
        self.copy_kernel.launch_threads(self.num_envs)

    def step(self, actions: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Return the float64 `reward`, and each of FLAG_NAMES."""
        arguments = self._step_arguments
        self._mask.copy_(mask)
        arguments.actions.copy_(actions)
        self.step_kernel.launch_threads(self.num_envs)
        return {"reward": arguments.rewards.clone(), **dict(zip(FLAG_NAMES, arguments.flags.clone(), strict=True))}

    def render(self, mask: Tensor) -> None:
        """Call it once after each step or reset of an environment, as it also advances the frame stacks."""
        self._mask.copy_(mask)
        self.renderer.render(self.num_envs)
        for key, frames in self.renderer.frames.items() if self.task.frame_stack > 1 else ():
            stack, is_first = self._stacks[key], self.get_rows("step_count").view(-1, 1, 1, 1) == 0
            pushed = torch.cat([stack[..., frames.shape[-1] :], frames], dim=-1)
            updated = torch.where(is_first, frames.repeat(1, 1, 1, self.task.frame_stack), pushed)
            stack.copy_(torch.where(mask.view(-1, 1, 1, 1), updated, stack))

    def copy_observations(self) -> dict[str, Tensor]:
        return {key: stack.clone() for key, stack in self._stacks.items()}

    def get_poses(self) -> Tensor:
        pose = self.get_rows("pose")
        return torch.cat([pose[:, :2], wrap_heading(pose[:, 2:])], dim=1).float()  # type: ignore[type-var]

    @cached_property
    def _env_indices(self) -> Tensor:
        return torch.arange(self.num_envs, device=self.device)

    def get_hindsight_labels(self, names: list[str]) -> dict[str, Tensor]:
        """As `Simulator.hindsight`, with the missions' labels `names`, which are valid only where `target` is."""
        slots, earlier_slots = self._step_arguments.relabelled_slots, self.get_rows("earlier_slots")
        completed_counts = self.get_rows("subgoal_index") * (self.get_rows("outcome") == FAILED)
        is_completed = torch.arange(earlier_slots.shape[1], device=self.device) < completed_counts[:, None]
        differs = is_completed & (self.get_rows("reached_objects")[:, : earlier_slots.shape[1]] != earlier_slots)
        index = self._env_indices, completed_counts, slots.clamp(min=0)
        is_relabelled = self.get_rows(RELABELLED + "mask")[index] & ~differs.any(dim=1)
        return {name: self.get_rows(RELABELLED + name)[index] for name in names} | {
            "target": torch.where(is_relabelled, slots, NO_INDEX),
            "rewards": self._step_arguments.object_rewards.clone(),
        }
