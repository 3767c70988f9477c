"""A forked worker process that handles requests one at a time."""

import os
import pickle
import signal
import sys
import tempfile
import threading
import time
import traceback
import warnings
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from multiprocessing import Pipe
from typing import Any

import psutil

from lgrl import stopping
from lgrl.errors import UserError

IS_SUPPORTED = sys.platform == "linux"  # macOS's libraries are not fork-safe
_CLOSE_TIMEOUT_SECONDS = 6
_STOP_TIMEOUT_SECONDS = 15  # for a response once a stop is requested. It exceeds the simulator workers' timeout
_IDLE_TIMEOUT_SECONDS = 120  # without a response and without CPU use, after which the process counts as deadlocked
_MIN_BUSY_CPU_SECONDS = 1.0  # within that timeout. Polling for the parent's exit uses less

HandlerFactory = Callable[[], AbstractContextManager[Callable[[Any], Any]]]


class _Channel:
    """Both ends alternately write one unlinked file. A pipe would transfer a rollout in hundreds of small chunks."""

    def __init__(self, notify_pipe: Any, file_descriptor: int) -> None:
        self.notify_pipe, self.file_descriptor = notify_pipe, file_descriptor

    def send(self, message: Any) -> None:
        with open(self.file_descriptor, "wb", closefd=False) as file:
            file.seek(0)
            pickle.dump(message, file, protocol=5)
        self.notify_pipe.send_bytes(b"")

    def receive(self) -> Any:
        self.notify_pipe.recv_bytes()
        with open(self.file_descriptor, "rb", closefd=False) as file:
            file.seek(0)
            return pickle.load(file)


class WorkerProcess:
    """The child gets its request handler from `create_handler`. The parent handles stop signals, as it must save."""

    def __init__(self, create_handler: HandlerFactory) -> None:
        with tempfile.TemporaryFile() as buffer_file:  # not all Python builds have os.memfd_create
            (parent_pipe, child_pipe), file_descriptor, parent_pid = Pipe(), os.dup(buffer_file.fileno()), os.getpid()
        with warnings.catch_warnings():
            # The other threads belong to OpenMP and the loggers, and the child uses neither.
            warnings.filterwarnings("ignore", ".*is multi-threaded, use of fork", DeprecationWarning)
            pid = os.fork()
        if not pid:
            try:
                parent_pipe.close()
                _serve_requests(create_handler, _Channel(child_pipe, file_descriptor), parent_pid)
            finally:
                os._exit(0)
        child_pipe.close()
        self._channel, self._process = _Channel(parent_pipe, file_descriptor), psutil.Process(pid)
        self.close = weakref.finalize(self, _terminate_process, self._process, self._channel)

    def send_request(self, request: Any) -> None:
        with suppress(BrokenPipeError):  # `receive_response` reports the cause
            self._channel.send(request)

    def receive_response(self) -> Any:
        self._wait_for_response()
        try:
            response = self._channel.receive()
        except EOFError, ConnectionResetError:
            cause = stopping.describe_exit_status(self._process.wait() or 0)
            raise UserError(f"The process that collects experience died, {cause}.") from None
        if isinstance(response, Exception):
            raise response
        return response

    def _wait_for_response(self) -> None:
        """Resumes the process if it is suspended. Kills it and raises `UserError` if it hangs."""
        process, stop_seconds, idle_seconds, cpu_seconds = self._process, 0, 0, 0.0
        while not self._channel.notify_pipe.poll(1):
            if process.status() == psutil.STATUS_STOPPED:
                process.resume()
            if stopping.requested.is_set():
                process.terminate()  # so that it stops waiting for a simulator that hangs
                stop_seconds += 1
            idle_seconds += 1
            current_cpu_seconds = sum(process.cpu_times()[:2])
            # Simulator workers are its children, and have their own timeout.
            if current_cpu_seconds >= cpu_seconds + _MIN_BUSY_CPU_SECONDS or process.children():
                idle_seconds, cpu_seconds = 0, current_cpu_seconds
            if stop_seconds >= _STOP_TIMEOUT_SECONDS or idle_seconds >= _IDLE_TIMEOUT_SECONDS:
                process.kill()
                seconds = max(stop_seconds, idle_seconds)
                raise UserError(f"The process that collects experience has hung: it gave no response for {seconds} s.")


def _serve_requests(create_handler: HandlerFactory, channel: _Channel, parent_pid: int) -> None:
    for signal_number in stopping.SIGNALS:
        signal.signal(signal_number, lambda *_: stopping.requested.set())
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()
    request = channel.receive()
    try:
        with create_handler() as handle_request:
            while True:
                channel.send(handle_request(request))
                request = channel.receive()
    except UserError as error:
        channel.send(UserError(str(error)))
    except Exception:  # also if the parent closed the pipe, in which case sending fails too
        channel.send(RuntimeError(f"In the process that collects experience:\n{traceback.format_exc()}"))


def _exit_with_parent(parent_pid: int) -> None:
    """The child shares the run directory's lock, so it must not outlive a parent that is killed."""
    while os.getppid() == parent_pid:
        time.sleep(0.1)
    os._exit(0)


def _terminate_process(process: psutil.Process, channel: _Channel) -> None:
    channel.notify_pipe.close()
    os.close(channel.file_descriptor)
    with suppress(psutil.NoSuchProcess):
        process.resume()
    try:
        process.wait(_CLOSE_TIMEOUT_SECONDS)
    except psutil.TimeoutExpired:
        process.kill()
        process.wait()
