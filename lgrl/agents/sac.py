"""Soft actor-critic from pixels, with twin critics and a learned temperature."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from lgrl.agents.agent import Agent, Optimizer
from lgrl.agents.returns import compute_n_step_returns
from lgrl.data import Steps
from lgrl.data.replay import ReplayBatch
from lgrl.envs.task import Task
from lgrl.errors import require_fraction, require_positive
from lgrl.methods import Method
from lgrl.networks import Network, Observation
from lgrl.networks.averaging import soft_update_params


def sample_squashed_gaussian(mean: Tensor, log_std: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """Returns tanh of the Gaussian sample that `noise` determines, and its log-density."""
    unsquashed = mean + log_std.exp() * noise
    gaussian_log_prob = -noise.square() / 2 - log_std - math.log(2 * math.pi) / 2
    log_jacobian = 2 * (math.log(2) - unsquashed - nn.functional.softplus(-2 * unsquashed))
    return unsquashed.tanh(), (gaussian_log_prob - log_jacobian).sum(dim=-1)


def _build_mlp(input_size: int, hidden_size: int, output_size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(input_size, hidden_size),
        nn.ReLU(),
        nn.Linear(hidden_size, hidden_size),
        nn.ReLU(),
        nn.Linear(hidden_size, output_size),
    )


class TwinCritics(nn.Module):
    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.twins = nn.ModuleList(_build_mlp(input_size, hidden_size, 1) for _ in range(2))

    def forward(self, output: Tensor, action: Tensor) -> Tensor:
        """Returns both critics' values, stacked on the first dimension."""
        inputs = torch.cat([output, action], dim=-1)
        return torch.stack([critic(inputs)[..., 0].float() for critic in self.twins])


