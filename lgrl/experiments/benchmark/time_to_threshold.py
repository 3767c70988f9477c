"""Wall-clock time from launch to a validation success threshold on V1. Run as a module, it trains the baseline."""

import json
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lgrl.data import Missions
from lgrl.data.policy import GreedyActor
from lgrl.experiments.benchmark.interfaces import run_module
from lgrl.experiments.benchmark.training import build_preset_run
from lgrl.networks import Observation

SUCCESS_THRESHOLD = 0.9
FIRST_SEED = 1000  # the seeds from this value on were not used for tuning
BASELINE_NAME = "RecurrentPPO on our simulator"
_LGRL_FLAGS = ("--config=task/v1_quick",)
# The fastest settings of release 0.3.
_EARLIER_RELEASE_FLAGS = "--config=task/v1", "--data.validate_every=10240", "--data.validation_episodes=200"
_BASELINE_TIMEOUT_FACTOR = 6  # the baseline stops at its first validation after this multiple of lgrl's time
# Expressed as lgrl settings. results/tuning.csv lists the tuning runs.
_BASELINE_SETTINGS: dict[str, Any] = {
    "steps": 307_200,
    "model": {"gamma": 0.85, "gae_lambda": 0.7, "entropy_weight": 0.02},
    "data": {"rollout_steps": 8, "validate_every": 10_240, "validation_episodes": 200},
    "network": {"memory": 64},
}
_BASELINE_POLICY_KWARGS = {"shared_lstm": False}  # with a shared LSTM, the value loss does not train the encoder


def measure_time_to_threshold(seed: int, earlier_checkout: Path | None = None) -> dict[str, dict[str, Any]]:
    """Return the seconds, steps and `reached` flag of each implementation.

    `earlier_checkout` is the root of another lgrl version to include.
    """
    results = {"ours": _time_fit_command(seed, _LGRL_FLAGS)}
    if earlier_checkout:
        results["the other lgrl"] = _time_fit_command(
            seed, _EARLIER_RELEASE_FLAGS, os.environ | {"PYTHONPATH": str(earlier_checkout)}
        )
    start_time = time.perf_counter()
    stdout = run_module(__name__, seed, _BASELINE_TIMEOUT_FACTOR * results["ours"]["seconds"])
    return results | {
        BASELINE_NAME: {"seconds": time.perf_counter() - start_time} | json.loads(stdout.splitlines()[-1])
    }


def _time_fit_command(seed: int, flags: tuple[str, ...], environment: dict[str, str] | None = None) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as run_directory:
        options = (
            *flags,
            "--config=method/gace",
            f"--seed={seed}",
            f"--until={SUCCESS_THRESHOLD}",
            f"--run_dir={run_directory}",
        )
        start_time = time.perf_counter()
        run_module("lgrl", "fit", *options, environment=environment)
        seconds = time.perf_counter() - start_time
        summary = json.loads(Path(run_directory, "summary.json").read_bytes())
    reached = bool(np.mean(list(summary["best"]["validation"].values())) >= SUCCESS_THRESHOLD - 1e-9)
    return {"seconds": seconds, "steps": summary["env_steps"], "reached": reached, "test": summary["success_rate"]}


class _BaselinePolicyAdapter:
    """Adapts the baseline to lgrl's validation on the batched simulator, whose cost is negligible."""

    def __init__(self, model: Any, missions: Missions | None) -> None:
        self._model, self.missions = model, missions

    def create_initial_memory(self, size: int) -> Tensor:
        return torch.zeros(size, 2, self._model.policy.lstm_output_dim)

    def act(self, observation: Observation, memory: Tensor) -> tuple[Tensor, Tensor]:
        model_inputs = {key: observation[key].numpy() for key in ("image", "mission")}
        state = tuple(part[None].numpy() for part in memory.unbind(dim=1))
        action, state = self._model.predict(model_inputs, state, observation["is_init"].numpy(), deterministic=True)
        return torch.from_numpy(action), torch.from_numpy(np.stack([part[0] for part in state], axis=1))


def train_baseline(seed: int, timeout_seconds: float) -> dict[str, Any]:
    from lgrl.experiments.benchmark import baselines

    run = build_preset_run("task/v1", **_BASELINE_SETTINGS)
    success_rates, deadline = [0.0], time.perf_counter() + timeout_seconds
    agent: Any = run.agent
    batched_env = baselines.make_batched_env(run, "lgrl/NavV1-v0")
    with closing(baselines.RewardScaleWrapper(batched_env, agent.reward_scale)) as env:
        model = baselines.make_recurrent_ppo(run, env, seed, **_BASELINE_POLICY_KWARGS)
        policy = _BaselinePolicyAdapter(model, run.agent.missions)

        def should_continue(*_: Any) -> bool:
            if model.num_timesteps % run.data.validate_every == 0:
                success_rates.append(float(run.data.validation_set.play(GreedyActor(policy)).success.mean()))
                return success_rates[-1] < SUCCESS_THRESHOLD and time.perf_counter() < deadline
            return True

        model.learn(run.config["steps"], should_continue)
    return {"steps": model.num_timesteps, "reached": success_rates[-1] >= SUCCESS_THRESHOLD, "curve": success_rates[1:]}


if __name__ == "__main__":
    print(json.dumps(train_baseline(int(sys.argv[1]), float(sys.argv[2]))))
