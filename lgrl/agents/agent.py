"""The base class of all agents: method hooks, the optimiser step, counters and evaluation."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, Self

import numpy as np
import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.strategies import DDPStrategy
from torch import Tensor, nn

from lgrl.agents.divergence import DivergenceMonitor
from lgrl.agents.muon import DEFAULT_MUON_SCALE, Muon
from lgrl.agents.returns import compute_explained_variance
from lgrl.agents.reward_normaliser import RewardNormaliser
from lgrl.data import Missions, Steps
from lgrl.data.lagged import LaggedCollector
from lgrl.data.policy import GreedyActor
from lgrl.envs.episodes import EpisodeSet, Results
from lgrl.envs.task import Task
from lgrl.errors import UserError, require_not_negative, require_positive
from lgrl.methods import Host, Method
from lgrl.methods.running_means import RunningMeans
from lgrl.networks import Network, Observation
from lgrl.networks.batch_splitter import ForwardPass
from lgrl.networks.precision import to_double
from lgrl.networks.shapes import is_host_readable
from lgrl.resumable import Resumable, State

_MAX_LOGGED_ACTIONS = 32
_EXPLAINED_VARIANCE_INTERVAL = 8  # updates

Optimizer = Literal["adam", "muon"]


class Agent(LightningModule, Resumable):
    """Subclasses add a `head`, and implement `select_greedy_actions`, `explore` and `training_step`."""

    head: nn.Module
    _env_steps_tensor: Tensor
    replays = False  # whether it learns from a replay buffer, or from fresh rollouts
    epsilon_greedy = False
    standard_reward_scale: float | None = None  # the default `reward_scale` at the standard goal reward, if it has one
    _reward_scale: float | None = None  # the constructor's argument, before its default is resolved
    schedule_settings: tuple[str, ...] = ("decay_steps",)  # in environment steps. `lgrl fit` scales them with --steps
    continuous = False  # whether its action space is continuous
    overlap: LaggedCollector | None = None  # set while collection overlaps with learning
    starts_collection = False  # whether it calls `overlap.prefetch_rollout` itself, and not the collector

    def __init__(
        self,
        task: Task,
        network: Network,
        methods: Mapping[str, Method] | None,
        learning_rate: float,
        final_learning_rate: float | None,
        decay_steps: int,
        max_gradient_norm: float,
        optimizer: Optimizer = "adam",
    ) -> None:
        super().__init__()
        if task.continuous != self.continuous:
            action_kinds = "discrete", "continuous"
            presets = "sac" if task.continuous else "ppo, a2c or drqn"
            raise UserError(
                f"{type(self).__name__} takes {action_kinds[self.continuous]} actions, and this task's are "
                f"{action_kinds[task.continuous]}. Use -c agent/{presets}."
            )
        require_positive(learning_rate=learning_rate, decay_steps=decay_steps, max_gradient_norm=max_gradient_norm)
        require_not_negative(final_learning_rate=final_learning_rate or 0)
        self.learning_rates = (
            learning_rate,
            learning_rate if final_learning_rate is None else final_learning_rate,
        )
        self.decay_steps = decay_steps
        self.amsgrad, self._uses_muon, self.muon_scale = False, optimizer == "muon", DEFAULT_MUON_SCALE
        self.automatic_optimization = False
        self.task, self.network, self.max_gradient_norm = task, network, max_gradient_norm
        self.missions: Missions | None = None
        if network.goal_vectors and network.instruction:
            tokens = network.instruction.reads_tokens
            self.missions = Missions(task, network.goal_vectors, tokens, network.nearest_phrasing)
            network.instruction_table = self.missions.table
        self.methods = nn.ModuleDict()
        for name, method in (methods or {}).items():
            if hasattr(self.methods, name):
                raise UserError(f"A method cannot be named {name!r}, which is an attribute of nn.ModuleDict.")
            if missing_keys := [key for key in method.privileged if key not in task.privileged]:
                raise UserError(
                    f"The method {name} needs {missing_keys[0]}, which this task's simulator does not provide."
                )
            method.setup(Host(task, network, self.missions, self, self.epsilon_greedy, dict(self._get_named_methods())))
            self.methods[name] = method
        self._learning_rate_scale, self._world_size = 1.0, 1
        self.register_buffer("_env_steps_tensor", torch.zeros((), dtype=torch.int64), persistent=False)
        self.env_steps = self.updates = 0
        self.finished = False
        self.metrics = RunningMeans()
        self._loss, self._divergence = torch.zeros(()), DivergenceMonitor()
        self.results: Results | None = None  # of the latest validation or test
        self.reward_normaliser = RewardNormaliser(task.goal_reward)
        self._eval_only_modules: list[nn.Module] = []

    @property
    def env_steps(self) -> int:
        """The run's environment steps, over all ranks."""
        return self._env_steps

    @env_steps.setter
    def env_steps(self, env_steps: int) -> None:
        self._env_steps_tensor.fill_(env_steps)
        self._set_host_env_steps(env_steps)

    def _set_host_env_steps(self, env_steps: int) -> None:
        self._env_steps = env_steps
        for method in self.method_list:
            method.env_steps = env_steps

    def get_progress(self, schedule_steps: int) -> Tensor:
        """Returns `env_steps / schedule_steps`, at most 1, on the agent's device. Schedules are computed from it."""
        return (to_double(self._env_steps_tensor) / schedule_steps).clamp(max=1)

    def train(self, mode: bool = True) -> Self:
        """A submodule that is in eval mode while the agent is in training mode stays so, as for a frozen batch norm."""
        if self.training:
            self._eval_only_modules = [module for module in self.modules() if not module.training]
        super().train(mode)
        for module in self._eval_only_modules:
            module.training = False
        return self

    @property
    def reward_scale(self) -> float | Tensor:
        return self._reward_scale or (self.standard_reward_scale or 1.0) * self.reward_normaliser.factor

    @property
    def resolved_settings(self) -> dict[str, Any]:
        """The values that the task determines for settings that were left null. The run's config stores them."""
        is_resolved = self.standard_reward_scale is not None and self.reward_normaliser.is_identity
        return {"reward_scale": self.reward_scale} if is_resolved else {}

    def _get_named_methods(self) -> Iterator[tuple[str, Method]]:
        return iter(self.methods.items())  # type: ignore[arg-type]

    @property
    def method_list(self) -> list[Method]:
        return [method for _, method in self._get_named_methods()]

    @property
    def privileged(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(key for method in self.method_list for key in method.privileged))

    @property
    def reads_mission_vectors(self) -> bool:
        """lgrl's own classes need only `mission_index`. Any other class gets the vectors too, unless it declines."""

        def is_custom(component: object) -> bool:
            return not type(component).__module__.startswith("lgrl.")

        return any(map(is_custom, (self, self.network))) or any(
            is_custom(method) if method.reads_mission_vectors is None else method.reads_mission_vectors
            for method in self.method_list
        )

    def require_missions(self) -> Missions:
        if self.missions is None:
            raise UserError("This agent's environment has no missions, so it takes no sentence.")
        return self.missions

    def get_mission_ids(self) -> list[Tensor]:
        return [ids for method in self.method_list if (ids := method.get_mission_ids()) is not None]

    def select_greedy_actions(self, output: Tensor) -> Tensor:
        """Returns the best actions for the network's `output`."""
        raise NotImplementedError

    def compute_action_preference(self, output: Tensor, action: Tensor) -> Tensor:
        """Returns a differentiable score of `action` relative to the other actions, for saliency."""
        raise NotImplementedError

    def compute_value(self, output: Tensor, action: Tensor) -> Tensor:
        """Returns the expected return of `action`, in scaled rewards."""
        raise NotImplementedError

    def compute_imitation_loss(self, output: Tensor, action: Tensor) -> Tensor:
        """Returns a loss for each step, which is lowest when the policy selects `action`."""
        raise NotImplementedError

    def embed(self, mission_ids: Tensor) -> Tensor:
        assert self.missions is not None and self.network.instruction is not None
        return self.network.instruction(self.missions.encode_ids(mission_ids.to(self.device)))

    def relabel(self, steps: Steps) -> Steps | None:
        relabelled = [
            Steps.drop_derived_mission_keys(episodes)
            for method in self.method_list
            if (episodes := method.relabel(steps)) is not None
        ]
        for episodes in relabelled:
            for method in self.method_list:
                method.observe_relabelled(episodes if self.device.type == "cpu" else episodes.to(self.device))
        return torch.cat(relabelled, dim=1) if len(relabelled) > 1 else next(iter(relabelled), None)  # type: ignore[arg-type,return-value]

    def create_initial_memory(self, num_envs: int) -> Tensor:
        return self.network.create_initial_memory(num_envs)

    def forward_step(self, observation: Observation, memory: Tensor) -> tuple[Tensor, Tensor]:
        if self.device.type != "cpu":
            observation = {key: values.to(self.device) for key, values in observation.items()}
        return self.network.step(observation, memory)

    def act(self, observation: Observation, memory: Tensor) -> tuple[Tensor, Tensor]:
        output, memory = self.forward_step(observation, memory)
        return self.select_greedy_actions(output).cpu(), memory

    def explore(self, observation: Observation, memory: Tensor) -> dict[str, Tensor]:
        raise NotImplementedError

    def apply_guidance(self, observation: Observation, outputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """For `explore`: replaces `outputs["action"]` in the environments that a method guides."""
        for method in self.method_list:
            if guidance := method.guide(observation):
                action = outputs["action"]
                guide_action, is_guided = guidance[0].to(action), guidance[1].to(action.device)
                mask = is_guided[:, None] if self.continuous else is_guided
                outputs["action"] = torch.where(mask, guide_action, action)
                outputs["guided"] = is_guided | outputs.get("guided", is_guided)
        return outputs

    def play(self, episodes: EpisodeSet) -> Results:
        was_training = self.training
        try:
            return episodes.play(GreedyActor(self.eval()))
        finally:
            self.train(was_training)

    def scale_learning_rate(self, scale: float) -> None:
        """Multiplies the scheduled learning rate by `scale`, in place of any earlier scale."""
        self._learning_rate_scale = scale

    def finish_training(self) -> None:
        """Ends training permanently: a larger budget does not resume it."""
        self.finished = self.trainer.should_stop = True

    def configure_optimizers(self) -> torch.optim.Optimizer:
        parameters = [parameter for parameter in self.parameters() if parameter.requires_grad]
        # Lightning does not unscale a fused optimiser's gradients, so they would be clipped while still scaled.
        fused = not self._scales_gradients
        options: dict[str, Any] = {"lr": self.learning_rates[0], "eps": 1e-5, "amsgrad": self.amsgrad, "fused": fused}
        if not self._uses_muon:
            return torch.optim.Adam(parameters, **options)
        matrices = [matrix for matrix in self.network.get_encoder_matrices() if matrix.requires_grad]
        matrix_set = set(matrices)
        adam_parameters = [parameter for parameter in parameters if parameter not in matrix_set]
        return Muon(matrices, adam_parameters, scale=self.muon_scale, **options)

    @property
    def _scales_gradients(self) -> bool:
        return getattr(self.trainer.precision_plugin, "scaler", None) is not None

    def require_supported_world_size(self, world_size: int) -> None:
        """Raises `UserError` if the agent or one of its methods cannot train on `world_size` ranks."""
        advice = "To use more devices, run several seeds with lgrl sweep."
        if world_size > 1 and self.replays:
            raise UserError(
                f"{type(self).__name__} learns from replay, so trainer.devices must be 1, got {world_size}. {advice}"
            )
        for name, method in self._get_named_methods():
            if world_size > 1 and method.needs_one_device:
                raise UserError(f"With {name} on this task, trainer.devices must be 1, got {world_size}. {advice}")

    def setup(self, stage: str) -> None:
        require_supported_precision(self.trainer)
        if stage == "fit":
            self._world_size = self.trainer.world_size
            self.require_supported_world_size(self._world_size)
            if isinstance(strategy := self.trainer.strategy, DDPStrategy):
                # A method's loss may be absent on one rank, as GACE's is until it has goal states.
                strategy._ddp_kwargs.setdefault("find_unused_parameters", True)
            if self.global_rank:  # otherwise all ranks would sample the same actions
                seeds = np.random.SeedSequence(torch.initial_seed(), spawn_key=[self.global_rank])
                torch.manual_seed(int(seeds.generate_state(1)[0]))

    def training_state_dict(self) -> State:
        methods = {
            name: (method.training_state_dict(), method.metrics.state_dict())
            for name, method in self._get_named_methods()
        }
        state = {"finished": self.finished, "metrics": self.metrics.state_dict(), "methods": methods}
        return super().training_state_dict() | state | {"max_reward": float(self.reward_normaliser.max_reward)}

    def load_training_state_dict(self, state: State) -> None:
        super().load_training_state_dict(state)
        self.finished, self.reward_normaliser.max_reward = state["finished"], state["max_reward"]
        self.metrics.load_state_dict(state["metrics"])
        for name, method in self._get_named_methods():
            if name in state["methods"]:  # `lgrl align` adds its method to a run that was saved without it
                method_state, metrics = state["methods"][name]
                method.load_training_state_dict(method_state)
                method.metrics.load_state_dict(metrics)

    def experience(self) -> State:
        return {name: state for name, method in self._get_named_methods() if (state := method.experience())}

    def recall(self, experience: State) -> None:
        for name, method in self._get_named_methods():
            if name in experience:
                method.recall(experience[name])

    def experience_bytes(self) -> int:
        return sum(method.experience_bytes() for method in self.method_list)

    def on_train_epoch_start(self) -> None:
        self.eval()  # within an epoch, only `enable_learning` switches to training mode

    def on_validation_start(self) -> None:
        self._divergence.raise_if_diverged()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._divergence.raise_if_diverged()

    def on_train_epoch_end(self) -> None:
        self._divergence.raise_if_diverged()
        self.train()  # so that `train` can tell which submodules a callback or the caller freezes between epochs

    @contextmanager
    def enable_learning(self) -> Iterator[None]:
        lr = self._learning_rate_scale * interpolate_linearly(*self.learning_rates, self.get_progress(self.decay_steps))
        self.metrics.add("learning_rate", lr)
        for group in (group for optimizer in self.trainer.optimizers for group in optimizer.param_groups):
            # Only fused Adam takes a tensor without reading it, and on an accelerator that must be float32.
            group["lr"] = (lr if lr.is_cpu else lr.float()) if group.get("fused") else float(lr)
        self.train()
        try:
            yield
        finally:
            self.eval()

    def observe(self, steps: Steps) -> None:
        self._env_steps_tensor += (step_count := steps.numel() * self._world_size)  # which a CUDA graph can replay
        self._set_host_env_steps(self._env_steps + step_count)
        if self.task.goal_reward is None:
            max_reward = steps.reward.abs().max()
            if self._world_size > 1:
                max_reward = self.trainer.strategy.reduce(max_reward, reduce_op="max")
            self.reward_normaliser.update(max_reward)
        done = steps.done & steps.on_policy_mask
        for name, key in (("success_rate", "success"), ("return", "episode_return"), ("episode_length",) * 2):
            self.metrics.add(name, steps[key], done)
        if not self.continuous and len(self.task.actions) <= _MAX_LOGGED_ACTIONS:
            for index, name in enumerate(self.task.actions):
                self.metrics.add(f"action_share/{name}", steps.action == index)
        for method in self.method_list:
            method.observe(steps)

    @torch.no_grad()
    def compute_rewards(self, steps: Steps) -> Tensor:
        """Returns the task's rewards plus each method's intrinsic reward, which is logged under the method's name."""
        reward = steps.reward
        for name, method in self._get_named_methods():
            if (bonus := method.compute_intrinsic_reward(steps)) is not None:
                if (shape := tuple(getattr(bonus, "shape", ()))) != reward.shape:
                    raise UserError(
                        f"compute_intrinsic_reward of the method {name} must return a tensor of shape "
                        f"{tuple(reward.shape)}, as steps.reward has, got {shape}."
                    )
                method.metrics.add("intrinsic_reward", bonus := bonus.to(reward), steps.valid)
                reward = reward + bonus
        return reward

    def log_explained_variance(self, value: Tensor, target: Tensor, steps: Steps) -> None:
        """Logs only some of the updates, as a replay agent makes many small ones."""
        if self.updates % _EXPLAINED_VARIANCE_INTERVAL == 0:
            self.metrics.add(
                "explained_variance", compute_explained_variance(value, target, steps.valid), steps.valid.any()
            )

    @property
    def has_augmentation(self) -> bool:
        return any(type(method).augment is not Method.augment for method in self.method_list)

    def augment(self, image: Tensor) -> Tensor:
        """Applies every method's augmentation to the frames of a training batch."""
        for method in self.method_list:
            image = method.augment(image)
        return image

    def run_forward(self, forward: ForwardPass, steps: Observation, split_batch: bool) -> tuple[Tensor, ...]:
        """Returns `forward(steps)`. With overlap, `split_batch` uses two threads, which is faster if a core is idle."""
        splitter = self.overlap.batch_splitter if split_batch and self.overlap else None
        return splitter(forward, steps) if splitter else forward(steps)

    def encode(self, steps: Observation) -> tuple[Tensor, Tensor]:
        """Returns the image features and the network's output for a batch of sequences."""
        features = self.network.vision(steps["image"])
        return features, self.network(features, steps, steps["memory"][:, 0])

    def _collect_extra_frames(self) -> dict[Method, Tensor]:
        extra_frames = {method: method.extra_frames() for method in self.method_list}
        return {method: frames.to(self.device) for method, frames in extra_frames.items() if frames is not None}

    def _encode_extra_frames(self, extra_frames: dict[Method, Tensor]) -> dict[Method, Tensor]:
        return {method: self.network.vision(frames) for method, frames in extra_frames.items()}

    def encode_with_extra_frames(
        self, steps: Observation, split_batch: bool
    ) -> tuple[Tensor, Tensor, dict[Method, Tensor]]:
        """Like `encode`, but also returns the features of each method's extra frames, for `update`."""
        if not ((extra_frames := self._collect_extra_frames()) and self.network.vision.is_batch_invariant):
            features, output = self.run_forward(self.encode, steps, split_batch)
            return features, output, self._encode_extra_frames(extra_frames)

        def forward(batch: Observation) -> tuple[Tensor, ...]:
            frames = batch["image"].flatten(0, 1), batch["methods_frames"]
            features, extra_features = self.network.vision(torch.cat(frames)).split(list(map(len, frames)))
            features = features.unflatten(0, batch["is_init"].shape)
            return features, self.network(features, batch, batch["memory"][:, 0]), extra_features

        inputs = dict(steps.items(), methods_frames=torch.cat(list(extra_frames.values())))
        features, output, extra_features = self.run_forward(forward, inputs, split_batch)
        method_features = extra_features.split(list(map(len, extra_frames.values())))
        return features, output, dict(zip(extra_frames, method_features, strict=True))

    def update(
        self,
        loss: Tensor,
        steps: Steps,
        features: Tensor,
        output: Tensor,
        method_features: dict[Method, Tensor] | None = None,
    ) -> None:
        """Takes one optimiser step on `loss` plus the methods' losses. `features` and `output` are from `encode`."""
        if method_features is None:
            method_features = self._encode_extra_frames(self._collect_extra_frames())
        for method, extra_features in method_features.items():
            loss = loss + method.extra_frames_loss(extra_features)
        for method in self.method_list:
            for method_loss in (method.loss(steps, features), method.policy_loss(steps, output)):
                loss = loss if method_loss is None else loss + method_loss
        self._loss = loss.detach()
        optimizer = self.optimizers()
        assert not isinstance(optimizer, list)
        optimizer.zero_grad()
        self.manual_backward(loss)
        optimizer.step()
        self.updates += 1
        for method in self.method_list:
            method.after_update()

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        norm = nn.utils.clip_grad_norm_(parameters, self.max_gradient_norm)
        is_finite = (norm + self._loss).isfinite()  # the gradient is shared by all ranks, so they all stop
        self.metrics.add("gradient_norm", norm, is_finite)
        if self._scales_gradients:  # a scaler skips a step whose gradient overflows
            is_finite = self._loss.isfinite()
        self._divergence.record(is_finite, self._loss, norm, self._env_steps_tensor)
        # Otherwise the check waits for the next validation or checkpoint. A replay agent reads the device anyway.
        if is_host_readable(norm) or self.replays:
            self._divergence.raise_if_diverged()

    def pop_metrics(self) -> dict[str, float]:
        """Returns the means since the last call: the agent's under `train/`, and each method's under its name."""
        sources = {"train": self.metrics} | {name: method.metrics for name, method in self._get_named_methods()}
        return {f"{source}/{name}": mean for source, means in sources.items() for name, mean in means.pop().items()}

    def _evaluate(self, episodes: EpisodeSet, stage: str) -> None:
        self.results = self.play(episodes)
        success_rate = float(self.results.success.mean())
        self.log(f"{stage}/success_rate", success_rate, batch_size=len(episodes), logger=False, sync_dist=True)

    def validation_step(self, episodes: EpisodeSet, *_: Any) -> None:
        self._evaluate(episodes, "val")

    def test_step(self, episodes: EpisodeSet, *_: Any) -> None:
        self._evaluate(episodes, "test")

    def predict_step(self, episodes: EpisodeSet, *_: Any) -> Results:
        return self.play(episodes)


def require_supported_precision(trainer: Trainer) -> None:
    if trainer.precision not in ("32-true", "bf16-mixed", "16-mixed"):
        raise UserError(
            f"Agents keep float32 weights, so trainer.precision must be 32-true, bf16-mixed or 16-mixed, "
            f"not {trainer.precision}."
        )


def interpolate_linearly[Progress: (float, Tensor)](start: float, end: float, progress: Progress) -> Progress:
    """Returns `start` at a `progress` of 0, and `end` at 1."""
    return start + (end - start) * progress
