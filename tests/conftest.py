import gc
import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from emulated_graphs import EmulatedGraph
from filelock import FileLock
from hypothesis import settings

from lgrl.cli.main import main
from lgrl.envs.navigation.simulator import NavigationSimulator
from lgrl.experiments.sweep import launch
from lgrl.networks.shapes import force_static_shapes

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Subprocesses must be able to import `probes`, and use one thread so that each pytest worker keeps one core.
os.environ |= {"PYTHONPATH": str(Path(__file__).parent), "OMP_NUM_THREADS": "1", "LP_NUM_THREADS": "0"}
os.environ["PYGLET_DEBUG_GL"] = "0"  # the error check after each OpenGL call takes a sixth of MiniWorld's time

# bfloat16 is off, so that results are the same on CPUs with and without it.
DOORS_CONFIG = """
task: {class_path: probes.Doors}
network: {convolutions: [[8, 4, 4]], features: 32, embedding: 16, memory: 32, state: 32, bfloat16: false}
data: {num_envs: 16, validate_every: 1024, validation_episodes: 120, test_episodes: 120}
"""
DOORS_DRQN_CONFIG = """
model: {epsilon_steps: 2000, learning_rate: 3e-3, target_every: 10}
data: {steps_per_update: 32, batch_size: 16, learning_starts: 0}
"""


def pytest_collection_modifyitems(items):
    """Schedule the slowest tests first, so that the workers finish at about the same time."""
    items.sort(key=lambda item: item.path.name not in ("test_sweep.py", "test_benchmark.py", "test_ddp.py"))
    # One worker builds `v1_run` at the start, so that the other does not block on its lock.
    if first := next((item for item in items if "v1_run" in item.fixturenames), None):
        items.insert(0, items.pop(items.index(first)))


def pytest_collection():
    gc.disable()  # imports create millions of objects and almost no garbage


def pytest_collection_finish():
    gc.freeze()  # otherwise every full collection traverses all objects created by imports
    gc.enable()


def pytest_unconfigure():
    gc.unfreeze()  # otherwise Triton reports the frozen objects as leaks


@pytest.fixture(autouse=True)
def seed_torch():
    # One thread is as fast for these small networks, and makes results independent of the core count.
    torch.set_num_threads(1)
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def skip_learning_curves(monkeypatch):
    """Drawing one is a quarter of a short run's time. The runs in subprocesses and session fixtures still draw it."""
    monkeypatch.setattr("lgrl.training.job.draw_curve", lambda rows, path: None)


@pytest.fixture
def two_cores(monkeypatch):
    """Report two cores, so that collection overlaps with optimisation and each process uses one thread."""
    monkeypatch.setattr("lgrl.data.overlap.get_core_count", lambda: 2)


@pytest.fixture
def forked_trials(monkeypatch, tmp_path):
    """Fork a sweep's trials from the tests' fork server, so that the sweep starts none of its own."""
    from processes import start_lgrl_process  # it imports Lightning, which pytest's controller does not need

    def run_trial(_, trial, sweep_directory, cores, trusted_packages, stop_event):
        (log_path := tmp_path / "trials" / f"{trial.name}.log").parent.mkdir(parents=True, exist_ok=True)
        arguments = launch._build_arguments(trial, trusted_packages, log_path.with_suffix(".yaml"))
        with start_lgrl_process(*arguments, log_path=log_path, cwd=sweep_directory) as process:
            process.join()
            assert process.exitcode == 0, log_path.read_text()

    monkeypatch.setattr(launch.TrialLauncher, "run_trial", run_trial)


@pytest.fixture
def short_episodes(monkeypatch):
    """Truncate navigation episodes at 25 steps. An untrained agent otherwise plays up to 500 in every evaluation."""
    original_step = NavigationSimulator.step

    def step_with_time_limit(simulator, env_indices, actions):
        step = original_step(simulator, env_indices, actions)
        step["truncated"] |= (simulator.missions.step_count[env_indices] >= 25) & ~step["terminated"]
        return step

    monkeypatch.setattr(NavigationSimulator, "step", step_with_time_limit)


@pytest.fixture
def cuda_target(monkeypatch):
    """Run the backend cuda on the GPU if there is one, and otherwise on its CPU target, with emulated graphs."""
    if torch.cuda.is_available():
        yield torch.device("cuda")
        return
    monkeypatch.setattr("lgrl.envs.navigation.cuda.kernels.get_device", lambda: torch.device("cpu"))
    monkeypatch.setattr("lgrl.envs.cuda.graph.CudaGraphModule", EmulatedGraph)
    with force_static_shapes():
        yield torch.device("cpu")


@dataclass
class CommandResult:
    exit_code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run_lgrl(capsys):
    """A function that runs the CLI in this process, asserts `expected_exit_code` and returns a `CommandResult`."""

    def run_command(*arguments, expected_exit_code=0):
        result = CommandResult(main(list(map(str, arguments))), *capsys.readouterr())
        assert result.exit_code == expected_exit_code, result.err
        return result

    return run_command


@pytest.fixture
def run_expecting_error(run_lgrl):
    """A function that runs the CLI, asserts exit code 2 and a one-line error message, and returns the message."""

    def run_command(*arguments):
        message = run_lgrl(*arguments, expected_exit_code=2).err
        assert len(message.splitlines()) == 1, message
        return message

    return run_command


@pytest.fixture(scope="session")
def doors_options(tmp_path_factory):
    """The CLI options that select the Doors task and a small network."""
    path = tmp_path_factory.mktemp("configs") / "doors.yaml"
    path.write_text(DOORS_CONFIG)
    return ["-c", str(path)]


@pytest.fixture(scope="session")
def doors_drqn_options(doors_options, tmp_path_factory):
    path = tmp_path_factory.mktemp("configs") / "drqn.yaml"
    path.write_text(DOORS_DRQN_CONFIG)
    return ["-c", "agent/drqn", *doors_options, "-c", str(path)]


def _fit_shared_run(tmp_path_factory, name, *arguments):
    """Train the run `name` unless another pytest worker has done so, and return its directory."""
    torch.set_num_threads(1)
    base_directory = tmp_path_factory.getbasetemp()
    directory = (base_directory.parent if "PYTEST_XDIST_WORKER" in os.environ else base_directory) / name
    with FileLock(directory.with_suffix(".lock")):
        if not (directory / "summary.json").exists():
            assert main(["fit", *arguments, "--drop_replay", "--run_dir", str(directory)]) == 0
    return directory


@pytest.fixture(scope="session")
def prior_run(doors_drqn_options, tmp_path_factory):
    """A DRQN run trained to a success rate of 1 on three Doors goals, with a delay that requires memory."""
    options = ["--goals", "shower,bed,toaster", "--task.delay", "1", "--steps", "20000", "--until", "1"]
    options += ["-c", "encoder/vectors"]
    return _fit_shared_run(tmp_path_factory, "prior", *doors_drqn_options, *options)


@pytest.fixture(scope="session")
def v1_run(tmp_path_factory):
    """A run of PPO with GDAN on V1, trained to a validation success rate of 0.9, with the nearest-instruction rule."""
    options = ["-c", "task/v1", "-c", "agent/ppo", "-c", "method/gdan", "-c", "encoder/vectors", "--until", "0.9"]
    return _fit_shared_run(tmp_path_factory, "v1", *options, "--network.nearest_phrasing", "true")
