import json
import signal
import subprocess
import sys

import torch
from probes import read_metrics
from processes import kill_on_exit, wait_until


def test_two_ranks_train_with_gdan_resume_and_have_equal_weights(doors_options, tmp_path, monkeypatch):
    for name, value in {"SLURM_NTASKS": "1", "SLURM_JOB_NAME": "job", "SLURM_PROCID": "0"}.items():
        monkeypatch.setenv(name, value)  # as in a batch script, where Lightning would use one device
    directory = tmp_path / "run"
    command = [sys.executable, "-m", "lgrl", "fit", *doors_options, "-c", "method/gdan", "--trainer.devices", "2"]
    command += ["--goals", "shower,bed,toaster", "--steps", "20480", "--model.entropy_weight", "0.1"]
    command += ["--methods.recorder", "probes.RankStateRecorder", "--methods.recorder.directory", tmp_path]
    command += ["--run_dir", directory]
    with kill_on_exit(subprocess.Popen(command, stderr=subprocess.PIPE, text=True)) as process:
        wait_until(lambda: (directory / "metrics.csv").exists() or process.poll() is not None)
        process.terminate()
        stderr = process.communicate(timeout=120)[1]
    assert process.returncode == 128 + signal.SIGTERM and "and saved" in stderr and "Traceback" not in stderr, stderr
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0 and "refilled" not in result.stderr, result.stderr
    assert result.stdout.count("Success rate") == 1

    summary = json.loads((directory / "summary.json").read_text())
    assert summary["success_rate"] > 0.9 and summary["updates"] == 8 * 20480 // (2 * 16 * 16)
    assert [int(row["env_steps"]) for row in read_metrics(directory)] == list(range(1024, 20481, 1024))
    first_rank, second_rank = (torch.load(tmp_path / f"rank{rank}.pt", weights_only=True) for rank in (0, 1))
    assert all(torch.equal(weight, second_rank["weights"][name]) for name, weight in first_rank["weights"].items())
    assert not torch.equal(first_rank["frames"], second_rank["frames"]) and first_rank["seed"] != second_rank["seed"]


PLAIN_TRAINER_SCRIPT = """
import torch
from lightning import Trainer
from probes import Doors, make_network
from lgrl.agents import ActorCritic
from lgrl.data import Rollouts
from lgrl.methods import Gace

task = Doors()
agent = ActorCritic(task, make_network(task), {"gace": Gace(batch_size=1000)})  # no loss before 1,000 goal states
trainer = Trainer(accelerator="cpu", devices=2, max_epochs=1, logger=False, enable_checkpointing=False)
trainer.fit(agent, Rollouts(task, agent, num_envs=4, validate_every=256, validation_episodes=2))
weights = trainer.strategy.all_gather(agent.head.weight.detach())
assert agent.updates == 16 and torch.equal(*weights)
"""


def test_a_plain_trainer_on_two_devices_needs_no_strategy(tmp_path):
    (tmp_path / "train.py").write_text(PLAIN_TRAINER_SCRIPT)
    result = subprocess.run(
        [sys.executable, "train.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300, check=False
    )
    assert result.returncode == 0, result.stderr
