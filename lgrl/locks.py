"""An inter-process directory lock. The OS releases it when its process exits, so no stale lock remains."""

import os
import socket
from pathlib import Path

from filelock import FileLock, Timeout

from lgrl.errors import UserError


class DirectoryLock:
    def __init__(self, directory: Path) -> None:
        self.directory, self._owner_path = directory, directory / ".lock-owner"
        self._lock = FileLock(directory / ".lock", blocking=False)
        self._owner_name = f"process {os.getpid()} on {socket.gethostname()}"

    def acquire(self) -> None:
        self._lock.release()
        self.directory.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise UserError(f"{self.directory} is in use by {self._read_owner() or 'another process'}.") from None
        self._owner_path.write_text(self._owner_name, encoding="utf-8")

    def _read_owner(self) -> str:
        try:
            return self._owner_path.read_text(encoding="utf-8")
        except FileNotFoundError:
            return ""

    @property
    def is_held(self) -> bool:
        """True if this process holds the lock and the directory has not been deleted since."""
        return self._lock.is_locked and self._read_owner() == self._owner_name

    def release(self) -> None:
        if self.is_held:
            self._owner_path.unlink()
        self._lock.release()
