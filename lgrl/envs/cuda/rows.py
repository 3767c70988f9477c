"""The arrays of many episodes in one buffer on the device, so that one kernel can copy an episode between rows."""

import math

import numpy as np
import torch
from torch import Tensor

from lgrl.envs.navigation.cuda.transitions import CopyArguments
from lgrl.envs.simulator import Arrays

FIELDS = "fields"  # the only array that has an axis, the subgoal, before its rows
_ROW_MULTIPLE = 8  # so that each array's offset is aligned for any dtype


class EpisodeRows:
    """`tensors` has the keys, dtypes and shapes of `example`, with at least `row_count` rows."""

    def __init__(self, example: Arrays, row_count: int, device: torch.device) -> None:
        row_count, layout, ranges, size = math.ceil(row_count / _ROW_MULTIPLE) * _ROW_MULTIPLE, [], {}, 0
        for name, values in example.items():
            start = size
            for plane in values if name == FIELDS else [values]:
                layout.append((size, plane[0].nbytes))
                size += row_count * plane[0].nbytes
            ranges[name] = slice(start, size)
        self._buffer = torch.zeros(size, dtype=torch.uint8, device=device)
        self._layout, self.tensors = torch.tensor(layout, device=device), dict[str, Tensor]()
        for name, values in example.items():
            shape = list(values.shape)
            shape[name == FIELDS] = row_count
            self.tensors[name] = self._buffer[ranges[name]].view(torch.from_numpy(values).dtype).view(shape)

    def upload_episodes(self, rows: np.ndarray, episodes: Arrays) -> None:
        indices = torch.tensor(rows, device=self._buffer.device)
        for name, values in episodes.items():
            if values.size:
                self.tensors[name].index_copy_(
                    int(name == FIELDS), indices, torch.from_numpy(values).to(indices.device)
                )

    def create_copy_arguments(self, mask: Tensor, source_rows: Tensor) -> CopyArguments:
        return CopyArguments(self._buffer, self._layout, mask, source_rows)
