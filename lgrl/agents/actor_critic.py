"""A recurrent actor-critic: PPO, or A2C when nothing is clipped and each rollout is used once."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from lgrl.agents.agent import Agent, Optimizer
from lgrl.agents.muon import DEFAULT_MUON_SCALE
from lgrl.agents.returns import compute_explained_variance, compute_masked_moments
from lgrl.data import Steps
from lgrl.data.missions import add_mission_vectors
from lgrl.envs.task import Task
from lgrl.errors import UserError, require_fraction, require_not_negative, require_positive
from lgrl.methods import Method
from lgrl.networks import Network, Observation
from lgrl.networks.precision import to_double
from lgrl.networks.shapes import assign_in_place, resolve_size, select_indices
from lgrl.resumable import State

_FAILURE_RATE_WINDOW = 200  # in episodes
_ENTROPY_GAIN = 1.0  # the increase of the entropy weight for each nat below the floor
_ACTION_FLOOR_EXPONENT = 4  # applied to the failure rate, as a successful agent may rightly never use an action
_MIN_ACTION_FLOOR = 1e-3  # a lower floor is not applied
_PADDING_LOG_PROB = -1e4  # its exponential is exactly 0


def compute_advantages(
    reward: Tensor,
    value: Tensor,
    next_value: Tensor,
    terminated: Tensor,
    done: Tensor,
    gamma: float,
    gae_lambda: float,
) -> Tensor:
    """Returns generalised advantage estimates for [sequence, step]. They bootstrap through a time limit."""
    advantage = reward + gamma * next_value * ~terminated - value
    decay = gamma * gae_lambda * ~done
    for step in reversed(range(advantage.shape[1] - 1)):
        advantage[:, step] += decay[:, step] * advantage[:, step + 1]
    return advantage


def compute_policy_losses(log_prob: Tensor, old_log_prob: Tensor, advantage: Tensor, clip: float | None) -> Tensor:
    """Returns the loss of each step."""
    if clip is None:
        return -log_prob * advantage
    ratio = (log_prob - old_log_prob).clamp(max=20).exp()  # a relabelled action can be unlikely enough to overflow
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)


def compute_action_floor_loss(log_probs: Tensor, valid: Tensor, floor: Tensor) -> Tensor:
    """Returns half the squared nats by which the mean action probabilities are below `floor` times the uniform one.

    The mean is over the `valid` steps. Unlike the entropy's, its gradient does not vanish as a probability goes to 0.
    """
    log_probs, count = log_probs.masked_fill(~valid[..., None], _PADDING_LOG_PROB).flatten(0, -2), valid.sum()
    mean_log_probs = log_probs.logsumexp(dim=0) - to_double(count).clamp(min=1).log()
    shortfall = (floor / log_probs.shape[1]).log() - mean_log_probs
    return shortfall.clamp(min=0).square().sum() / 2 * ((floor > _MIN_ACTION_FLOOR) & (count > 0))


class ActorCritic(Agent):
    """A policy and a value function on one recurrent network.

    Args:
        learning_rate: The initial learning rate.
        final_learning_rate: The learning rate after `decay_steps`. By default it is constant.
        decay_steps: Environment steps. Unless it is given, `lgrl fit` derives it from the budget.
        amsgrad: Use Adam's AMSGrad variant.
        gamma: The discount factor.
        gae_lambda: GAE's λ. 0 gives one-step advantages, and 1 Monte Carlo ones.
        clip: PPO's bound on the probability ratio. With null, the loss is the plain policy gradient.
        epochs: Passes over each rollout.
        minibatches: Minibatches in each epoch, split by environment.
        entropy_weight: The weight of the entropy bonus.
        value_weight: The weight of the value function's squared error.
        reward_scale: Multiplies rewards for learning. By default it maps the goal reward to 1, or in an external
            environment the largest absolute reward so far. Logged returns are not scaled.
        normalise_advantages: Normalise each rollout's advantages to mean 0 and standard deviation 1.
        max_gradient_norm: The gradient's norm is clipped to this.
        optimizer: With muon, Muon optimises the image and instruction encoders' matrices, and Adam the rest.
        relabelled: The maximum ratio of relabelled sequences to a rollout's own. They all succeed, so too many
            make the policy overconfident.
        muon_scale: The ratio of Muon's step size to Adam's.
        least_entropy: The entropy floor, as a fraction of the uniform policy's entropy. Below it, the entropy weight
            rises. It is multiplied by the failure rate, so a successful policy may become deterministic.
        least_share: While nearly all episodes fail, each action keeps this fraction of its uniform probability.
    """

    standard_reward_scale = 0.1
    is_capturable = True
    update_graph: Callable[[Steps], None] | None = None  # replays `learn_from_rollout` as a CUDA graph
    starts_collection = True  # at its last epoch, as a policy lag of two epochs needs many more steps

    def __init__(
        self,
        task: Task,
        network: Network,
        methods: Mapping[str, Method] | None = None,
        learning_rate: float = 1e-3,
        final_learning_rate: float | None = None,
        decay_steps: int = 1_000_000,
        amsgrad: bool = False,
        gamma: float = 0.9,
        gae_lambda: float = 0.9,
        clip: float | None = 0.2,
        epochs: int = 2,
        minibatches: int = 4,
        entropy_weight: float = 0.01,
        value_weight: float = 0.5,
        reward_scale: float | None = None,
        normalise_advantages: bool = True,
        max_gradient_norm: float = 0.5,
        optimizer: Optimizer = "adam",
        relabelled: float = 0.03,
        muon_scale: float = DEFAULT_MUON_SCALE,
        least_entropy: float = 0.6,
        least_share: float = 0.6,
    ) -> None:
        super().__init__(
            task, network, methods, learning_rate, final_learning_rate, decay_steps, max_gradient_norm, optimizer
        )
        require_positive(reward_scale=1 if reward_scale is None else reward_scale, muon_scale=muon_scale)
        require_positive(epochs=epochs, minibatches=minibatches, clip=1 if clip is None else clip)
        require_not_negative(value_weight=value_weight)
        require_fraction(gamma=gamma, gae_lambda=gae_lambda, relabelled=relabelled, least_entropy=least_entropy)
        require_fraction(least_share=least_share)
        if clip is None and epochs > 1:
            raise UserError(
                f"With model.clip null, a rollout can be used only once, so model.epochs must be 1, got {epochs}."
            )
        self.amsgrad, self.relabelled, self.muon_scale = amsgrad, relabelled, muon_scale
        self.gamma, self.gae_lambda, self.clip = gamma, gae_lambda, clip
        self.epochs, self.minibatches = epochs, minibatches
        self.entropy_weight, self.value_weight = entropy_weight, value_weight
        self.least_entropy, self.least_share = least_entropy, least_share
        self.failure_rate = torch.ones((), dtype=torch.float64)  # `_update_failure_rate` moves it to the device
        self._reward_scale, self.normalise_advantages = reward_scale, normalise_advantages
        self.head = nn.Linear(network.size, len(task.actions) + 1)  # the logits, then the value
        with torch.no_grad():
            for parameter in self.head.parameters():
                parameter.mul_(0.1)

    def training_state_dict(self) -> State:
        return super().training_state_dict() | {"failure_rate": float(self.failure_rate)}

    def load_training_state_dict(self, state: State) -> None:
        super().load_training_state_dict(state)
        self.failure_rate = self.failure_rate.new_tensor(state["failure_rate"])

    def select_greedy_actions(self, output: Tensor) -> Tensor:
        return self.head(output)[..., :-1].argmax(dim=-1)

    def compute_action_preference(self, output: Tensor, action: Tensor) -> Tensor:
        logits = self.head(output)[..., :-1]
        return logits.gather(-1, action[..., None])[..., 0] - logits.mean(dim=-1)

    def compute_value(self, output: Tensor, action: Tensor) -> Tensor:
        return self.apply_heads(output)[1]

    def compute_imitation_loss(self, output: Tensor, action: Tensor) -> Tensor:
        return -self.apply_heads(output)[0].gather(-1, action[..., None])[..., 0]

    def apply_heads(self, output: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the actions' log-probabilities and the value."""
        heads = self.head(output).float()
        return heads[..., :-1].log_softmax(dim=-1), heads[..., -1]

    def explore(self, observation: Observation, memory: Tensor) -> dict[str, Tensor]:
        output, memory = self.forward_step(observation, memory)
        log_probs, value = self.apply_heads(output)
        action = (log_probs - torch.empty_like(log_probs).exponential_().log()).argmax(dim=-1)  # Gumbel sampling
        log_prob = log_probs.gather(-1, action[:, None])[:, 0]
        outputs = {"action": action, "next_memory": memory, "log_prob": log_prob, "value": value}
        return self.apply_guidance(observation, outputs)

    def training_step(self, steps: Steps, *_: Any) -> None:
        (self.update_graph or self.learn_from_rollout)(steps)

    def learn_from_rollout(self, steps: Steps) -> None:
        self.observe(steps)
        self._update_failure_rate(steps)
        # All ranks must make the same number of updates, whatever they relabel.
        minibatch_count = min(self.minibatches, len(steps))
        steps = self._append_relabelled_sequences(steps)
        reward, next_value = self.compute_rewards(steps) * self.reward_scale, self.compute_next_values(steps)
        advantage = compute_advantages(
            reward, steps.value, next_value, steps.terminated, steps.done, self.gamma, self.gae_lambda
        )
        steps["target"] = advantage + steps.value
        self.metrics.add("explained_variance", compute_explained_variance(steps.value, steps.target, steps.valid))
        if self.normalise_advantages:
            mean, std = compute_masked_moments(advantage, steps.on_policy_mask)
            advantage = (advantage - mean) / (std + 1e-8)
        steps["advantage"] = advantage * steps.on_policy_mask
        epoch_steps = [self._augment_steps(steps) for _ in range(self.epochs)]
        if not self.methods:  # only methods read the `next_` keys, which are half of a minibatch's bytes
            epoch_steps = [steps.drop_next_keys()] * self.epochs
        with self.enable_learning():
            for epoch, batch in enumerate(epoch_steps, 1):
                if self.overlap and epoch == self.epochs:
                    self.overlap.prefetch_rollout()
                permutation = torch.randperm(len(steps), device=self.device)
                for position, indices in enumerate(permutation.tensor_split(minibatch_count), 1):
                    # The collector's core is idle before the last epoch, and on built-in tasks in the last minibatch.
                    split_batch = epoch < self.epochs or position == minibatch_count > 1
                    minibatch = batch.select_sequences(indices) if minibatch_count > 1 else batch
                    self._update_on_minibatch(minibatch, split_batch)

    def _update_failure_rate(self, steps: Steps) -> None:
        """Updates an exponential moving average over the episodes that the agent itself finished."""
        done = steps.done & steps.on_policy_mask
        episode_count = done.sum()
        decay = (1 - 1 / _FAILURE_RATE_WINDOW) ** to_double(episode_count)
        batch_rate = (done & ~steps.success).sum() / episode_count.clamp(min=1)
        failure_rate = decay * self.failure_rate.to(decay) + (1 - decay) * batch_rate
        self.failure_rate = assign_in_place(self.failure_rate, failure_rate)

    @torch.no_grad()
    def _append_relabelled_sequences(self, steps: Steps) -> Steps:
        """Splits relabelled episodes into sequences, with the current policy's log-probabilities and values."""
        if (episodes := self.relabel(steps)) is None:
            return steps
        length = steps.shape[1]
        capacity = min(episodes.numel() // length, math.ceil(self.relabelled * len(steps)))
        if not (count := resolve_size(episodes.valid.sum() // length, capacity)):
            return steps
        sequences = Steps(
            {key: values[0, -count * length :].unflatten(0, (count, length)) for key, values in episodes.items()},
            (count, length),
        )
        # A sequence that has any padding is excluded.
        sequences["valid"] = sequences.valid.all(dim=1, keepdim=True).expand(count, length)
        with_vectors = self.reads_mission_vectors
        sequences["log_prob"], sequences["value"] = self._compute_log_prob_and_value(
            add_mission_vectors(sequences.to(self.device), self.missions, with_vectors)
        )
        return add_mission_vectors(
            steps.drop_derived_mission_keys().concatenate(sequences), self.missions, with_vectors
        )

    @torch.no_grad()
    def _augment_steps(self, steps: Steps) -> Steps:
        """Call it before any update: PPO's ratio must compare the new policy with the old one on the same frames."""
        if not self.has_augmentation:
            return steps
        augmented, frames = steps.copy(), self.augment(torch.cat([steps.image, steps.next_image], dim=1))
        augmented["image"], augmented["next_image"] = frames.chunk(2, dim=1)
        if self.clip is not None:
            augmented["log_prob"], _ = self._compute_log_prob_and_value(augmented)
        return augmented

    def _compute_log_prob_and_value(self, steps: Steps) -> tuple[Tensor, Tensor]:
        """Evaluates the current policy on `steps` that were relabelled or augmented after it acted."""
        log_probs, value = self.apply_heads(self.encode(steps)[1])
        return log_probs.gather(-1, steps.action[..., None])[..., 0], value

    @torch.no_grad()
    def compute_next_values(self, steps: Steps) -> Tensor:
        """Returns the value after each step, with a forward pass at truncations and at the rollout's end."""
        next_value, needs_bootstrap = steps.value.roll(-1, dims=1), steps.truncated.clone()
        needs_bootstrap[:, -1] = True
        max_truncations = math.ceil(steps.shape[1] / (self.task.max_steps or 1))  # in one sequence
        indices, is_selected = select_indices(needs_bootstrap, len(steps) * (1 + max_truncations))
        next_steps = steps.get_next_step().flatten(0, 1).select_sequences(indices)
        _, values = self.apply_heads(self.forward_step(next_steps, next_steps.memory)[0])
        next_value = next_value.flatten()
        next_value[indices] = torch.where(is_selected, values, next_value[indices])
        return next_value.view(steps.shape)

    def _update_on_minibatch(self, steps: Steps, split_batch: bool) -> None:
        features, output, method_features = self.encode_with_extra_frames(steps, split_batch)
        log_probs, value = self.apply_heads(output)
        log_prob, on_policy_mask = log_probs.gather(-1, steps.action[..., None])[..., 0], steps.on_policy_mask
        policy_loss = steps.mean(compute_policy_losses(log_prob, steps.log_prob, steps.advantage, self.clip))
        value_loss = nn.functional.mse_loss(torch.where(on_policy_mask, value, steps.target), steps.target)
        value_loss = value_loss / (steps.valid.sum().clamp(min=1) / steps.numel())  # a mean over the valid steps
        entropy = -steps.mean((log_probs.exp() * log_probs).sum(dim=-1))
        entropy_floor = (self.least_entropy * self.failure_rate * math.log(len(self.task.actions))).to(entropy)
        entropy_weight = self.entropy_weight + _ENTROPY_GAIN * (entropy_floor - entropy.detach()).clamp(min=0)
        self.metrics.add("policy_loss", policy_loss)
        self.metrics.add("value_loss", value_loss)
        self.metrics.add("entropy", entropy)
        self.metrics.add("entropy_weight", entropy_weight)
        if self.clip is not None:
            log_ratio = log_prob.detach() - steps.log_prob
            ratio_change = log_ratio.expm1()
            self.metrics.add("approx_kl", ratio_change - log_ratio, on_policy_mask)
            self.metrics.add("clip_fraction", ratio_change.abs() > self.clip, on_policy_mask)
        loss = policy_loss + self.value_weight * value_loss - entropy_weight * entropy
        if self.least_share:
            action_floor = self.least_share * self.failure_rate**_ACTION_FLOOR_EXPONENT
            loss = loss + compute_action_floor_loss(log_probs, steps.valid, action_floor)
        self.update(loss, steps, features, output, method_features)
