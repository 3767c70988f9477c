"""The simulator on a CUDA device as a TorchRL environment with autoreset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor
from torchrl.envs import EnvBase

from lgrl.data.env import COLUMNS, DONE_KEYS, set_specs
from lgrl.data.missions import Missions
from lgrl.data.steps import HINDSIGHT, NEXT
from lgrl.envs.cuda.generation import RELABELLED
from lgrl.envs.cuda.simulator import DeviceSimulator
from lgrl.envs.navigation.base_task import BaseNavigationTask
from lgrl.envs.simulator import NO_INDEX, Arrays
from lgrl.resumable import State

_MISSION_KEYS = ["mission_id", "goal"]


class DeviceTrainingEnv(EnvBase):
    """It has the keys and the saved state of `TrainingEnv`. Its steps read no tensor, and keep all state in place.

    Its `reset` continues the running episodes. A collector that calls it before each rollout therefore holds no tensor
    of an earlier rollout, which a CUDA graph could not follow.
    """

    def __init__(
        self,
        task: BaseNavigationTask,
        num_envs: int,
        seed: int | np.random.SeedSequence,
        missions: Missions,
        privileged: Sequence[str] = (),
        state: State | None = None,
    ) -> None:
        super().__init__(batch_size=[num_envs], allow_done_after_reset=True)  # which skips a read of `done`
        self._task, self._missions, self._privileged = task, missions, privileged
        self.simulator = simulator = DeviceSimulator(task, num_envs, self._label_missions, "hindsight" in privileged)
        self.seconds = 0.0  # the device's time cannot be measured without waiting for it
        self._all = torch.ones(num_envs, dtype=torch.bool, device=simulator.device)
        self._returns = torch.zeros(num_envs, dtype=torch.float64, device=simulator.device)
        # A ring buffer of the actions of each step, long enough for any running episode.
        self._actions = torch.zeros(task.max_steps, num_envs, dtype=torch.uint8, device=simulator.device)
        self._step_count = torch.zeros(1, dtype=torch.int64, device=simulator.device)
        self._policy_state: dict[str, Tensor] = {}  # the policy's outputs for its next step
        self._set_seed(seed)
        if state is None:
            simulator.fill_pool(self._rng)
            simulator.reset(self._all)
            simulator.render(self._all)
        else:
            self._replay_episodes(state)
        set_specs(self, task, self._get_observation().exclude(*DONE_KEYS))

    def _set_seed(self, seed: int | np.random.SeedSequence | None) -> None:
        self._rng = np.random.default_rng(seed)

    def _label_missions(self, goals: np.ndarray, texts: np.ndarray) -> Arrays:
        self._missions.register_instructions(zip(goals.tolist(), texts.tolist(), strict=True))
        goal_ids = np.array(list(map(self._task.get_goal_id, goals.tolist())), np.int64)
        return {"mission_id": self._missions.add_texts(texts.tolist()), "goal": goal_ids}

    def refresh_pool(self, episode_count: int) -> None:
        self.simulator.refresh_pool(self._rng, episode_count)

    def get_mission_ids(self) -> list[Tensor]:
        """Return the mission ids of the running episodes and of the pool."""
        tensors = self.simulator.rows.tensors
        return [tensors[name].unique() for name in ("mission_id", RELABELLED + "mission_id") if name in tensors]

    def state_dict(self) -> State:
        seeds, lengths = (self.simulator.get_rows(name).to("cpu", copy=True) for name in ("seed", "step_count"))
        steps = torch.arange(-max(int(lengths.max()), 1), 0) + int(self._step_count)
        return {
            "seeds": seeds,
            "lengths": lengths,
            "actions": self._actions.cpu()[steps % len(self._actions)].long(),
            "goals": None,
            "random": self._rng.bit_generator.state,
            "pool": self.simulator.get_pool_state(),
            "row_length": self._missions.table.row_length,  # padding changes the rounding of sums
        }

    def _replay_episodes(self, state: State) -> None:
        simulator, self._rng.bit_generator.state = self.simulator, state["random"]
        self._missions.table.widen_rows(state["row_length"])
        simulator.load_pool_state(state["pool"])
        simulator.load_episodes(np.arange(simulator.num_envs), state["seeds"].numpy())
        simulator.render(self._all)
        lengths, history = state["lengths"].to(simulator.device), state["actions"].to(simulator.device)
        for remaining_steps, actions in zip(range(len(history), 0, -1), history, strict=True):
            self._step_episodes(actions, lengths >= remaining_steps)

    def _step_episodes(self, actions: Tensor, mask: Tensor) -> dict[str, Tensor]:
        step = self.simulator.step(actions, mask)
        self.simulator.render(mask)
        self._returns += step["reward"]
        self._actions.index_copy_(0, self._step_count % len(self._actions), actions[None].to(torch.uint8))
        self._step_count += 1
        return step

    def _copy_observations(self) -> dict[str, Tensor]:
        poses = {"pose": self.simulator.get_poses()} if "pose" in self._privileged else {}
        return self.simulator.copy_observations() | poses

    def _get_observation(self) -> TensorDict:
        simulator = self.simulator
        tensors = self._copy_observations() | {key: simulator.get_rows(key).clone() for key in _MISSION_KEYS}
        tensors["last_action"] = self._actions.index_select(0, (self._step_count - 1) % len(self._actions))[0].long()
        tensors["is_init"] = simulator.get_rows("step_count") == 0
        tensors |= {key: values.clone() for key, values in self._policy_state.items()}
        return self._to_tensordict(tensors | dict.fromkeys(DONE_KEYS, ~self._all))

    def _to_tensordict(self, tensors: dict[str, Tensor]) -> TensorDict:
        columns = {key: values[:, None] for key, values in tensors.items() if key in COLUMNS}
        return TensorDict(tensors | columns, self.batch_size)

    def _reset(self, tensordict: TensorDict | None, **options: Any) -> TensorDict:
        return self._get_observation()

    def _step(self, tensordict: TensorDict) -> TensorDict:
        simulator, step = self.simulator, self._step_episodes(tensordict.get("action"), self._all)
        step |= self._copy_observations() | {
            "reward": step["reward"].float(),
            "done": step["terminated"] | step["truncated"],
            "episode_return": self._returns.float(),
            "episode_length": simulator.get_rows("step_count").clone(),
        }
        if self._task.has_simple_goals:
            del step["subgoal"]
        if "hindsight" in self._privileged:
            labels = simulator.get_hindsight_labels(_MISSION_KEYS)
            is_relabelled = labels["target"] != NO_INDEX
            labels["mission_id"] *= is_relabelled
            labels["goal"] = torch.where(is_relabelled, labels["goal"], NO_INDEX)
            step |= {HINDSIGHT + key: values for key, values in labels.items()}
        return self._to_tensordict(step)

    def step_and_maybe_reset(self, tensordict: TensorDict) -> tuple[TensorDict, TensorDict]:
        """TorchRL's generic version reads `done` on the host."""
        step = self._step(tensordict)
        self.simulator.reset(done := step.get("done")[:, 0])
        self.simulator.render(done)
        self._returns.masked_fill_(done, 0)
        for key, values in tensordict.items():
            if key.startswith(NEXT):
                if (name := key.removeprefix(NEXT)) not in self._policy_state:
                    self._policy_state[name] = torch.empty_like(values)
                self._policy_state[name].copy_(values)
        return tensordict.set("next", step), self._get_observation()
