"""Worker processes, each with a subset of the environments.

Gymnasium's AsyncVectorEnv uses one process per environment, and cannot step a subset of them.
"""

import itertools
import os
import signal
import subprocess
import sys
import weakref
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

from lgrl import stopping
from lgrl.cores import count_usable_cores
from lgrl.envs.external.spec import EnvSpec
from lgrl.envs.external.worker import CLOSE_TIMEOUT_SECONDS, HEARTBEAT, Slot, Worker
from lgrl.errors import UserError, require_not_negative, require_positive

# Not multiprocessing's spawn, which would run the user's script again in each worker.
# The worker gets this process's `sys.path`, so it does not import from the working directory.
_WORKER_SCRIPT = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from lgrl.envs.external.worker import serve_requests; serve_requests({}, {})"
)
_MAX_WORKERS = 8
_GROUP_IDS = itertools.count()
_POOLS: weakref.WeakSet[Pool] = weakref.WeakSet()
_SHUTDOWN_TIMEOUT_SECONDS = 10  # replaces a longer `timeout` after a stop request


class _WorkerProcess:
    def __init__(self, spec: EnvSpec, timeout: float) -> None:
        self._env, self._timeout = spec.env, timeout
        self._connection, worker_connection = Pipe()
        with worker_connection:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _WORKER_SCRIPT.format(worker_connection.fileno(), os.getpid()), *sys.path],
                pass_fds=[worker_connection.fileno()],
                env=os.environ | {"OMP_NUM_THREADS": "1"},
                stdin=subprocess.DEVNULL,
                stdout=2,  # an environment's output must not corrupt JSON on stdout
                start_new_session=True,  # so that `killpg` also kills the environments' child processes
            )
        self.close = weakref.finalize(self, _terminate_process, self._process, self._connection)
        self.send_request(spec)

    def detach_process(self) -> None:
        self.close.detach()
        self._connection.close()

    def send_request(self, request: Any) -> None:
        with suppress(OSError):  # `receive_response` reports the failure
            self._connection.send(request)

    def receive_response(self) -> Any:
        try:
            while (response := self._receive_message()) == HEARTBEAT:
                pass
            return response
        except EOFError, OSError:
            cause = stopping.describe_exit_status(self._process.wait())
            raise UserError(f"A simulator process for {self._env} died, {cause}.") from None

    def _receive_message(self) -> Any:
        waited_seconds = 0
        while not self._connection.poll(1):
            waited_seconds += 1
            # A process that the environment started may keep the pipe open after the worker exits.
            if self._process.poll() is not None:
                raise EOFError
            is_shutdown_overdue = stopping.requested.is_set() and waited_seconds >= _SHUTDOWN_TIMEOUT_SECONDS
            if waited_seconds >= self._timeout or is_shutdown_overdue:
                os.killpg(self._process.pid, signal.SIGKILL)
                advice = " If it is only slow, raise --task.timeout." if waited_seconds >= self._timeout else ""
                raise UserError(f"{self._env} has hung: its worker sent no response for {waited_seconds} s.{advice}")
        return self._connection.recv()


def _terminate_process(process: subprocess.Popen[bytes], connection: Any) -> None:
    connection.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(CLOSE_TIMEOUT_SECONDS)
    with suppress(ProcessLookupError, PermissionError):  # the process group is already empty
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Pool:
    """With `workers=0`, the environments run in this process. Workers start on the first request."""

    def __init__(self, spec: EnvSpec, workers: int | None, timeout: float) -> None:
        require_not_negative(workers=workers or 0)
        require_positive(timeout=timeout)
        if workers is None:
            workers = min(count_usable_cores(), _MAX_WORKERS) if os.name == "posix" else 0
        self.spec, self._worker_count, self._timeout = spec, workers, timeout
        self._local_worker = Worker(spec)
        self._processes: list[_WorkerProcess] = []
        _POOLS.add(self)

    @property
    def has_workers(self) -> bool:
        return self._worker_count > 0

    def detach_processes(self) -> None:
        while self._processes:
            self._processes.pop().detach_process()

    def with_spec(self, spec: EnvSpec) -> Pool:
        """Return a new pool for `spec`, with the same worker count and timeout."""
        return Pool(spec, self._worker_count, self._timeout)

    def run_command(self, command: str, jobs: list[tuple[Slot, Any]]) -> list[Any]:
        try:
            if self.has_workers:
                return self._distribute_jobs(command, jobs)
            return self._local_worker.run_command(command, jobs)
        except BaseException:  # unread responses would be mistaken for those of the next request
            self.close()
            raise

    def _distribute_jobs(self, command: str, jobs: list[tuple[Slot, Any]]) -> list[Any]:
        self._processes = self._processes or [
            _WorkerProcess(self.spec, self._timeout) for _ in range(self._worker_count)
        ]
        worker_indices, responses = [env_index % self._worker_count for (_, env_index), _ in jobs], {}
        for worker_index in set(worker_indices):
            self._processes[worker_index].send_request(
                (command, [job for job, index in zip(jobs, worker_indices, strict=True) if index == worker_index])
            )
        for worker_index in set(worker_indices):
            if isinstance(response := self._processes[worker_index].receive_response(), UserError):
                raise response
            responses[worker_index] = iter(response)
        return [next(responses[worker_index]) for worker_index in worker_indices]

    def close_envs(self, slots: list[Slot]) -> None:
        """Close the environments in `slots`, unless a failure has already closed the pool."""
        if self._processes or not self._worker_count:
            self.run_command("close_env", [(slot, None) for slot in slots])

    def close(self) -> None:
        self._local_worker.close()
        while self._processes:
            self._processes.pop().close()


def _detach_pools() -> None:
    """Detach a forked child from its parent's workers. The child starts new ones."""
    for pool in _POOLS:
        pool.detach_processes()


if os.name == "posix":
    os.register_at_fork(after_in_child=_detach_pools)


class EnvGroup:
    """The environments of one simulator in a `Pool`. Each is created by its first reset."""

    def __init__(self, pool: Pool, num_envs: int) -> None:
        group_id = next(_GROUP_IDS)
        self._pool, self._slots = pool, [(group_id, env_index) for env_index in range(num_envs)]

    def run_command(self, command: str, env_indices: Iterable[int], values: Iterable[Any]) -> list[Any]:
        return self._pool.run_command(
            command, [(self._slots[env_index], value) for env_index, value in zip(env_indices, values, strict=True)]
        )

    def close(self) -> None:
        with suppress(UserError):  # a worker's failure has already been reported
            self._pool.close_envs(self._slots)
