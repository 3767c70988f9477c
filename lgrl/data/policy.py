"""The protocols that collectors and `EpisodeSet.play` require of an agent."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from lgrl.data.missions import Missions
from lgrl.data.steps import Steps
from lgrl.envs.episodes import TimeStep
from lgrl.envs.simulator import Arrays
from lgrl.networks import Observation


class Policy(Protocol):
    """Takes and returns tensors on the CPU, except for its memory."""

    missions: Missions | None

    def create_initial_memory(self, num_envs: int) -> Tensor: ...

    def act(self, observation: Observation, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the greedy actions, and the memory after this step."""
        ...


class TrainingPolicy(Policy, Protocol):
    @property
    def privileged(self) -> tuple[str, ...]:
        """The privileged keys that its batches must have."""
        ...

    def explore(self, observation: Observation, memory: Tensor) -> Mapping[str, Tensor]:
        """As `act`, for training. Returns `action`, `next_memory`, and any other keys to store with the step."""
        ...

    def embed(self, mission_ids: Tensor) -> Tensor:
        """Returns the goal embeddings of `mission_ids`."""
        ...

    @property
    def reads_mission_vectors(self) -> bool:
        """Whether its batches must have `mission` or `mission_tokens`, and not only `mission_index`."""
        ...

    def get_mission_ids(self) -> list[Tensor]:
        """Returns the mission ids that it stores between batches, whose rows must stay in the instruction table."""
        ...

    def relabel(self, steps: Steps) -> Steps | None:
        """Called once for each new rollout. May return extra episodes to learn from, concatenated in one sequence."""
        ...


def convert_to_observation(arrays: Arrays, missions: Missions | None) -> dict[str, Tensor]:
    """Converts a simulator's `arrays` to a policy's input tensors."""
    observation = {key: torch.from_numpy(values) for key, values in arrays.items() if values.dtype.kind not in "OU"}
    return observation | missions.encode_texts(arrays["mission"].tolist()) if missions else observation


class GreedyActor:
    """Adapts a policy to `EpisodeSet.play`, and holds its memory for each environment."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._memory: Tensor | None = None

    @torch.no_grad()
    def __call__(self, time_step: TimeStep) -> np.ndarray:
        if self._memory is None:  # the first step has every environment
            self._memory = self._policy.create_initial_memory(len(time_step.env_indices))
        env_indices = torch.from_numpy(time_step.env_indices)
        action, memory = self._policy.act(
            convert_to_observation(time_step.observation, self._policy.missions), self._memory[env_indices]
        )
        self._memory[env_indices] = memory.to(self._memory)
        return action.numpy()
