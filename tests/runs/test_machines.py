"""Tests SLURM jobs, cgroup limits, Windows compatibility, the kernel cache, the allocator and mixed precision."""

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch
from lightning import Trainer
from lightning.pytorch.plugins import MixedPrecision
from probes import Doors, make_network, read_metrics

import lgrl as lgrl_package
from lgrl import cores
from lgrl.agents import ActorCritic
from lgrl.data import Rollouts
from lgrl.training.machine import retain_freed_memory

SLURM_VARIABLES = {
    "SLURM_NTASKS": "8",
    "SLURM_JOB_NAME": "job",
    "SLURM_PROCID": "0",
    "SLURM_LOCALID": "0",
    "SLURM_NODEID": "0",
}


@pytest.mark.parametrize("task_id", ["0", "3"])
def test_each_slurm_task_can_train_an_independent_run(task_id, doors_options, run_lgrl, monkeypatch, tmp_path):
    for name, value in (SLURM_VARIABLES | {"SLURM_PROCID": task_id, "SLURM_STEP_NUM_TASKS": "8"}).items():
        monkeypatch.setenv(name, value)
    run_lgrl("fit", *doors_options, "--steps", 256, "--run_dir", tmp_path)
    assert len(read_metrics(tmp_path)) == 1


def test_hpc_checkpoint_in_the_working_directory_is_ignored(v1_run, run_lgrl, monkeypatch, tmp_path):
    checkpoint = torch.load(v1_run / "checkpoints/best.ckpt")
    checkpoint["state_dict"]["head.weight"].zero_()
    torch.save(checkpoint, tmp_path / "hpc_ckpt_1.ckpt")
    monkeypatch.chdir(tmp_path)
    for name, value in (SLURM_VARIABLES | {"SLURM_NTASKS": "1"}).items():
        monkeypatch.setenv(name, value)
    summary = json.loads((v1_run / "summary.json").read_text())
    assert run_lgrl("test", "--run_dir", v1_run, "--json").json["per_goal"] == summary["per_goal"]


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/cpu.max": "50000 100000", "job/memory.max": "8000000000", "job/step/cpu.max": "max 1"}),
        (
            "4:memory:/job/step\n2:cpu,cpuacct:/job",
            {
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "100000",
                "cpu/job/cpu.cfs_quota_us": "50000",
                "cpu/job/cpu.cfs_period_us": "100000",
                "memory/job/memory.limit_in_bytes": "8000000000",
                "memory/job/step/memory.limit_in_bytes": "9223372036854771712",
            },
        ),
    ],
)
def test_nested_limits_of_both_cgroup_versions_are_found(membership, files, monkeypatch, tmp_path):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cores, "_CGROUP", tmp_path)
    monkeypatch.setattr(cores, "_MEMBERSHIP", tmp_path / "membership", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert cores.count_machine_cores() == 1 and 0 < cores.get_available_memory() < 8e9


WITHOUT_POSIX_SCRIPT = """
import builtins, os, pkgutil, signal, sys, types
import lgrl

POSIX_NAMES = {
    os: "fork killpg getpgid setsid register_at_fork sched_getaffinity geteuid RTLD_NOLOAD",
    signal: "SIGHUP SIGKILL SIGSTOP SIGCONT SIGUSR1",
    sys: "",
}
replacements = {module.__name__: types.ModuleType(module.__name__) for module in POSIX_NAMES}
for module, names in POSIX_NAMES.items():
    vars(replacements[module.__name__]).update({k: v for k, v in vars(module).items() if k not in names.split()})
replacements["os"].name, replacements["sys"].platform = "nt", "win32"

def import_as_on_windows(name, scope=None, *args, original=builtins.__import__, **kwargs):
    if (scope or {}).get("__name__", "").startswith("lgrl"):
        if name in ("fcntl", "resource", "termios", "pty", "pwd", "grp"):
            raise ModuleNotFoundError(name)
        if name in replacements:
            return replacements[name]
    return original(name, scope, *args, **kwargs)

builtins.__import__ = import_as_on_windows
from lgrl.cli.main import COMMANDS, main

for target, _ in COMMANDS.values():
    pkgutil.resolve_name(target)
sys.exit(main(sys.argv[1:]))
"""


def test_training_needs_no_module_or_function_that_windows_lacks(tmp_path):
    command = ["fit", "--env", "outside_envs:Lamps-v0", "--task.mission_key", "null", "--steps", "1024"]
    command += ["--data.validation_episodes", "2", "--data.test_episodes", "2", "--run_dir", tmp_path]
    result = subprocess.run(
        [sys.executable, "-c", WITHOUT_POSIX_SCRIPT, *command],
        env=os.environ | {"OMP_NUM_THREADS": "2"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    assert json.loads((tmp_path / "summary.json").read_text())["hardware"]["overlapped"] is False


def test_change_to_an_imported_file_invalidates_the_kernel_cache(tmp_path):
    """`motion` imports the action ids from `state`, and only the file of `state` changes."""
    shutil.copytree(Path(lgrl_package.__file__).parent, tmp_path / "lgrl", ignore=shutil.ignore_patterns("__pycache__"))
    (state_path,), (motion_path,) = (list(tmp_path.rglob(f"navigation/{name}")) for name in ("state.py", "motion.py"))
    module = ".".join(motion_path.relative_to(tmp_path).with_suffix("").parts)
    script = f"""
import numpy as np, {module} as motion
poses, zero = np.zeros((1, 3)), np.zeros(1, int)
motion.move_agents(motion.Physics(1.0, 1.0, 1.0, 0.0), np.zeros((1, 0, 4)), np.zeros((1, 0, 3)), poses, zero, zero)
print(poses[0, 2])"""

    def get_heading_after_turn():
        return float(
            subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True).stdout
        )

    assert get_heading_after_turn() == 1
    state_path.write_text(
        state_path.read_text().replace("LEFT, RIGHT, FORWARD, STOP =", "RIGHT, LEFT, FORWARD, STOP =")
    )
    assert get_heading_after_turn() == -1


def test_gradients_are_unscaled_before_clipping():
    def compute_update_norm(*plugins):
        torch.manual_seed(0)
        task = Doors()
        agent = ActorCritic(task, make_network(task), epochs=1, minibatches=1, max_gradient_norm=0.01)
        initial_weights = torch.nn.utils.parameters_to_vector(agent.parameters()).detach()
        trainer_settings = {
            "logger": False,
            "enable_checkpointing": False,
            "enable_progress_bar": False,
            "limit_val_batches": 0,
        }
        Trainer(accelerator="cpu", max_steps=1, plugins=list(plugins), **trainer_settings).fit(
            agent, Rollouts(task, agent)
        )
        return (torch.nn.utils.parameters_to_vector(agent.parameters()) - initial_weights).norm().item()

    precision_plugin = MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu", init_scale=4096))
    precision_plugin.forward_context = torch.enable_grad  # no autocast: the CPU has no float16 LSTM
    assert compute_update_norm(precision_plugin) == pytest.approx(compute_update_norm(), rel=0.01)


@pytest.mark.parametrize("agent", ["ppo", "drqn", "sac"])
def test_mixed_precision_trains_and_true_precisions_are_rejected(
    agent, doors_options, run_lgrl, run_expecting_error, tmp_path
):
    command = [
        "fit",
        "-c",
        f"agent/{agent}",
        *doors_options,
        *["--task", "probes.ContinuousDoors"] * (agent == "sac"),
        "--steps",
        1280,
    ]
    for precision in ("64-true", "bf16-true"):
        assert "precision must be" in run_expecting_error(
            *command, "--trainer.precision", precision, "--run_dir", tmp_path
        )
    run_lgrl(*command, "-c", "method/gdan", "--trainer.precision", "bf16-mixed", "--run_dir", tmp_path)
    assert int(read_metrics(tmp_path)[-1]["updates"]) > 0


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="sets glibc's allocator")
def test_a_freed_large_tensor_stays_resident_until_the_run_ends():
    process, byte_count = psutil.Process(), 256 << 20
    with retain_freed_memory():
        tensor = torch.ones(byte_count, dtype=torch.uint8)
        resident_bytes = process.memory_info().rss
        del tensor
        assert process.memory_info().rss > resident_bytes - byte_count / 2
    assert process.memory_info().rss < resident_bytes - byte_count / 2
