"""Replays a function as a CUDA graph."""

import logging
from collections.abc import Callable, Hashable
from typing import Any

from lgrl.process_state import preserve_start_method

with preserve_start_method():
    from tensordict.nn import CudaGraphModule

logging.getLogger("tensordict").setLevel(logging.WARNING)  # it reports each capture


class CapturedFunction:
    """The first two calls run `function`. Later ones replay its kernels without its Python code, on new arguments.

    So `function` must not read a tensor's values, and must update all of its state in place. Its arguments and results
    are tensors, or dictionaries of them.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._graph: Any = None
        self._key: Hashable = None

    def __call__(self, *arguments: Any, key: Hashable = None) -> Any:
        """`key` identifies the addresses and shapes of the tensors that `function` reads. A change recaptures it."""
        if self._graph is None or key != self._key:
            self._graph, self._key = CudaGraphModule(self._function, warmup=2), key
        return self._graph(*arguments)
