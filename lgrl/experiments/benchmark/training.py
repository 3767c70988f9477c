"""Training throughput through a Trainer, and its upper bound from the network's compute cost alone."""

import time
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from lightning import Callback, Trainer

from lgrl.agents import ActorCritic, Drqn, Sac
from lgrl.config import Config, compose_config, merge_configs
from lgrl.data import Replay
from lgrl.data.missions import add_mission_vectors
from lgrl.envs.task_config import build_task
from lgrl.experiments.benchmark.timing import Benchmark, measure_rate
from lgrl.training.build import Run, build_run
from lgrl.training.graph_capture import GraphCapture

_CUDA_WARMUP_BATCHES = 4
_QUIET_TRAINER_KWARGS: dict[str, Any] = dict.fromkeys(
    ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
)


def build_preset_run(*presets: str, **overrides: Any) -> Run:
    defaults: Config = {"seed": 0, "goals": None, "backend": "batched", "phrasings": None}
    config = merge_configs(defaults | compose_config(presets), overrides)
    if config["data"]["class_path"].endswith("Replay"):
        config["data"] |= {"learning_starts": 0, "capacity": 20_000}
    return build_run(config, build_task(config))


class _ThroughputCallback(Callback):
    """Measures steps per second for `seconds`, after the batches that start the simulator and capture graphs."""

    def __init__(self, run: Run, seconds: float) -> None:
        self.run, self.seconds, self.start_time, self.steps_per_second = run, seconds, 0.0, 0.0
        self._remaining_warmup = _CUDA_WARMUP_BATCHES if run.config["backend"] == "cuda" else 1

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if self._remaining_warmup:
            self._remaining_warmup -= 1
            self.start_time, self.first_step = time.perf_counter(), self.run.agent.env_steps
        elif (elapsed := time.perf_counter() - self.start_time) >= self.seconds:
            self.steps_per_second, trainer.should_stop = (self.run.agent.env_steps - self.first_step) / elapsed, True


def make_training_benchmark(run: Run, accelerator: str = "cpu") -> Benchmark:
    """Return a benchmark of environment steps per second, without validation."""

    def measure_step_rate(seconds: float) -> float:
        callback = _ThroughputCallback(run, seconds)
        with warnings.catch_warnings(action="ignore"):
            trainer = Trainer(
                accelerator=accelerator,
                devices=1,
                max_epochs=-1,
                limit_val_batches=0,
                callbacks=[callback, *[GraphCapture(run)] * (run.config["backend"] == "cuda")],
                precision=run.config.get("trainer", {}).get("precision"),
                **_QUIET_TRAINER_KWARGS,
            )
            trainer.fit(run.agent.train(), datamodule=run.data)
        return callback.steps_per_second

    return measure_step_rate


def make_network_benchmark(run: Run) -> Benchmark:
    """Return a benchmark of only the forward and backward passes for acting and the loss, on prepared tensors."""
    agent, data = run.agent, run.data
    rollout = add_mission_vectors(data.collect_rollout(), agent.missions)
    observation, memory = {key: values[:, 0].contiguous() for key, values in rollout.items()}, rollout.memory[:, 0]
    if isinstance(agent, ActorCritic):
        steps = rollout.select_sequences(torch.arange(data.num_envs // agent.minibatches))
        update_count = agent.epochs * agent.minibatches

        def compute_loss() -> torch.Tensor:
            return agent.head(agent.encode(steps)[1]).square().mean()
    else:
        assert isinstance(data, Replay) and isinstance(agent, Drqn | Sac)
        while not (samples := data.collect_batch().samples):
            pass
        steps, window, update_count = samples[0].steps, samples[0].window, data.batch_steps // data.steps_per_update

        def compute_loss() -> torch.Tensor:
            if isinstance(agent, Drqn):
                return agent.compute_loss(steps, window)[0]
            return torch.stack(list(agent.compute_losses(steps, window)[0].values())).sum()

    def count_steps() -> Iterator[int]:
        while True:
            agent.eval()
            with torch.no_grad():
                for _ in range(data.rollout_steps):
                    agent.act(observation, memory)
            agent.train()
            for _ in range(update_count):
                agent.zero_grad()
                compute_loss().backward()
            yield data.batch_steps

    return partial(measure_rate, count_steps())


def with_thread_count(benchmark: Benchmark, thread_count: int) -> Benchmark:
    def run_benchmark(seconds: float) -> float:
        torch.set_num_threads(thread_count)
        return benchmark(seconds)

    return run_benchmark


def select_fastest_thread_count(benchmark: Benchmark, cores: int, seconds: float) -> Benchmark:
    """Warm up `benchmark`, and return it with the faster of one torch thread and `cores` threads."""
    benchmark(seconds / 4)
    if cores == 1:
        return with_thread_count(benchmark, 1)
    candidates = [with_thread_count(benchmark, thread_count) for thread_count in (1, cores)]
    return max(candidates, key=lambda candidate: candidate(seconds))
