"""Stops a run between two batches, on all ranks, after a termination signal."""

import signal
from contextlib import ExitStack

from lightning import Trainer

from lgrl.stopping import Stopped, handle_stop_signals


class StopSignals:
    def __init__(self) -> None:
        self.received = 0
        self._handlers = ExitStack()

    def install_handlers(self) -> None:
        """Install the signal handlers. Call it after Lightning has installed its own."""
        self._handlers.enter_context(handle_stop_signals(self._record_signal))

    def close(self) -> None:
        self._handlers.close()

    def _record_signal(self, signal_number: int) -> None:
        # A second SIGINT exits at once. A second SIGTERM does not: the scheduler and another rank may both send one.
        if self.received == signal_number == signal.SIGINT:
            raise Stopped(signal_number)
        self.received = signal_number

    def is_stop_requested(self, trainer: Trainer) -> bool:
        """Return True if any rank has received a signal. All ranks must call it."""
        if trainer.strategy.reduce_boolean_decision(bool(self.received), all=False):
            self.received = self.received or signal.SIGTERM
            return True
        return False
