"""Detects a non-finite loss or gradient without reading the device at each update."""

import math

import torch
from torch import Tensor

from lgrl.errors import UserError
from lgrl.networks.precision import to_double
from lgrl.networks.shapes import assign_in_place, is_host_readable


class DivergenceMonitor:
    """Keeps the values of the first non-finite update until `raise_if_diverged` reads them."""

    def __init__(self) -> None:
        self._record: Tensor | None = None  # the arguments of `record`, stacked

    def record(self, is_finite: Tensor, loss: Tensor, gradient_norm: Tensor, env_steps: Tensor) -> None:
        if is_host_readable(is_finite) and is_finite:
            return
        record = torch.stack([to_double(value.reshape(())) for value in (is_finite, loss, gradient_norm, env_steps)])
        if self._record is not None:
            record = torch.where(self._record[0].to(record) > 0, record, self._record.to(record))
        self._record = assign_in_place(self._record, record)

    def raise_if_diverged(self) -> None:
        if self._record is None:
            return
        is_finite, loss, gradient_norm, env_steps = self._record.tolist()
        if not is_finite:
            cause = f"The loss's gradient became {gradient_norm}" if math.isfinite(loss) else f"The loss became {loss}"
            raise UserError(
                f"{cause} at step {int(env_steps):,}. The last good checkpoint is kept. Try a lower learning rate."
            )
