"""Runs trials on Ray. No shared file system is needed: files are sent with each task and its result."""

import os
import socket
import tempfile
import threading
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Any

from lgrl.errors import UserError
from lgrl.experiments.sweep.launch import TrialLauncher, get_log_path
from lgrl.experiments.sweep.plan import Trial
from lgrl.files import atomic_write
from lgrl.runs.directory import RunDirectory

FileContents = dict[str, bytes]  # keyed by path relative to the sweep directory
_MAX_RETRIES = 3  # per trial, after a worker crash


def _read_files(root: Path, *names: str) -> FileContents:
    """Read the files under `names`, except replay buffers. summary.json is last: it marks a run as finished."""
    paths = [
        path for name in names for path in ([root / name] if (root / name).is_file() else (root / name).rglob("*"))
    ]
    selected_paths = [
        path for path in paths if path.is_file() and path.parent.name != "replay" and not path.name.startswith(".")
    ]
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in sorted(selected_paths, key=lambda path: path.name == "summary.json")
    }


def _write_files(files: FileContents, root: Path) -> None:
    for name, content in files.items():
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            raise UserError(f"A worker returned the path {name}, which is outside the sweep directory.")
        with atomic_write(root / name) as temporary_path:
            temporary_path.write_bytes(content)


def _store_results(files: FileContents, sweep_directory: Path, trial: Trial) -> None:
    """Write a worker's files. The stale summary is deleted first, since a failed run returns none to replace it."""
    if any(name.startswith(f"{trial.name}/") for name in files):
        RunDirectory(sweep_directory / trial.name).summary.unlink(missing_ok=True)
    _write_files(files, sweep_directory)


def _run_remotely(
    trial: Trial, files: FileContents, cores: int, trusted_packages: list[str]
) -> tuple[FileContents, str | None]:
    with tempfile.TemporaryDirectory(prefix="lgrl-") as temporary_directory, closing(TrialLauncher()) as launcher:
        sweep_directory, error_message = Path(temporary_directory), None
        _write_files(files, sweep_directory)
        try:
            launcher.run_trial(trial, sweep_directory, cores, trusted_packages, threading.Event())
        except UserError as error:
            error_message = str(error)
        return _read_files(sweep_directory, str(get_log_path(trial, Path())), trial.name), error_message


class RayCluster:
    def __init__(self, address: str) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        if address.startswith(("127.0.0.1:", "localhost:")):  # otherwise Ray uses the external IP address
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        try:
            import ray
        except ImportError as error:
            raise UserError("--ray needs Ray. Run: pip install 'lgrl[ray]'") from error
        self._ray: Any = ray
        _require_listener(address)
        try:
            ray.init(address, logging_level="error", log_to_driver=False)
        except (ConnectionError, ValueError, RuntimeError, self._ray.exceptions.RayError) as error:
            raise UserError(f"Cannot reach Ray at {address}: {str(error).splitlines()[0]}") from error
        self._remote_function = ray.remote(max_retries=_MAX_RETRIES)(_run_remotely)

    def get_max_concurrency(self, cores: int) -> int:
        """Return more than the cluster's current capacity, so that pending tasks trigger an autoscaler."""
        node_cpu_counts = [node["Resources"].get("CPU", 0) for node in self._ray.nodes() if node["Alive"]]
        if 0 < max(node_cpu_counts) < cores:
            raise UserError(f"--cores_per_run is {cores}, but the largest Ray node has {max(node_cpu_counts):g} CPUs.")
        return max(int(2 * sum(node_cpu_counts) // cores), 16)

    def run_trial(
        self, trial: Trial, sweep_directory: Path, cores: int, trusted_packages: list[str], stop_event: threading.Event
    ) -> None:
        """Run `trial` on a worker. A prior outside the sweep must exist at the same path on all workers."""
        prior_names = [trial.prior] if trial.prior and not Path(trial.prior).is_absolute() else []
        files = _read_files(sweep_directory, trial.name, str(get_log_path(trial, Path())), *prior_names)
        task = self._remote_function.options(num_cpus=cores).remote(trial, files, cores, trusted_packages)
        try:
            while not self._ray.wait([task], timeout=0.2)[0]:
                if stop_event.is_set():
                    self._ray.cancel(task, force=True)
                    raise UserError("The run was cancelled.")
            files, error_message = self._ray.get(task)
        except self._ray.exceptions.RayError as error:
            raise UserError(f"The Ray task failed: {str(error).strip().splitlines()[-1]}") from error
        _store_results(files, sweep_directory, trial)
        if error_message:
            raise UserError(error_message)

    def close(self) -> None:
        self._ray.shutdown()


def _require_listener(address: str) -> None:
    """Raise `UserError` if `address` refuses a TCP connection. Ray would retry it for many minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if port.isdecimal():
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        except (OSError, OverflowError) as error:
            raise UserError(f"Cannot reach Ray at {address}: {error}.") from error
