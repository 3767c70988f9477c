"""The CPU and memory limits of this process."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")  # where a container's or a scheduler's limits are
_MEMBERSHIP = Path("/proc/self/cgroup")


def _read_cgroup_limits(controller: str, *filenames: str) -> Iterator[list[int]]:
    """Yield the integers in `filenames`, for each cgroup of this process, or ancestor of one, that sets a limit."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.is_file() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):  # cgroup v2 names none
            continue
        for group in (Path(path), *Path(path).parents):
            files = [_CGROUP / (controllers and controller) / group.relative_to("/") / name for name in filenames]
            tokens = [word for file in files if file.is_file() for word in file.read_text().split()]
            if tokens and all(map(str.isdecimal, tokens)):  # no limit is written as max or -1
                yield list(map(int, tokens))


def count_machine_cores() -> int:
    """Return the number of cores that the CPU affinity and the cgroup quotas allow."""
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = _read_cgroup_limits("cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min([core_count, *(math.ceil(quota / period) for quota, period in quotas)])


def count_usable_cores() -> int:
    """Return the number of cores for one run, which OMP_NUM_THREADS also limits."""
    thread_limit = os.environ.get("OMP_NUM_THREADS", "")
    return (
        min(count_machine_cores(), int(thread_limit))
        if thread_limit.isdecimal() and int(thread_limit)
        else count_machine_cores()
    )


def get_available_memory() -> int:
    """Return the bytes that this process can still allocate."""
    resident_bytes = psutil.Process().memory_info().rss
    remaining_bytes = (
        limit - resident_bytes for (limit,) in _read_cgroup_limits("memory", "memory.max", "memory.limit_in_bytes")
    )
    return min([psutil.virtual_memory().available, *remaining_bytes])
