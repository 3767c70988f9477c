"""Collects rollouts from a training policy with a TorchRL collector."""

import time
from collections.abc import Mapping

import torch
from tensordict import TensorDict
from torchrl.collectors import Collector

from lgrl.data.env import COLUMNS, TrainingEnv
from lgrl.data.missions import add_mission_vectors
from lgrl.data.policy import TrainingPolicy
from lgrl.data.steps import NEXT, Steps
from lgrl.networks.shapes import select_indices
from lgrl.resumable import State


class RolloutCollector:
    """The policy's memory is a key of the batch: each step's `memory` is the previous step's `next_memory`."""

    resets_before_rollout = False

    def __init__(
        self, env: TrainingEnv, policy: TrainingPolicy, rollout_steps: int, state: State | None = None
    ) -> None:
        self.env, self._policy = env, policy
        self._memory = policy.create_initial_memory(env.numel())  # at the start of the next rollout
        if state is not None:
            self._memory = state["memory"].to(self._memory)
        self._goal_embeddings: torch.Tensor | None = None  # of each environment's mission
        self._with_vectors = policy.reads_mission_vectors
        self._is_initialising = True  # `Collector` calls the policy once, which must not advance the RNG
        self._collector = Collector(
            env,
            self._act,
            frames_per_batch=env.numel() * rollout_steps,
            trust_policy=True,
            reset_at_each_iter=self.resets_before_rollout,
            # Fresh tensors for each batch, and no unneeded per-step work.
            use_buffers=False,
            no_cuda_sync=True,
            return_same_td=True,
            track_traj_ids=False,
            auto_register_policy_transforms=False,
        )
        self._is_initialising = False
        self.seconds = {"simulate": 0.0, "act": 0.0}  # of the latest rollout

    @property
    def env_device(self) -> torch.device:
        return torch.device("cpu")

    def _act(self, step: TensorDict) -> TensorDict:
        if self._is_initialising:
            return step.set("action", step.get("last_action"))
        memory = step.setdefault("memory", self._memory)
        outputs = self._run_policy(dict(step.items()), memory)
        for key, values in outputs.items():
            step.set(key, values.to(self.env_device) if key == "action" else values)
        return step

    @torch.no_grad()
    def _run_policy(self, observation: dict[str, torch.Tensor], memory: torch.Tensor) -> Mapping[str, torch.Tensor]:
        return self._policy.explore(self._encode_instructions(observation), memory)

    def _encode_instructions(self, observation: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        """Encoding tokens costs about as much as encoding a frame, so a rollout embeds each episode's mission once."""
        missions = self._policy.missions
        if not (missions and missions.reads_tokens):
            return add_mission_vectors(observation, missions, self._with_vectors)
        observation = add_mission_vectors(observation, missions, with_vectors=False)
        if self._goal_embeddings is None:
            self._goal_embeddings = self._policy.embed(observation["mission_id"])
        elif len(env_indices := select_indices(observation["is_init"])[0]):  # embedding the padding changes nothing
            self._goal_embeddings[env_indices] = self._policy.embed(observation["mission_id"][env_indices])
        return observation | {"goal_embedding": self._goal_embeddings}

    def get_mission_ids(self) -> list[torch.Tensor]:
        return self.env.get_mission_ids()

    def collect_rollout(self) -> Steps:
        """Returns the next rollout, without its missions' vectors."""
        self._goal_embeddings = None  # the weights have changed
        start_time, self.env.seconds = time.perf_counter(), 0.0
        rollout = self._collector.next()
        self.seconds = {"simulate": self.env.seconds, "act": time.perf_counter() - start_time - self.env.seconds}
        steps = {key: values for key, values in rollout.items() if key not in ("next", "collector", *COLUMNS)}
        for key, values in rollout.get("next").items():
            steps[NEXT + key if key in steps else key] = values[..., 0] if key in COLUMNS else values
        self._memory = steps["next_memory"][:, -1].clone()
        return Steps(steps | {"valid": torch.ones_like(steps["done"])}, rollout.batch_size)

    def state_dict(self) -> State:
        return {"env": self.env.state_dict(), "memory": self._memory.cpu()}

    def close(self) -> None:
        self._collector.shutdown()
