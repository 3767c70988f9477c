"""The DataModule for off-policy agents: it stores new steps in a replay buffer, and samples sequences."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from lgrl.data.policy import TrainingPolicy
from lgrl.data.rollouts import Rollouts
from lgrl.data.sequence_buffer import SequenceBuffer, Sequences, get_written_values
from lgrl.data.steps import Steps
from lgrl.envs.task import Task
from lgrl.errors import UserError, require_fraction, require_not_negative, require_positive
from lgrl.resumable import State

_SCALAR_BYTES_PER_ROW = 40  # the reward, flags and ids


class ReplayBatch(NamedTuple):
    new_steps: Steps
    samples: list[Sequences]  # one for each update

    def to(self, device: torch.device) -> ReplayBatch:
        return ReplayBatch(
            self.new_steps.to(device),
            [sequences._replace(window=sequences.window.to(device)) for sequences in self.samples],
        )


class Replay(Rollouts):
    """Experience for off-policy agents.

    Args:
        capacity: Frames that the buffer holds.
        sequence_length: Steps in each sampled sequence.
        batch_size: Sequences in each update.
        steps_per_update: Environment steps for each update.
        learning_starts: Environment steps before the first update.
        relabelled: The fraction of each update's sequences that are relabelled, if a method relabels any.
    """

    def __init__(
        self,
        task: Task,
        policy: TrainingPolicy,
        seed: int = 0,
        num_envs: int = 32,
        rollout_steps: int = 4,
        capacity: int = 100_000,
        sequence_length: int = 8,
        batch_size: int = 32,
        steps_per_update: int = 128,
        learning_starts: int = 1000,
        relabelled: float = 0.25,
        **rollout_settings: Any,
    ) -> None:
        super().__init__(task, policy, seed, num_envs, rollout_steps, **rollout_settings)
        require_positive(sequence_length=sequence_length, batch_size=batch_size, steps_per_update=steps_per_update)
        require_not_negative(learning_starts=learning_starts)
        require_fraction(relabelled=relabelled)
        if capacity < (min_capacity := num_envs * max(2 * rollout_steps, sequence_length + 1)):
            raise UserError(
                f"data.capacity must be at least {min_capacity} for {num_envs} environments, not {capacity}."
            )
        self.capacity, self.sequence_length, self.batch_size = capacity, sequence_length, batch_size
        self.steps_per_update, self.learning_starts = steps_per_update, learning_starts
        self.replay: SequenceBuffer | None = None
        self.relabelled_replay: SequenceBuffer | None = None
        self._relabelled_count = min(round(relabelled * batch_size), batch_size - 1)
        self._relabelled_capacity = max(round(relabelled * capacity), 2 * (sequence_length + 1))
        self._rollout_count = 1
        self._collected_steps = 0
        self._loaded_states: State = {}  # each buffer's state, until the first rollout defines the keys

    def set_rollout_count(self, rollout_count: int) -> None:
        """Sets the number of rollouts in each batch. The number of updates per batch does not change."""
        self._rollout_count = rollout_count

    def _get_buffer_states(self, get_state: Callable[[SequenceBuffer], State]) -> dict[str, State]:
        buffers = {"replay": self.replay, "relabelled": self.relabelled_replay}
        return self._loaded_states | {name: get_state(buffer) for name, buffer in buffers.items() if buffer}

    def _get_mission_ids(self) -> list[torch.Tensor]:
        states = self._get_buffer_states(SequenceBuffer.get_state_view).values()
        columns = [(state, key) for state in states for key in state["rows"] if key.endswith("mission_id")]
        return super()._get_mission_ids() + [get_written_values(state, key) for state, key in columns]

    def replay_state_dict(self) -> State:
        states, texts = self._get_buffer_states(SequenceBuffer.state_dict), []
        if missions := self.policy.missions:
            for state in states.values():
                texts += missions.get_texts(get_written_values(state, "mission_id").unique().tolist())
        return states | {"collected": self._collected_steps, "missions": texts}

    def load_replay_state_dict(self, state: State) -> None:
        self._collected_steps = state["collected"]
        self._loaded_states = {name: state[name] for name in ("replay", "relabelled") if state.get(name)}
        if missions := self.policy.missions:
            missions.add_texts(state["missions"])

    def estimate_replay_bytes(self) -> int:
        observation_bytes = sum(
            math.prod(space.shape) * space.dtype.itemsize for space in self.task.observation_space.values()
        )
        action_bytes, memory_bytes = (
            2 * self.task.make_zero_actions(1).nbytes,
            self.policy.create_initial_memory(1).nbytes,
        )
        row_count = self.capacity + self._relabelled_capacity * ("hindsight" in self.policy.privileged)
        return row_count * (observation_bytes + action_bytes + memory_bytes + _SCALAR_BYTES_PER_ROW)

    def _create_buffer(self, name: str, example: Steps, capacity: int) -> SequenceBuffer:
        buffer = SequenceBuffer(example, capacity, self.sequence_length)
        if name in self._loaded_states:
            buffer.load_state_dict(self._loaded_states.pop(name))
        return buffer

    def _store_rollout(self, rollout: Steps) -> None:
        self.replay = self.replay or self._create_buffer("replay", rollout, self.capacity)
        self.replay.extend(rollout)
        episodes = self.policy.relabel(rollout)
        if self.relabelled_replay is None and (episodes is not None or "relabelled" in self._loaded_states):
            self.relabelled_replay = self._create_buffer("relabelled", rollout[:1], self._relabelled_capacity)
        if self.relabelled_replay and episodes is not None:
            # A step can take two rows, and one write must not wrap around the ring buffer onto itself.
            self.relabelled_replay.extend(episodes[:, -(self._relabelled_capacity // 2) :])

    def _sample_sequences(self) -> Sequences:
        assert self.replay is not None
        if not (self.relabelled_replay and self.relabelled_replay.can_sample and self._relabelled_count):
            return self.replay.sample(self.batch_size)
        original = self.replay.sample(self.batch_size - self._relabelled_count)
        return original._replace(
            window=original.window.concatenate(self.relabelled_replay.sample(self._relabelled_count).window)
        )

    def collect_batch(self) -> ReplayBatch:
        rollouts = [self.collect_rollout() for _ in range(self._rollout_count)]
        if not rollouts[0]["memory"].is_cpu:
            rollouts = [rollout.to("cpu") for rollout in rollouts]
        for rollout in rollouts:
            self._store_rollout(rollout)
        assert self.replay is not None
        new_steps: Any = rollouts[0] if len(rollouts) == 1 else torch.cat(rollouts, dim=1)  # type: ignore[arg-type]
        previous_steps, self._collected_steps = self._collected_steps, self._collected_steps + rollouts[0].numel()
        update_count = self._collected_steps // self.steps_per_update - previous_steps // self.steps_per_update
        is_learning = self._collected_steps >= self.learning_starts and self.replay.can_sample
        samples = (self._sample_sequences() for _ in range(update_count if is_learning else 0))
        return ReplayBatch(
            self._encode_instructions(new_steps),
            [sequences._replace(window=self._encode_instructions(sequences.window)) for sequences in samples],
        )
