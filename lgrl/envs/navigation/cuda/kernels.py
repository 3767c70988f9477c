"""Compiles a `rule` as a kernel for the device of its tensors: with numba-cuda-mlir for CUDA, or with Numba.

The CPU target is slow. It exists so that the kernels can be tested on any machine.

numba-cuda-mlir 0.7 differs from Python in two ways that a kernel must avoid. `len(array)` counts the elements along all
axes, so write `array.shape[0]`. An integer's truth value is its lowest bit, so write `count > 0`.
"""

import importlib.util
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import torch
from numba.extending import is_jitted

from lgrl.envs.navigation.compiling import SOURCE_DIGEST, compiled, compute_source_digest
from lgrl.errors import UserError

_KERNEL_DIGEST = compute_source_digest(Path(__file__).parent.glob("*.py"))
_WARP_SIZE, _BLOCK_SIZE = 32, 128  # in threads. A kernel with one thread for each environment gets more, smaller blocks

warnings.filterwarnings("ignore", r"(?s).*Grid size \d+ will likely result in GPU under-utilization")


def get_device() -> torch.device:
    """Return the device on which the kernels run, or raise `UserError` with everything that is missing."""
    missing = [] if torch.cuda.is_available() else ["an NVIDIA GPU that torch can use"]
    if importlib.util.find_spec("numba_cuda_mlir") is None:
        missing.append("the cuda extra (pip install 'lgrl[cuda]')")
    if missing:
        raise UserError(f"The backend cuda needs {' and '.join(missing)}. The backend batched runs on the CPU.")
    return torch.device("cuda", torch.cuda.current_device())


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply `function` to the leaves of nested named tuples."""
    return type(value)(*(map_leaves(function, item) for item in value)) if isinstance(value, tuple) else function(value)


def upload_arrays(value: Any, device: torch.device) -> Any:
    """Replace each array in the nested named tuples `value` by a copy on `device`."""
    return map_leaves(lambda leaf: torch.tensor(leaf, device=device) if hasattr(leaf, "flags") else leaf, value)


def _clone_function(function: Any, name: str, **new_globals: Any) -> FunctionType:
    clone = FunctionType(function.__code__, function.__globals__ | new_globals, name, function.__defaults__)
    clone.__qualname__ = name  # from which both compilers derive their caches' file names
    return clone


@cache
def _compile_device_function(function: Any, fastmath: bool) -> Any:
    """numba-cuda-mlir cannot call Numba's functions, so this compiles `function` and its callees from source."""
    from numba_cuda_mlir import cuda

    source = function.py_func
    if "len" in source.__code__.co_names:
        raise TypeError(f"{source.__name__} must use shape[0]: numba-cuda-mlir 0.7 compiles len(array) as array.size.")
    values = {name: source.__globals__.get(name) for name in source.__code__.co_names}
    callees = {name: _compile_device_function(value, fastmath) for name, value in values.items() if is_jitted(value)}
    return cuda.jit(device=True, fastmath=fastmath)(_clone_function(source, source.__name__, **callees))


run_thread: Any = None  # `compile_kernel` binds these two in its copies of the following functions
cuda: Any = None


def _run_threads_on_cpu(env_count, threads_per_env, arguments):  # type: ignore[no-untyped-def]
    for env in range(env_count):
        for thread in range(threads_per_env):
            run_thread(env, thread, arguments)


def _run_threads_on_cuda(env_count, threads_per_env, arguments):  # type: ignore[no-untyped-def]
    index = cuda.grid(1)
    if index < env_count * threads_per_env:
        run_thread(index // threads_per_env, index % threads_per_env, arguments)


@cache
def compile_kernel(function: Any, device_type: str, fastmath: bool) -> Any:
    name = f"{function.__name__}_{_KERNEL_DIGEST}"
    if device_type == "cpu":
        return compiled(_clone_function(_run_threads_on_cpu, name, run_thread=function))
    from numba_cuda_mlir import cuda

    device_function = _compile_device_function(function, fastmath)
    kernel = _clone_function(
        _run_threads_on_cuda, f"{name}_cuda_{SOURCE_DIGEST}", run_thread=device_function, cuda=cuda
    )
    return cuda.jit(cache=True, fastmath=fastmath)(kernel)


def _create_array_view(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    if value.is_cpu:
        return value.numpy()
    from numba_cuda_mlir import cuda

    return cuda.as_cuda_array(value, sync=False)


class Kernel:
    """Calls the rule `function(env, thread, arguments)` for each environment and thread, in any order.

    `arguments` is a named tuple of scalars, tensors and named tuples. The tensors are bound by address.
    """

    def __init__(
        self, function: Any, arguments: Any, device: torch.device, threads_per_env: int = 1, fastmath: bool = False
    ) -> None:
        self.function, self.arguments, self.fastmath = function, arguments, fastmath
        self._device, self.threads_per_env = device, threads_per_env
        self._views = map_leaves(_create_array_view, arguments)

    def launch_threads(self, env_count: int) -> None:
        """On CUDA it uses torch's current stream, so it does not wait, and a CUDA graph can capture it."""
        kernel = compile_kernel(self.function, self._device.type, self.fastmath)
        if self._device.type == "cuda":
            block_size = _WARP_SIZE if self.threads_per_env == 1 else _BLOCK_SIZE
            block_count = -(-env_count * self.threads_per_env // block_size)
            kernel = kernel[block_count, block_size, torch.cuda.current_stream(self._device).cuda_stream]
        kernel(env_count, self.threads_per_env, self._views)
