"""Helpers for subprocesses. lgrl processes are forked from a server that has imported lgrl, so they start quickly."""

import multiprocessing
import os
import resource
import signal
import sys
import time
from contextlib import contextmanager, suppress
from multiprocessing import forkserver

import psutil

from lgrl.cli.main import main
from lgrl.data import overlap

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["fork_server_preload"])


def start_fork_server():
    forkserver.ensure_running()


def _run_main(arguments, log_path, max_file_size, cwd, core_count):
    overlap.get_core_count = lambda: core_count
    os.chdir(cwd)
    sys.stderr = sys.stdout = open(log_path, "w", buffering=1)  # noqa: PTH123, SIM115
    signal.signal(signal.SIGINT, signal.default_int_handler)
    fsync = os.fsync
    os.fsync = lambda file: time.sleep(0.02) or fsync(file)  # so that a test can send a signal during a save
    if max_file_size:
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_size, max_file_size))
    sys.exit(main(arguments))


@contextmanager
def start_lgrl_process(*arguments, log_path, max_file_size=None, cwd=".", core_count=1):
    """Yield a process that runs the CLI with `arguments` and writes its output to `log_path`. Kill it on exit."""
    process = _CONTEXT.Process(
        target=_run_main, args=(list(map(str, arguments)), log_path, max_file_size, cwd, core_count)
    )
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


@contextmanager
def kill_on_exit(process):
    """Yield the Popen `process` and kill it on exit, so that a failing test does not block on it."""
    with process:
        try:
            yield process
        finally:
            process.kill()


def find_descendants(pid, text):
    """Return the descendants of process `pid` whose command line contains `text`."""
    matches = []
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            matches += [child] * (text in " ".join(child.cmdline()))
    return matches


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.008)  # shorter than a save, which `_run_main` extends to at least 0.02 s


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
