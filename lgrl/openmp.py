"""Stops torch's OpenMP threads from busy-waiting while other processes compete for the CPU.

A thread that spins at a barrier for a preempted thread wastes its time slice, which can slow training tenfold. On an
idle machine, spinning is faster than sleeping. libgomp reads its wait policy once, when torch is imported, but it
shortens the spin to 100 iterations while the process has more OpenMP threads than CPUs (see GOMP_SPINCOUNT in its
manual). So a team of idle threads switches the policy at run time. Lowering torch's thread count would change
floating-point rounding, and a seed would no longer reproduce its run.
"""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_POLL_SECONDS = 0.25
_CONTENDED_PREEMPTION_RATE = 80  # per second of running. It measures about 35 on an idle machine, and 180 on a busy one
_OMP_PAUSE_SOFT = 1
_MONITOR_NAME = "openmp-monitor"


@contextmanager
def throttle_spinning_under_contention() -> Iterator[None]:
    """Has no effect when nested, or outside Linux, where torch does not use libgomp."""
    if sys.platform != "linux" or any(thread.name == _MONITOR_NAME for thread in threading.enumerate()):
        yield
        return
    stop = threading.Event()
    monitor = threading.Thread(target=_monitor_contention, args=(stop,), name=_MONITOR_NAME, daemon=True)
    monitor.start()
    try:
        yield
    finally:
        stop.set()
        monitor.join()


def count_preemptions() -> int:
    import resource  # Windows has no such module

    return resource.getrusage(resource.RUSAGE_SELF).ru_nivcsw


def _monitor_contention(stop: threading.Event) -> None:
    """The idle team belongs to this thread, and exits with it."""
    previous_count, previous_cpu_seconds, is_throttled = count_preemptions(), time.process_time(), False
    while not stop.wait(_POLL_SECONDS):
        count, cpu_seconds = count_preemptions(), time.process_time()
        running_seconds = min(cpu_seconds - previous_cpu_seconds, _POLL_SECONDS)
        is_contended = count - previous_count > _CONTENDED_PREEMPTION_RATE * running_seconds
        previous_count, previous_cpu_seconds = count, cpu_seconds
        if is_contended != is_throttled and (libgomp := _find_loaded_libgomp()):
            if is_contended:
                no_operation = libgomp.omp_get_thread_num
                libgomp.GOMP_parallel(no_operation, None, libgomp.omp_get_num_procs() + 1, 0)
            else:
                libgomp.omp_pause_resource_all(_OMP_PAUSE_SOFT)
            is_throttled = is_contended


def _find_loaded_libgomp() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libgomp.so.1", os.RTLD_NOLOAD)
    except OSError:
        return None
