"""A task's simulator as a TorchRL environment with autoreset."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from torchrl.data import Bounded, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from lgrl.data.missions import Missions
from lgrl.data.steps import HINDSIGHT, NEXT
from lgrl.envs.autoreset import (
    apply_autoreset,
    assign_entries,
    get_done_mask,
    merge_step,
    sample_training_seeds,
    select_entries,
)
from lgrl.envs.simulator import NO_INDEX, Arrays
from lgrl.envs.task import Task
from lgrl.resumable import State

DONE_KEYS = ("terminated", "truncated", "done")
COLUMNS = ("reward", *DONE_KEYS)  # TorchRL requires these to have a last dimension of 1
# Takes the indices of the environments to reset and the run's generator, and returns the goal to request in each.
GoalSampler = Callable[[np.ndarray, np.random.Generator], Sequence[str]]


def set_specs(env: EnvBase, task: Task, observation: TensorDict) -> None:
    action_count, shape = len(task.actions), tuple(env.batch_size)
    env.action_spec = Bounded(-1, 1, (*shape, action_count)) if task.continuous else Categorical(action_count, shape)
    specs = {key: Unbounded(values.shape, dtype=values.dtype) for key, values in observation.items()}
    env.observation_spec, env.reward_spec = Composite(specs, shape=shape), Unbounded((*shape, 1))
    env.done_spec = Composite({key: Categorical(2, (*shape, 1), dtype=torch.bool) for key in DONE_KEYS}, shape=shape)


class TrainingEnv(EnvBase):
    """The keys of `Simulator.reset` form the observation. Those that only `Simulator.step` returns are under `next`."""

    def __init__(
        self,
        task: Task,
        num_envs: int,
        seed: int | np.random.SeedSequence,
        missions: Missions | None = None,
        privileged: Sequence[str] = (),
        goal_sampler: GoalSampler | None = None,
        state: State | None = None,
    ) -> None:
        """If `state` is a result of `state_dict`, replay its episodes up to the step at which it was saved."""
        super().__init__(batch_size=[num_envs])
        self._task, self._missions, self._privileged, self.goal_sampler = task, missions, privileged, goal_sampler
        self._simulator, self._env_indices = task.simulator(num_envs), np.arange(num_envs)
        self.is_closed = False  # otherwise TorchRL's collector never calls `close`
        self._seeds, self._lengths = np.zeros((2, num_envs), np.int64)
        self._returns, self._goals = np.zeros(num_envs), np.empty(num_envs, object)
        self._actions: deque[np.ndarray] = deque()  # of each step since the start of the oldest running episode
        self.seconds = 0.0  # the time spent in `step_and_maybe_reset`
        self._set_seed(seed)
        try:
            self._observation = (
                self._start_episodes(self._env_indices) if state is None else self._replay_episodes(state)
            )
        except BaseException:
            self._simulator.close()
            raise
        self._has_stepped = False
        set_specs(self, task, self._get_observation())

    def _set_seed(self, seed: int | np.random.SeedSequence | None) -> None:
        self._rng = np.random.default_rng(seed)

    def _start_episodes(self, env_indices: np.ndarray) -> Arrays:
        self._seeds[env_indices] = sample_training_seeds(self._rng, len(env_indices))
        goals = self.goal_sampler(env_indices, self._rng) if self.goal_sampler else None
        return self._reset_simulator(env_indices, goals)

    def _reset_simulator(self, env_indices: np.ndarray, goals: Sequence[str] | None) -> Arrays:
        observation = self._simulator.reset(env_indices, self._seeds[env_indices], goals)
        self._goals[env_indices], self._lengths[env_indices], self._returns[env_indices] = observation["goal"], 0, 0
        if self._missions:
            observation["mission_id"] = self._register_missions(observation["goal"], observation.pop("mission"))
        return observation | {"goal": self._get_goal_ids(observation["goal"])}

    def _register_missions(self, goals: np.ndarray, texts: np.ndarray) -> np.ndarray:
        """Add `texts` to the instruction table, and return their ids."""
        assert self._missions is not None
        self._missions.register_instructions(zip(goals.tolist(), texts.tolist(), strict=True))
        return self._missions.add_texts(texts.tolist())

    def get_mission_ids(self) -> list[torch.Tensor]:
        """Return the mission ids of the running episodes."""
        return [torch.from_numpy(self._observation["mission_id"])] if self._missions else []

    def _get_poses(self) -> np.ndarray:
        """Return a copy, since the simulator may update its array in place."""
        return self._simulator.get_poses(self._env_indices).copy()

    def _get_hindsight_labels(self, reward: np.ndarray) -> Arrays:
        labels, mission_ids = self._simulator.hindsight(self._env_indices, reward), np.zeros(len(reward), np.int64)
        texts, is_relabelled = labels.pop("mission"), labels["target"] != NO_INDEX
        mission_ids[is_relabelled] = self._register_missions(labels["goal"][is_relabelled], texts[is_relabelled])
        labels |= {"mission_id": mission_ids, "goal": self._get_goal_ids(labels["goal"])}
        return {HINDSIGHT + key: values for key, values in labels.items()}

    def _get_goal_ids(self, goals: np.ndarray) -> np.ndarray:
        return np.array([self._task.get_goal_id(goal) if goal else NO_INDEX for goal in goals.tolist()], np.int64)

    def _step_episodes(self, env_indices: np.ndarray, actions: np.ndarray) -> Arrays:
        step = self._simulator.step(env_indices, actions)
        self._lengths[env_indices] += 1
        self._returns[env_indices] += step["reward"]
        return step

    def state_dict(self) -> State:
        """Return each episode's seed, goal and actions. They determine its state, so no simulator state is saved."""
        arrays = {"seeds": self._seeds, "lengths": self._lengths, "actions": np.array(self._actions)}
        return {name: torch.tensor(array) for name, array in arrays.items()} | {
            "goals": self._goals.tolist() if self._task.targets else None,
            "random": self._rng.bit_generator.state,
        }

    def _replay_episodes(self, state: State) -> Arrays:
        self._rng.bit_generator.state, self._seeds = state["random"], state["seeds"].numpy().copy()
        self._actions, lengths = deque(state["actions"].numpy()), state["lengths"].numpy()
        observation = self._reset_simulator(self._env_indices, state["goals"])
        for remaining_steps, actions in zip(range(len(self._actions), 0, -1), self._actions, strict=True):
            if len(env_indices := self._env_indices[lengths >= remaining_steps]):
                entries = self._replay_step(env_indices, select_entries(observation, env_indices), actions[env_indices])
                assign_entries(observation, env_indices, entries)
        return observation

    def _replay_step(self, env_indices: np.ndarray, observation: Arrays, actions: np.ndarray) -> Arrays:
        if "expert_action" in self._privileged:  # the expert is stateful: it may follow a plan from an earlier step
            self._simulator.expert_action(env_indices)
        step = self._step_episodes(env_indices, actions)
        # An episode can end early, since an external environment may not be deterministic given its seed.
        return apply_autoreset(observation, step, lambda indices: self._start_episodes(env_indices[indices]))

    def _get_observation(self) -> TensorDict:
        last_action = self._actions[-1] if self._actions else self._task.make_zero_actions(len(self._env_indices))
        arrays = self._observation | {"last_action": last_action, "is_init": self._lengths == 0}
        if "expert_action" in self._privileged:
            arrays["expert_action"] = self._simulator.expert_action(self._env_indices)
        if "visible_goals" in self._privileged:
            arrays["visible_goals"] = self._simulator.locate_goals(self._env_indices)
        if "target_status" in self._privileged:
            arrays["target_status"] = self._simulator.get_target_status(self._env_indices)
        if "pose" in self._privileged:
            arrays["pose"] = self._get_poses()
        return self._to_tensordict(arrays)

    def _to_tensordict(self, arrays: Arrays) -> TensorDict:
        tensors = {
            key: torch.from_numpy(values[:, None] if key in COLUMNS else values) for key, values in arrays.items()
        }
        return TensorDict(tensors, self.batch_size)

    def _reset(self, tensordict: TensorDict | None, **options: Any) -> TensorDict:
        if self._has_stepped:
            self._observation, self._has_stepped = self._start_episodes(self._env_indices), False
        return self._get_observation()

    def _step_simulator(self, actions: np.ndarray) -> Arrays:
        step, self._has_stepped = self._step_episodes(self._env_indices, actions), True
        self._actions.append(actions)
        for _ in range(len(self._actions) - self._lengths.max()):
            self._actions.popleft()
        if "achieved" in self._privileged:
            step["achieved"] = self._get_goal_ids(self._simulator.achieved(self._env_indices))
        if "pose" in self._privileged:
            step["pose"] = self._get_poses()
        if "hindsight" in self._privileged:
            step |= self._get_hindsight_labels(step["reward"])
        step["done"], step["reward"] = get_done_mask(step), step["reward"].astype(np.float32)
        return step

    def _step(self, tensordict: TensorDict) -> TensorDict:
        step = self._step_simulator(tensordict.get("action").numpy())
        self._observation = merge_step(self._observation, step)
        return self._get_observation().update(self._to_tensordict({key: step[key] for key in COLUMNS}))

    def step_and_maybe_reset(self, tensordict: TensorDict) -> tuple[TensorDict, TensorDict]:
        """Override TorchRL's generic version, whose overhead is about as large as the simulator's step time."""
        start_time = time.perf_counter()
        step = self._step_simulator(tensordict.get("action").numpy())
        step |= {"episode_return": self._returns.astype(np.float32), "episode_length": self._lengths.copy()}
        # Not in place: `step` must keep the final observations, and `tensordict` shares memory with `_observation`.
        self._observation = apply_autoreset(self._observation, step, self._start_episodes, in_place=False)
        next_input = self._get_observation()
        for key, values in tensordict.items():  # the policy's outputs for its next step, such as its recurrent state
            if key.startswith(NEXT):
                next_input.set(key.removeprefix(NEXT), values)
        self.seconds += time.perf_counter() - start_time
        return tensordict.set("next", self._to_tensordict(step)), next_input

    def close(self, *, raise_if_closed: bool = True) -> None:
        self._simulator.close()
        super().close(raise_if_closed=raise_if_closed)
