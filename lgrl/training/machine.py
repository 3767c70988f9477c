"""Hardware information, and the allocator and thread settings of a run."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from lgrl.cores import count_machine_cores
from lgrl.version import __version__

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4
_DEFAULT_MMAP_MAX = 65536


@contextmanager
def retain_freed_memory() -> Iterator[None]:
    """glibc hands large tensors back to the kernel after each update, and faulting them in again is slow.

    It would still map each tensor of over 32 MB by itself, so mapping is turned off. Its thresholds cannot be read, so
    they are left at the maxima of its own dynamic adjustment.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        libc.mallopt(_M_MMAP_MAX, _DEFAULT_MMAP_MAX)
        libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        libc.malloc_trim(0)


@contextmanager
def limit_threads() -> Iterator[None]:
    """torch starts a thread for each core of the host, also where a container's CPU quota allows fewer."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(min(thread_count, count_machine_cores()))
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)


def get_processor_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())


def get_gpu_name() -> str:
    return torch.cuda.get_device_name() if torch.cuda.is_available() else str(torch.accelerator.current_accelerator())


def get_package_versions() -> dict[str, Any]:
    packages = ("torch", "torchrl", "lightning", "gymnasium", "miniworld", "numba", "numpy")
    return {"lgrl": __version__, "python": platform.python_version()} | {name: version(name) for name in packages}
