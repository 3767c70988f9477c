"""Running means, which stay on their device and are read once per logging interval."""

import torch
from torch import Tensor

from lgrl.networks.precision import to_double
from lgrl.networks.shapes import is_host_readable


class RunningMeans:
    def __init__(self) -> None:
        self._sums: dict[str, tuple[float, int]] = {}  # each metric's total and count
        self._device_sums: dict[str, tuple[Tensor, Tensor]] = {}  # updated in place, which a CUDA graph can replay

    def add(self, name: str, values: Tensor | float, mask: Tensor | None = None) -> None:
        """Each element of `values` is one measurement. With `mask`, of the same shape, only where that is True."""
        total: Tensor | float = values
        count: Tensor | int = 1
        if isinstance(values, Tensor):
            values = values.detach() if mask is None else values.detach().masked_fill(~mask, 0)
            total, count = (
                to_double(values.sum() if values.dim() else values),
                values.numel() if mask is None else mask.sum(),
            )
            if not is_host_readable(total):
                if name not in self._device_sums:
                    self._device_sums[name] = total.new_zeros(()), total.new_zeros((), dtype=torch.int64)
                self._device_sums[name][0].add_(total)
                self._device_sums[name][1].add_(count)
                return
        self._add_on_host(name, total, count)

    def _add_on_host(self, name: str, total: Tensor | float, count: Tensor | int) -> None:
        """Python adds scalars faster than torch."""
        previous_total, previous_count = self._sums.get(name, (0.0, 0))
        self._sums[name] = previous_total + float(total), previous_count + int(count)

    def state_dict(self) -> dict[str, tuple[float, int]]:
        for name, (total, count) in self._device_sums.items():
            self._add_on_host(name, total, count)
            total.zero_()
            count.zero_()
        return dict(self._sums)

    def load_state_dict(self, state: dict[str, tuple[float, int]]) -> None:
        self._sums.update(state)

    def pop(self) -> dict[str, float]:
        """Returns the means since the last call, for the metrics that have a measurement."""
        means = {name: total / count for name, (total, count) in self.state_dict().items() if count}
        self._sums.clear()
        return means
