"""A TorchRL replay buffer that samples sequences of steps with arbitrary keys.

Each environment has a ring buffer with one row per frame. An episode's final frame gets its own row, so the row after
any step holds its next frame, and no frame is stored twice.
"""

from typing import Any, NamedTuple

import torch
from tensordict import TensorDict
from torch import Tensor
from torchrl.data import ReplayBuffer, TensorStorage
from torchrl.data.replay_buffers.samplers import Sampler
from torchrl.data.replay_buffers.writers import Writer

from lgrl.data.steps import NEXT, Steps
from lgrl.resumable import State

_TRANSITION_KEYS = ("reward", "terminated", "truncated", "done", "success", "valid")  # zero in the row of a final frame


class Sequences(NamedTuple):
    window: Steps  # one step longer than the sequences, to bootstrap from
    observation_keys: tuple[str, ...]  # the keys that have a `next_`

    @property
    def steps(self) -> Steps:
        window, (count, length) = self.window, self.window.batch_size
        steps = {key: values[:, :-1] for key, values in window.items()}
        return Steps(steps | {NEXT + key: window[key][:, 1:] for key in self.observation_keys}, (count, length - 1))


class _RowStorage(TensorStorage):
    """Copies whole rows. TorchRL's indexing goes byte by byte, which takes several times as long for frames."""

    def __init__(self, columns: dict[str, Tensor], size: int) -> None:
        super().__init__(TensorDict(columns, [size]))
        self.columns = columns

    def set(self, cursor: Tensor, data: TensorDict, **_: Any) -> None:
        rows = cursor.flatten().numpy()
        for key, column in self.columns.items():
            column.numpy()[rows] = data.get(key).numpy().reshape(len(rows), *column.shape[1:])

    def get(self, index: Tensor) -> Steps:
        flat_indices, shape = index.flatten(), index.shape
        return Steps(
            {key: rows.index_select(0, flat_indices).unflatten(0, shape) for key, rows in self.columns.items()}, shape
        )


class _Stateless:
    """The writer's `written` is all the state that there is, and `SequenceBuffer` saves it."""

    def _empty(self, **_: Any) -> None:
        pass

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        pass

    def dumps(self, path: Any) -> None:
        pass

    def loads(self, path: Any) -> None:
        pass


class _RingWriter(_Stateless, Writer):
    """Writes a rollout, [environment, step], to each environment's ring buffer."""

    def __init__(self, num_envs: int, ring_size: int) -> None:
        super().__init__()
        self.ring_size, self.written = ring_size, torch.zeros(num_envs, dtype=torch.int64)

    def extend(self, steps: Steps) -> Tensor:
        done = steps["done"]
        row_counts = 1 + done
        positions = self.written[:, None] + row_counts.cumsum(dim=1) - row_counts
        first_row = torch.arange(len(positions))[:, None] * self.ring_size
        self._storage.set(rows := first_row + positions % self.ring_size, steps)
        if done.any():
            final_frames = steps[done].get_next_step()
            final_frames.update({key: torch.zeros_like(final_frames[key]) for key in _TRANSITION_KEYS})
            self._storage.set((first_row + (positions + 1) % self.ring_size)[done], final_frames)
        self.written += row_counts.sum(dim=1)
        return rows.flatten()

    def add(self, step: Steps) -> Tensor:
        return self.extend(step.unsqueeze(1))


class _WindowSampler(_Stateless, Sampler):
    """Samples windows with a uniform start, which may span episodes.

    TorchRL's SliceSampler stays within an episode, so it skips short episodes and undersamples final steps.
    """

    def __init__(self, writer: _RingWriter, length: int) -> None:
        super().__init__()
        self._writer, self.length = writer, length

    @property
    def window_counts(self) -> Tensor:
        """The number of windows in each environment's ring buffer."""
        return (self._writer.written.clamp(max=self._writer.ring_size) - self.length + 1).clamp(min=0)

    def sample(self, storage: TensorStorage, batch_size: int) -> tuple[Tensor, dict[str, Any]]:
        window_counts, written, ring_size = self.window_counts, self._writer.written, self._writer.ring_size
        env_indices = torch.multinomial(window_counts.double(), batch_size, replacement=True)
        offsets = (torch.rand(batch_size, dtype=torch.float64) * window_counts[env_indices]).long()
        rows = (written[env_indices] - self.length - offsets)[:, None] + torch.arange(self.length)
        return env_indices[:, None] * ring_size + rows % ring_size, {}


class SequenceBuffer:
    def __init__(self, example: Steps, capacity: int, length: int) -> None:
        num_envs = len(example)
        self._writer = writer = _RingWriter(num_envs, capacity // num_envs)
        self._sampler, size = _WindowSampler(writer, length + 1), num_envs * writer.ring_size
        self._observation_keys = tuple(key.removeprefix(NEXT) for key, _ in example.items() if key.startswith(NEXT))
        # Pages are committed only as rows are written.
        self.columns = {
            key: torch.empty(size, *values.shape[2:], dtype=values.dtype)
            for key, values in example.items()
            if not key.startswith(NEXT)
        }
        self.buffer = ReplayBuffer(storage=_RowStorage(self.columns, size), sampler=self._sampler, writer=writer)

    @property
    def can_sample(self) -> bool:
        return bool(self._sampler.window_counts.any())

    def extend(self, steps: Steps) -> None:
        self.buffer.extend(steps)

    def sample(self, count: int) -> Sequences:
        return Sequences(self.buffer.sample(count), self._observation_keys)

    def get_state_view(self) -> State:
        """As `state_dict`, but without copying."""
        written, ring_size = self._writer.written, self._writer.ring_size
        used_rows = min(int(written.max()), ring_size)
        rows = {key: column.unflatten(0, (-1, ring_size))[:, :used_rows] for key, column in self.columns.items()}
        return {"written": written, "rows": rows}

    def state_dict(self) -> State:
        """Returns only the rows that are in use, as [environment, row]."""
        state = self.get_state_view()
        if state["written"].max() < self._writer.ring_size:  # saving a view would save its whole storage
            state["rows"] = {key: rows.clone() for key, rows in state["rows"].items()}
        return state

    def load_state_dict(self, state: State) -> None:
        """A key that is missing from `state` is set to zero."""
        self._writer.written.copy_(state["written"])
        used_rows = state["rows"]["valid"].shape[1]
        for key, column in self.columns.items():
            column.unflatten(0, (-1, self._writer.ring_size))[:, :used_rows] = state["rows"].get(key, 0)


def get_written_values(state: State, key: str) -> Tensor:
    """Returns the values of `key` in the written rows of a buffer's `state_dict`."""
    values = state["rows"][key]
    return values[torch.arange(values.shape[1]) < state["written"][:, None]]
