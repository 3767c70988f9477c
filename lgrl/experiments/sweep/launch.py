"""Runs each trial in a separate `lgrl` process, both locally and on Ray workers."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from lgrl.errors import UserError
from lgrl.experiments.sweep.plan import Trial
from lgrl.files import to_yaml, write_text

_THREAD_LIMIT_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "LP_NUM_THREADS",
)


def get_log_path(trial: Trial, sweep_directory: Path) -> Path:
    return sweep_directory / "logs" / f"{trial.name}.log"


def _build_arguments(trial: Trial, trusted_packages: list[str], settings_path: Path) -> list[str]:
    """Write the trial's settings to `settings_path`, and return its command-line arguments."""
    settings = dict(trial.settings)
    arguments = [
        trial.command,
        *(f"--config={name}" for name in trial.presets),
        *(f"--trust={name}" for name in trusted_packages),
    ]
    if trial.command == "learn" and (goals := settings.pop("goals", None)) is not None:
        if isinstance(goals, list):
            goals = ",".join('"{}"'.format(str(goal).replace('"', '""')) for goal in goals)
        arguments.append(f"--goals={goals}")
    if trial.prior:
        arguments.append(f"--prior={trial.prior}")
    write_text(settings_path, to_yaml(settings))
    return [*arguments, f"--config={settings_path}", f"--run_dir={trial.name}", "--drop_replay"]


class TrialLauncher:
    """Keeps one fork server per concurrent trial, so that each server imports the training modules only once."""

    def __init__(self) -> None:
        self._idle_servers: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def _acquire_server(self, cores: int) -> subprocess.Popen[bytes]:
        with suppress(Empty):
            return self._idle_servers.get_nowait()
        import_paths = [os.path.abspath(entry) for entry in sys.path]  # noqa: PTH100
        environment = os.environ | dict.fromkeys(_THREAD_LIMIT_VARIABLES, str(cores))
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "lgrl", "--serve"],
            bufsize=0,
            env=environment | {"PYTHONPATH": os.pathsep.join(import_paths), "TOKENIZERS_PARALLELISM": "false"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # only the sweep receives Ctrl-C, and forwards it once
        )

    def run_trial(
        self, trial: Trial, sweep_directory: Path, cores: int, trusted_packages: list[str], stop_event: threading.Event
    ) -> None:
        """Train or resume `trial` in `sweep_directory`. On failure, raise `UserError` with the last line of its log."""
        (log_path := get_log_path(trial, sweep_directory).resolve()).parent.mkdir(parents=True, exist_ok=True)
        log_offset, server = log_path.stat().st_size if log_path.exists() else 0, self._acquire_server(cores)
        assert server.stdin and server.stdout
        # GPU drivers and macOS system libraries are not fork-safe.
        use_fork = sys.platform == "linux" and (trial.settings.get("trainer") or {}).get("accelerator", "cpu") == "cpu"
        with tempfile.TemporaryDirectory() as temporary_directory, ThreadPoolExecutor(1) as reader:
            # The working directory is `sweep_directory`, so that the config stores a relative path to the prior.
            request = [
                _build_arguments(trial, trusted_packages, Path(temporary_directory, "settings.yaml")),
                str(sweep_directory.resolve()),
                str(log_path),
                use_fork,
            ]
            with suppress(BrokenPipeError):  # reported below through the exit status
                server.stdin.write(f"{json.dumps(request)}\n".encode())
            response = reader.submit(server.stdout.readline)
            while not wait([response], 0.1).done:
                if stop_event.is_set():
                    server.stdin.close()  # on EOF, the run saves a checkpoint and exits
        if response.result() and not stop_event.is_set():
            self._idle_servers.put(server)
        else:
            _shut_down_server(server)
        if exit_status := int(response.result() or server.returncode):
            lines = (
                log_path.read_bytes()[log_offset:].decode(errors="replace").strip().splitlines()
                if log_path.exists()
                else []
            )
            was_killed = exit_status < 0 or not lines
            raise UserError(
                f"The process exited with status {exit_status}." if was_killed else lines[-1].removeprefix("lgrl: ")
            )

    def close(self) -> None:
        while not self._idle_servers.empty():
            _shut_down_server(self._idle_servers.get())


def _shut_down_server(server: subprocess.Popen[bytes]) -> None:
    with server:  # closes stdin, and waits for the process to exit
        pass
