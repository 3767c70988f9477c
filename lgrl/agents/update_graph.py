"""Replays all the updates on one rollout as a CUDA graph."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from lgrl.agents.agent import Agent
from lgrl.data import Steps
from lgrl.envs.cuda.graph import CapturedFunction


class UpdateGraph:
    """A replay runs no Python code, so this advances the counters that the host keeps."""

    def __init__(self, agent: Agent, learn: Callable[[Steps], None]) -> None:
        self._agent, self._learn, self._graph = agent, learn, CapturedFunction(self._learn_from_tensors)
        self._optimizer_progress = agent.trainer.fit_loop.epoch_loop.manual_optimization.optim_step_progress.total
        self._increments: np.ndarray | None = None

    def _get_counters(self) -> np.ndarray:
        return np.array([self._agent.env_steps, self._agent.updates, self._optimizer_progress.completed])

    def __call__(self, steps: Steps) -> None:
        agent, progress, counters = self._agent, self._optimizer_progress, self._get_counters()
        self._graph(dict(steps.items()), key=agent.require_missions().table.get_layout())
        if self._increments is None:  # the first call only runs the function
            self._increments = self._get_counters() - counters
        agent.env_steps, agent.updates, progress.completed = (counters + self._increments).tolist()
        progress.ready = progress.completed

    def _learn_from_tensors(self, tensors: dict[str, Tensor]) -> None:
        """Fused Adam is always capturable, but requires this flag, which a checkpoint must not keep."""
        groups = [group for optimizer in self._agent.trainer.optimizers for group in optimizer.param_groups]
        for group in groups:
            group["capturable"] = tensors["done"].is_cuda and torch.cuda.is_current_stream_capturing()
        self._learn(Steps(tensors, tensors["done"].shape))
        for group in groups:
            group["capturable"] = False
