"""Defers termination signals, so that a run can save between two batches."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
requested = threading.Event()  # lets blocking waits time out early once a stop is requested


class Stopped(SystemExit):
    """Exits with status 128 + `signal_number`, as shells report a signal. Lightning exits with 0 on SIGTERM."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(128 + signal_number)


@contextmanager
def handle_stop_signals(callback: Callable[[int], None]) -> Iterator[None]:
    """Call `callback` with the number of each SIGINT, SIGTERM or SIGHUP. An ignored SIGHUP stays ignored."""
    terminal_descriptors = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def handle_signal(signal_number: int, _: FrameType | None) -> None:
        if signal.Signals(signal_number).name == "SIGHUP":  # writing to the closed terminal would raise before the save
            for descriptor in terminal_descriptors:
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        requested.set()
        callback(signal_number)

    with ExitStack() as stack:
        stack.callback(requested.clear)
        for signal_number in SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if signal_number.name != "SIGHUP" or signal.getsignal(signal_number) != signal.SIG_IGN:
                stack.callback(signal.signal, signal_number, signal.signal(signal_number, handle_signal))
        yield


def describe_exit_status(status: int) -> str:
    return f"by {signal.Signals(-status).name}" if status < 0 else f"with exit status {status}"
