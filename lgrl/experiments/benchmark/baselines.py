"""Stable-Baselines3 baselines on lgrl's environments, with lgrl's feature extractor and batch sizes."""

import multiprocessing
import os
from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, SAC
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv, VecEnvWrapper
from torch import Tensor, nn

from lgrl.experiments.benchmark.simulators import SINGLE_THREADED_GL
from lgrl.experiments.benchmark.timing import Benchmark, measure_rate
from lgrl.networks.vision import Vision
from lgrl.sb3 import make_vec_env
from lgrl.training.build import Run


class GatedFeaturesExtractor(BaseFeaturesExtractor):
    """lgrl's convolutional encoder and goal gate, in float32: Stable-Baselines3 has no mixed-precision setting."""

    def __init__(self, space: spaces.Dict, network_config: dict[str, Any]) -> None:
        _, height, width = space["image"].shape or ()
        layers = network_config.get("convolutions", ((32, 4, 4), (32, 3, 2)))
        image_space = spaces.Box(0, 255, (height, width, 3), np.uint8)
        vision = Vision(
            image_space, layers, network_config.get("features", 128), "layer", network_config.get("keypoints", False)
        )
        super().__init__(space, vision.size + 32 + (spaces.flatdim(space["state"]) if "state" in space.spaces else 0))
        self.vision, self.gate = vision, nn.Linear(32, vision.size)
        self.embed = nn.Linear(spaces.flatdim(space["mission"]), 32, bias=False)
        nn.init.normal_(self.embed.weight)

    def forward(self, observation: dict[str, Tensor]) -> Tensor:
        goal_embedding = self.embed(observation["mission"])
        features = (
            self.vision(observation["image"].permute(0, 2, 3, 1).contiguous()) * self.gate(goal_embedding).sigmoid()
        )
        return torch.cat([features, goal_embedding, *([observation["state"]] if "state" in observation else [])], dim=1)


class RewardScaleWrapper(VecEnvWrapper):
    def __init__(self, env: VecEnv, scale: float) -> None:
        super().__init__(env)
        self._scale = scale

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        observation, reward, *rest = self.venv.step_wait()
        return observation, reward * self._scale, *rest


def _make_reference_env(env_id: str) -> gymnasium.Env[Any, Any]:
    os.environ.update(SINGLE_THREADED_GL)
    backend = "batched" if "Arm" in env_id else "miniworld"
    return gymnasium.make(env_id, disable_env_checker=True, mission="vector", backend=backend)


def make_subprocess_env(env_id: str, num_envs: int) -> VecEnv:
    """Return the reference simulator of `env_id`, MiniWorld or PyBullet, with one process per environment."""
    multiprocessing.set_forkserver_preload([__name__])  # otherwise each worker imports torch again
    return SubprocVecEnv([partial(_make_reference_env, env_id)] * num_envs, "forkserver")


def make_batched_env(run: Run, env_id: str) -> VecEnv:
    """Return the batched simulator at the image size of `run`, which can be below the default of `lgrl.sb3`."""
    return make_vec_env(env_id, run.data.num_envs, image_size=run.task.image_size)


def _build_policy_kwargs(run: Run, **overrides: Any) -> dict[str, Any]:
    extractor_kwargs = {
        "features_extractor_class": GatedFeaturesExtractor,
        "features_extractor_kwargs": {"network_config": run.config["network"]},
    }
    return extractor_kwargs | {"normalize_images": False, "optimizer_kwargs": {"eps": 1e-5, "fused": True}} | overrides


def make_recurrent_ppo(run: Run, env: VecEnv, seed: int = 0, **policy_overrides: Any) -> RecurrentPPO:
    agent: Any = run.agent
    initial_rate, final_rate = agent.learning_rates
    lstm_kwargs = {"lstm_hidden_size": agent.network.memory.size, "shared_lstm": True, "enable_critic_lstm": False}
    return RecurrentPPO(
        "MultiInputLstmPolicy",
        env,
        learning_rate=lambda progress_remaining: final_rate + (initial_rate - final_rate) * progress_remaining,
        n_steps=run.data.batch_steps // env.num_envs,
        batch_size=run.data.batch_steps // agent.minibatches,
        n_epochs=agent.epochs,
        gamma=agent.gamma,
        gae_lambda=agent.gae_lambda,
        ent_coef=agent.entropy_weight,
        policy_kwargs=_build_policy_kwargs(run, net_arch=[128], activation_fn=nn.ReLU, ortho_init=False, **lstm_kwargs)
        | policy_overrides,
        seed=seed,
        device="cpu",
    )


def make_off_policy_model(run: Run, env: VecEnv) -> DQN | SAC:
    """Return a DQN or SAC model with the same frames per update and steps per update as `run`."""
    data: Any = run.data
    sharing_kwargs = {"share_features_extractor": True} if run.task.continuous else {}
    exploration_kwargs = {} if run.task.continuous else {"exploration_initial_eps": 0.1, "exploration_final_eps": 0.1}
    return (SAC if run.task.continuous else DQN)(
        "MultiInputPolicy",
        env,
        buffer_size=data.capacity,
        learning_starts=0,
        batch_size=data.batch_size * data.sequence_length,
        train_freq=max(data.steps_per_update // env.num_envs, 1),
        policy_kwargs=_build_policy_kwargs(run, net_arch=[128, 128], **sharing_kwargs),
        device="cpu",
        **exploration_kwargs,
    )


def make_learning_benchmark(model: Any, steps: int) -> Benchmark:
    """Return a benchmark of `model.learn`. `steps` must be a multiple of the model's update interval."""

    def count_steps() -> Iterator[int]:
        while True:
            previous_count = model.num_timesteps
            yield model.learn(steps, reset_num_timesteps=False).num_timesteps - previous_count

    model.set_logger(Logger(None, []))  # otherwise each `learn` call creates a log directory
    return partial(measure_rate, count_steps())
