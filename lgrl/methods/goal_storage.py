"""Goal states that the agent labels itself: frames from just before each success."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from lgrl.networks.odometry import FORWARD
from lgrl.networks.shapes import assign_in_place, copy_rows, resolve_size, select_indices

_RANDOM_RANGE = 2**62  # of integers that are reduced modulo a size that only the device knows


class GoalStates(NamedTuple):
    """The valid entries come first. The rest are padding."""

    frames: Tensor
    step_indices: Tensor  # into the flattened batch, of the step that reached each frame's goal
    valid: Tensor


class GoalStateFinder:
    """Selects the frame `offset` steps before the end of each successful episode, across rollouts.

    Offset 0 is the frame that the last action led to. A shorter episode gives its first frame. All arguments are
    [environment, step, ...].
    """

    def __init__(self, offset: int) -> None:
        self.offset = offset
        self.history: tuple[Tensor, ...] | None = None  # the last `offset` steps of the previous rollouts

    def __call__(self, image: Tensor, next_image: Tensor, is_init: Tensor, success: Tensor) -> Tensor:
        """Returns the frames without padding, in the order of `success.nonzero()`."""
        states = self.select_final_frames(image, next_image, is_init, success)
        return states.frames[states.valid]

    def select_final_frames(self, image: Tensor, next_image: Tensor, is_init: Tensor, success: Tensor) -> GoalStates:
        step_indices, valid = select_indices(success)
        if self.offset == 0:
            return GoalStates(next_image.flatten(0, 1).index_select(0, step_indices), step_indices, valid)
        ends, (image, is_init) = self._prepend_history(step_indices, image, is_init)
        frame_indices = torch.maximum(ends + 1 - self.offset, _find_episode_starts(is_init)[ends])
        return GoalStates(image.flatten(0, 1).index_select(0, frame_indices), step_indices, valid)

    def select_approach_frames(self, image: Tensor, is_init: Tensor, action: Tensor, reached: Tensor) -> GoalStates:
        """For navigation: those of the last `offset` frames in which the agent took the action that reached the goal.

        They show the goal from several distances. The last frame is excluded, as a low object is out of view by then.
        If that action does not move the agent, as `stop` does not, the forward steps before it are selected.
        """
        step_indices, is_reached = select_indices(reached)
        ends, (image, is_init, action) = self._prepend_history(step_indices, image, is_init, action)
        action = action.flatten()
        approach_action = action[ends].clamp(max=FORWARD)  # the actions after FORWARD do not move the agent
        candidates = ends[:, None] - torch.arange(1, self.offset, device=ends.device)
        is_selected = is_reached[:, None] & (candidates >= _find_episode_starts(is_init)[ends, None])
        is_selected &= action[candidates.clamp(min=0)] == approach_action[:, None]
        indices, valid = select_indices(is_selected, capacity=reached.numel() + len(reached) * self.offset)
        frames = image.flatten(0, 1).index_select(0, candidates.flatten()[indices].clamp(min=0))
        return GoalStates(frames, step_indices[indices // (self.offset - 1)], valid)

    def _prepend_history(self, step_indices: Tensor, *columns: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        """Returns `columns` with the history before them, and `step_indices` as flat indices into those."""
        if self.history is not None:
            step_indices = step_indices + (step_indices // columns[0].shape[1] + 1) * self.history[0].shape[1]
            columns = tuple(
                torch.cat([old.to(new.device), new], 1) for old, new in zip(self.history, columns, strict=True)
            )
        # The first step is repeated if there are too few, so that the history's shape is constant.
        indices = (torch.arange(-self.offset, 0, device=step_indices.device) + columns[0].shape[1]).clamp(min=0)
        pairs = zip(self.history or [None] * len(columns), columns, strict=True)
        self.history = tuple(assign_in_place(old, column.index_select(1, indices)) for old, column in pairs)
        return step_indices, columns


def _find_episode_starts(is_init: Tensor) -> Tensor:
    """For each step of the flattened batch, the flat index of the first step of its episode in its sequence."""
    indices = torch.arange(is_init.numel(), device=is_init.device).view(is_init.shape)
    return torch.where(is_init, indices, indices[:, :1]).cummax(dim=1).values.flatten()


class GoalStorage:
    """The newest `capacity` labelled frames, on the device that they came from.

    A frame may have any channels, and a label is an integer or a vector of integers.
    """

    def __init__(self, capacity: int, image_size: tuple[int, int]) -> None:
        self._capacity, self._added = capacity, torch.zeros((), dtype=torch.int64)
        # Allocated by the first `add`, so that an agent opens on a machine that could not train it.
        self._frames = torch.empty(0, *image_size, 3, dtype=torch.uint8)
        self._labels = torch.empty(0, dtype=torch.int64)

    @property
    def size(self) -> Tensor:
        """The number of stored frames, which unlike `len` is not read on the host."""
        return self._added.clamp(max=self._capacity)

    @property
    def labels(self) -> Tensor:
        return self._labels[: len(self)]

    def __len__(self) -> int:
        return int(self.size)

    def _allocate_storage(self, frames: Tensor, labels: Tensor) -> None:
        if not len(self._labels):
            row_count = self._capacity + 1  # padding is written to the last row
            self._frames = self._frames.new_empty(row_count, *self._frames.shape[1:3], frames.shape[3])
            self._frames[0] = 0  # which `sample` returns while the storage is empty
            self._labels = self._labels.new_zeros(row_count, *labels.shape[1:])
        self._frames, self._labels, self._added = (
            tensor.to(frames.device) for tensor in (self._frames, self._labels, self._added)
        )

    def add(self, frames: Tensor, labels: Tensor, mask: Tensor | None = None) -> None:
        """With `mask`, adds only the frames at which it is True."""
        self._allocate_storage(frames, labels)
        if mask is None:
            mask = torch.ones(len(frames), dtype=torch.bool, device=frames.device)
        positions = self._added + mask.cumsum(0) - 1
        self._added += mask.sum()
        is_retained = mask & (positions >= self._added - self._capacity)
        indices = torch.where(is_retained, positions % self._capacity, self._capacity)
        copy_rows(self._frames, indices, frames.to(self._frames))
        copy_rows(self._labels, indices, labels.to(self._labels))

    def sample(self, count: int) -> tuple[Tensor, Tensor]:
        size = self.size
        indices = torch.randint(resolve_size(size, _RANDOM_RANGE), (count,), device=size.device) % size.clamp(min=1)
        return self._frames.index_select(0, indices), self._labels.index_select(0, indices)

    def state_dict(self) -> dict[str, Any]:
        frames, labels = (rows[: len(self)].to("cpu", copy=True) for rows in (self._frames, self._labels))
        return {"frames": frames, "labels": labels, "added": int(self._added)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._added.zero_()
        if len(state["labels"]):
            self.add(state["frames"], state["labels"])
        self._added.fill_(state["added"])