class Sac(Agent):
    """The critics and the methods train the network. The actor only reads it.

    Args:
        learning_rate: The initial learning rate.
        final_learning_rate: The learning rate after `decay_steps`. By default it is constant.
        decay_steps: Environment steps. Unless it is given, `lgrl fit` derives it from the budget.
        gamma: The discount factor.
        n_steps: Rewards in a return before it bootstraps.
        hidden: Width of the actor's and critics' two hidden layers.
        temperature: The initial entropy weight.
        target_entropy: The entropy to which the temperature is tuned, for each dimension of the action.
        tau: The Polyak averaging coefficient of the target networks.
        reward_scale: Multiplies rewards for learning. By default it maps the goal reward to 3, or in an external
            environment the largest absolute reward so far.
        max_gradient_norm: The gradient's norm is clipped to this.
        optimizer: With muon, Muon optimises the image and instruction encoders' matrices, and Adam the rest.
    """

    replays = True
    continuous = True
    standard_reward_scale = 0.3

    def __init__(
        self,
        task: Task,
        network: Network,
        methods: Mapping[str, Method] | None = None,
        learning_rate: float = 1e-3,
        final_learning_rate: float | None = None,
        decay_steps: int = 1_000_000,
        gamma: float = 0.8,
        n_steps: int = 1,
        hidden: int = 128,
        temperature: float = 0.03,
        target_entropy: float = 0.0,
        tau: float = 0.02,
        reward_scale: float | None = None,
        max_gradient_norm: float = 5.0,
        optimizer: Optimizer = "adam",
    ) -> None:
        super().__init__(
            task, network, methods, learning_rate, final_learning_rate, decay_steps, max_gradient_norm, optimizer
        )
        require_positive(n_steps=n_steps, hidden=hidden, temperature=temperature)
        require_positive(reward_scale=1 if reward_scale is None else reward_scale)
        require_fraction(gamma=gamma, tau=tau)
        self.gamma, self.n_steps, self.tau, self._reward_scale = gamma, n_steps, tau, reward_scale
        self.target_entropy = target_entropy * len(task.actions)
        self.head = _build_mlp(network.size, hidden, 2 * len(task.actions))  # the actor
        self.critics = TwinCritics(network.size + len(task.actions), hidden)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(temperature)))
        self.target_network = copy.deepcopy(network).requires_grad_(False)
        self.target_critics = copy.deepcopy(self.critics).requires_grad_(False)
        # The target reads the trained extractor's features, which saves a pass over the frames.
        del self.target_network.vision

    def select_greedy_actions(self, output: Tensor) -> Tensor:
        return self.head(output).float().chunk(2, dim=-1)[0].tanh()

    def compute_action_preference(self, output: Tensor, action: Tensor) -> Tensor:
        """Returns the projection of the unsquashed mean on the direction of `action`."""
        return (self.head(output).chunk(2, dim=-1)[0] * nn.functional.normalize(action, dim=-1)).sum(dim=-1)

    def compute_value(self, output: Tensor, action: Tensor) -> Tensor:
        return self.critics(output, action).amin(dim=0)

    def compute_imitation_loss(self, output: Tensor, action: Tensor) -> Tensor:
        return (self.select_greedy_actions(output) - action).square().mean(dim=-1)

    def sample_actions(self, output: Tensor) -> tuple[Tensor, Tensor]:
        mean, raw_log_std = self.head(output).float().chunk(2, dim=-1)
        return sample_squashed_gaussian(mean, 3 * (raw_log_std + 0.5).tanh() - 2, torch.randn_like(mean))

    def explore(self, observation: Observation, memory: Tensor) -> dict[str, Tensor]:
        output, memory = self.forward_step(observation, memory)
        return self.apply_guidance(observation, {"action": self.sample_actions(output)[0].cpu(), "next_memory": memory})

    def training_step(self, batch: ReplayBatch, *_: Any) -> None:
        self.observe(batch.new_steps)
        with self.enable_learning():
            for index, sequences in enumerate(batch.samples):
                sequences.window["image"] = self.augment(sequences.window.image)
                # A second core collects during the first update.
                losses, features, output = self.compute_losses(
                    steps := sequences.steps, sequences.window, split_batch=index > 0
                )
                for name, loss in losses.items():
                    self.metrics.add(f"{name}_loss", loss)
                self.update(torch.stack(list(losses.values())).sum(), steps, features, output)
                soft_update_params(self.target_network, self.network, self.tau)
                soft_update_params(self.target_critics, self.critics, self.tau)
        self.metrics.add("temperature", self.log_temperature.exp())

    def _encode_with_target(self, window: Observation) -> tuple[Tensor, ...]:
        image, memory = window["image"], window["memory"][:, 0]
        features = self.network.vision(image[:, :-1])
        with torch.no_grad():  # the last frame is only bootstrapped from
            last_features = self.network.vision(image[:, -1:])
        features = torch.cat([features, last_features], dim=1)
        with torch.no_grad():
            next_target_output = self.target_network(features, window, memory)[:, 1:]
        return features, self.network(features, window, memory), next_target_output

    def compute_losses(
        self, steps: Steps, window: Steps, split_batch: bool = False
    ) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """Returns the losses by name, and the features and network output for `steps`.

        Each loss has a gradient only for its own parameters, so one backward pass serves all.
        """
        features, output, next_target_output = self.run_forward(self._encode_with_target, window, split_batch)
        action, log_prob = self.sample_actions(output.detach())
        temperature = self.log_temperature.detach().exp()
        with torch.no_grad():
            next_value = self.target_critics(next_target_output, action[:, 1:]).amin(dim=0)
            reward, bonus = self.compute_rewards(steps) * self.reward_scale, -temperature * log_prob[:, 1:]
            returns = compute_n_step_returns(
                reward, next_value, steps.terminated, steps.done, self.gamma, self.n_steps, bonus
            )
        output, action, log_prob = output[:, :-1], action[:, :-1], log_prob[:, :-1]
        values = self.critics(output, steps.action)
        critic_loss = (values - returns).square().sum(dim=0)
        self.log_explained_variance(values[0].detach(), returns, steps)
        self.critics.requires_grad_(False)
        actor_loss = temperature * log_prob - self.critics(output.detach(), action).amin(dim=0)
        self.critics.requires_grad_(True)
        entropy = -steps.mean(log_prob.detach())
        self.metrics.add("entropy", entropy)
        temperature_loss = self.log_temperature * (entropy - self.target_entropy)
        losses = {"critic": steps.mean(critic_loss), "actor": steps.mean(actor_loss), "temperature": temperature_loss}
        return losses, features[:, :-1], output
