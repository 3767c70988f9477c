"""Collects rollouts from the simulator on a CUDA device, as one CUDA graph where the policy allows it."""

import time

import torch
from torch import Tensor

from lgrl.data.collection import RolloutCollector
from lgrl.data.device_env import DeviceTrainingEnv
from lgrl.data.policy import TrainingPolicy
from lgrl.data.steps import Steps
from lgrl.envs.cuda.graph import CapturedFunction
from lgrl.resumable import State


class DeviceCollector(RolloutCollector):
    env: DeviceTrainingEnv
    resets_before_rollout = True

    def __init__(
        self,
        env: DeviceTrainingEnv,
        policy: TrainingPolicy,
        rollout_steps: int,
        state: State | None,
        pool_refresh: int,
        is_captured: bool,
    ) -> None:
        super().__init__(env, policy, rollout_steps, state)
        self._refresh_count = pool_refresh * rollout_steps
        self._graph = CapturedFunction(self._collect_tensors) if is_captured else None

    @property
    def env_device(self) -> torch.device:
        return self.env.simulator.device

    def _collect_tensors(self) -> dict[str, Tensor]:
        return dict(super().collect_rollout().items())

    def collect_rollout(self) -> Steps:
        """The CPU generates the pool's new episodes while the device still works on the previous update.

        Uploading them waits for the device. That time is in neither entry of `seconds`, so it is logged as learning.
        """
        simulator, missions = self.env.simulator, self._policy.missions
        assert missions is not None
        previous_seconds = simulator.generation_seconds
        self.env.refresh_pool(self._refresh_count)
        generation_seconds, start_time = simulator.generation_seconds - previous_seconds, time.perf_counter()
        tensors = self._graph(key=missions.table.get_layout()) if self._graph else self._collect_tensors()
        self._memory = tensors["next_memory"][:, -1].clone()
        self.seconds = {"simulate": generation_seconds, "act": time.perf_counter() - start_time}
        return Steps(tensors, tensors["done"].shape)
