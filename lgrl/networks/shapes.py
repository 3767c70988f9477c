"""Selection with static shapes: results are padded to a fixed capacity, so an accelerator never waits for the host.

On the CPU, reading a count is free and computing on padding is not, so results have no padding there. The one switch
between the two paths is `is_host_readable`.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

_static_shapes_forced = False


@contextmanager
def force_static_shapes() -> Iterator[None]:
    """Makes CPU tensors take the padded path that all other devices take."""
    global _static_shapes_forced
    previous, _static_shapes_forced = _static_shapes_forced, True
    try:
        yield
    finally:
        _static_shapes_forced = previous


def is_host_readable(tensor: Tensor) -> bool:
    """Returns True if the training loop may read the values of `tensor` in Python."""
    return tensor.is_cpu and not _static_shapes_forced


def resolve_size(count: Tensor, capacity: int) -> int:
    """Returns the length of a dimension with `count` valid entries: at most `capacity`, and exactly that if static."""
    return min(int(count), capacity) if is_host_readable(count) else capacity


def select_indices(mask: Tensor, capacity: int | None = None) -> tuple[Tensor, Tensor]:
    """Replaces `nonzero`. Returns distinct indices into the flattened `mask`, and the mask's values at them.

    The True entries come first, in ascending order. Those beyond `capacity` are dropped.
    """
    mask = mask.flatten()
    indices = mask.nonzero()[:, 0] if is_host_readable(mask) else mask.argsort(descending=True, stable=True)
    indices = indices[:capacity]
    return indices, mask.index_select(0, indices)


def find_unique(values: Tensor) -> tuple[Tensor, Tensor]:
    """Replaces `unique` for a vector. Returns `indices` and `inverse`, such that `values[indices][inverse] == values`.

    `indices` has the first occurrence of each value, in ascending order of value, and then any padding.
    """
    if is_host_readable(values):
        _, first_indices, ranks = np.unique(values.numpy(), return_index=True, return_inverse=True)
        return torch.from_numpy(first_indices), torch.from_numpy(ranks)
    sorted_values, order = values.sort(stable=True)
    is_first = sorted_values.diff(prepend=sorted_values[:1] - 1) != 0
    inverse = torch.empty_like(order).scatter_(0, order, is_first.cumsum(0) - 1)
    return order.index_select(0, select_indices(is_first)[0]), inverse


def copy_rows(destination: Tensor, indices: Tensor, source: Tensor) -> None:
    """`destination[indices] = source`. It copies 8 bytes at a time if it can, as torch copies element by element."""
    destination, source = (rows.reshape(len(rows), destination[0].numel()) for rows in (destination, source))
    if source.dtype == torch.uint8 and source.is_contiguous() and not (source.shape[1] | source.storage_offset()) % 8:
        destination, source = destination.view(torch.int64), source.view(torch.int64)
    destination.index_copy_(0, indices, source)


def assign_in_place(state: Tensor | float | None, values: Tensor) -> Tensor:
    """Returns `state` overwritten with `values` if it can hold them, and otherwise `values`.

    A CUDA graph keeps addresses, so state that outlives a batch must not move to another tensor.
    """
    if isinstance(state, Tensor) and (state.shape, state.dtype, state.device) == (
        values.shape,
        values.dtype,
        values.device,
    ):
        return state.copy_(values)
    return values
