"""Numba's `njit`, with a disk cache that any change to the navigation source invalidates."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit, typeof


def compute_source_digest(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()[:12]


# Numba checks only a function's own file, but inlines the functions and constants of others.
_SOURCE_PATHS = [path for path in Path(__file__).parent.rglob("*.py") if path.parent != Path(__file__).parent / "cuda"]
SOURCE_DIGEST = compute_source_digest([*_SOURCE_PATHS, Path(__file__).parents[1] / "simulator.py"])
# Entry points and checks for division by zero cost compile time.
_INTERNAL_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    function.__qualname__ += f"_{SOURCE_DIGEST}"  # Numba derives the cache's file names from `__qualname__`
    return njit(cache=True, no_cfunc_wrapper=True, **options)(function)


def compiled_helper(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that may allocate, and that only compiled code calls. Its callers' caches include it."""
    return njit(**_INTERNAL_OPTIONS, **options)(function)


def rule(function: Callable[..., Any]) -> Any:
    """Compile a scalar function of one environment. Without Numba's runtime, an allocation is a compile error."""
    return njit(_nrt=False, forceinline=True, **_INTERNAL_OPTIONS)(function)


class BoundKernel:
    """Like `functools.partial` for a `compiled` function whose remaining arguments are arrays.

    Numba's dispatcher infers the type of every argument on each call, which takes about 8 microseconds for the tuples
    of a simulator. This class infers the types of the bound arguments only once for each kind of remaining arrays.
    """

    def __init__(self, function: Any, *bound_arguments: Any) -> None:
        self._function, self._bound_arguments = function, bound_arguments
        self._entry_points: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __call__(self, *arrays: np.ndarray) -> Any:
        key, arguments = (
            tuple([(array.dtype, array.ndim, array.flags.num) for array in arrays]),
            self._bound_arguments + arrays,
        )
        if (entry_point := self._entry_points.get(key)) is None:
            entry_point = self._entry_points[key] = self._function.compile(tuple(map(typeof, arguments)))
        return entry_point(*arguments)
