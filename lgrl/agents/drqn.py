"""A recurrent DQN with double and duelling Q-values, n-step returns and stored LSTM states."""

import copy
from collections import deque
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from lgrl.agents.agent import Agent, Optimizer, interpolate_linearly
from lgrl.agents.returns import compute_n_step_returns
from lgrl.data import Steps
from lgrl.data.replay import ReplayBatch
from lgrl.envs.task import STANDARD_GOAL_REWARD, Task
from lgrl.errors import require_fraction, require_positive
from lgrl.methods import Method
from lgrl.networks import Network, Observation
from lgrl.resumable import State

_IMITATION_MARGIN = 0.1  # by which the Q-value of the expert's action should exceed the others


def _gather_action_values(values: Tensor, action: Tensor) -> Tensor:
    return values.gather(-1, action[..., None])[..., 0]


class DuellingHead(nn.Linear):
    def __init__(self, input_size: int, action_count: int) -> None:
        super().__init__(input_size, action_count + 1)

    def forward(self, output: Tensor) -> Tensor:
        heads = super().forward(output).float()
        advantage, value = heads[..., :-1], heads[..., -1:]
        return value + advantage - advantage.mean(dim=-1, keepdim=True)


class Drqn(Agent):
    """Q-learning on replayed sequences, exploring ε-greedily.

    Args:
        learning_rate: The initial learning rate.
        final_learning_rate: The learning rate after `decay_steps`. By default it is constant.
        decay_steps: Environment steps. Unless it is given, `lgrl fit` derives it from the budget.
        gamma: The discount factor.
        n_steps: Rewards in a return before it bootstraps.
        epsilon: The initial probability of a random action.
        final_epsilon: That probability after `epsilon_steps`.
        epsilon_steps: Environment steps. Unless it is given, `lgrl fit` derives it from the budget.
        greedy_envs: The fraction of environments that never explore. They reach the greedy policy's failure states.
        target_every: Updates between copies to the target network.
        reward_limit: Rewards are clipped to this size for learning. By default they are scaled to a goal reward of 10
            and clipped to 1, or in an external environment divided by the largest absolute reward so far.
        max_gradient_norm: The gradient's norm is clipped to this.
        stop_success: Stop at this training success over `stop_window`, once ε has reached `final_epsilon`.
        stop_window: Environment steps.
        optimizer: With muon, Muon optimises the image and instruction encoders' matrices, and Adam the rest.
    """

    replays = True
    epsilon_greedy = True
    schedule_settings = ("decay_steps", "epsilon_steps")

    def __init__(
        self,
        task: Task,
        network: Network,
        methods: Mapping[str, Method] | None = None,
        learning_rate: float = 1e-3,
        final_learning_rate: float | None = None,
        decay_steps: int = 1_000_000,
        gamma: float = 0.9,
        n_steps: int = 3,
        epsilon: float = 1.0,
        final_epsilon: float = 0.1,
        epsilon_steps: int = 50_000,
        greedy_envs: float = 0.0,
        target_every: int = 25,
        reward_limit: float | None = None,
        max_gradient_norm: float = 1.0,
        stop_success: float | None = None,
        stop_window: int = 100_000,
        optimizer: Optimizer = "adam",
    ) -> None:
        super().__init__(
            task, network, methods, learning_rate, final_learning_rate, decay_steps, max_gradient_norm, optimizer
        )
        require_positive(n_steps=n_steps, epsilon_steps=epsilon_steps, target_every=target_every)
        require_positive(reward_limit=1 if reward_limit is None else reward_limit, stop_window=stop_window)
        require_fraction(gamma=gamma, epsilon=epsilon, final_epsilon=final_epsilon, stop_success=stop_success or 0)
        self.gamma, self.n_steps, self.reward_limit, self.target_every = gamma, n_steps, reward_limit, target_every
        self.epsilons, self.epsilon_steps = (epsilon, final_epsilon), epsilon_steps
        require_fraction(greedy_envs=greedy_envs)
        self.greedy_envs = greedy_envs
        self.stop_success, self.stop_window = stop_success, stop_window
        self._recent_episodes: deque[tuple[int, bool]] = deque()  # each one's last step and success
        self.head = DuellingHead(network.size, len(task.actions))
        self.target_network = copy.deepcopy(network).requires_grad_(False)
        self.target_head = copy.deepcopy(self.head).requires_grad_(False)

    @property
    def epsilon(self) -> float:
        return interpolate_linearly(*self.epsilons, min(self.env_steps / self.epsilon_steps, 1.0))

    @property
    def resolved_settings(self) -> dict[str, Any]:
        return {"reward_limit": self.reward_limit or 1.0} if self.reward_normaliser.is_identity else {}

    def _transform_reward(self, reward: Tensor) -> Tensor:
        if self.reward_limit is not None:
            return reward.clamp(-self.reward_limit, self.reward_limit)
        reward = reward * self.reward_normaliser.factor
        return reward / STANDARD_GOAL_REWARD if self.task.goal_reward is None else reward.clamp(-1, 1)

    def select_greedy_actions(self, output: Tensor) -> Tensor:
        return self.head(output).argmax(dim=-1)

    def compute_action_preference(self, output: Tensor, action: Tensor) -> Tensor:
        return self.compute_value(output, action) - self.head(output).mean(dim=-1)

    def compute_value(self, output: Tensor, action: Tensor) -> Tensor:
        return _gather_action_values(self.head(output), action)

    def compute_imitation_loss(self, output: Tensor, action: Tensor) -> Tensor:
        """Returns the large-margin loss of Hester et al. (2018)."""
        values = self.head(output)
        margins = _IMITATION_MARGIN * (1 - nn.functional.one_hot(action, values.shape[-1]))
        return (values + margins).amax(dim=-1) - _gather_action_values(values, action)

    def training_state_dict(self) -> State:
        return super().training_state_dict() | {"recent": torch.tensor(list(self._recent_episodes))}

    def load_training_state_dict(self, state: State) -> None:
        super().load_training_state_dict(state)
        self._recent_episodes = deque(map(tuple, state["recent"].tolist()))

    def explore(self, observation: Observation, memory: Tensor) -> dict[str, Tensor]:
        greedy_action, memory = self.act(observation, memory)
        can_explore = torch.arange(len(greedy_action)) * self.greedy_envs % 1 >= self.greedy_envs  # evenly spaced
        exploring = can_explore & (torch.rand(len(greedy_action)) < self.epsilon)
        action = torch.where(exploring, torch.randint_like(greedy_action, len(self.task.actions)), greedy_action)
        for method in self.method_list:
            action = method.explore(observation, action, exploring)
        return self.apply_guidance(observation, {"action": action, "next_memory": memory})

    def update_target(self) -> None:
        self.target_network.load_state_dict(self.network.state_dict())
        self.target_head.load_state_dict(self.head.state_dict())

    def training_step(self, batch: ReplayBatch, *_: Any) -> None:
        self.metrics.add("epsilon", self.epsilon)
        self.observe(batch.new_steps)
        with self.enable_learning():
            for sequences in batch.samples:
                if self.updates % self.target_every == 0:
                    self.update_target()
                sequences.window["image"] = self.augment(sequences.window.image)
                loss, features, output = self.compute_loss(steps := sequences.steps, sequences.window)
                self.metrics.add("q_loss", loss)
                self.update(loss, steps, features, output)
        if self.stop_success is not None and self._is_stopping_rule_met(batch.new_steps, self.stop_success):
            self.finish_training()

    def compute_loss(self, steps: Steps, window: Steps) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the TD loss, and the features and network output for `steps`. `window` is one step longer."""
        with torch.no_grad():  # first, while a second core may be collecting
            target = self.target_network.eval()
            target_values = self.target_head(target(target.vision(window.image), window, steps.memory[:, 0]))
        features, output = self.run_forward(self.encode, window, split_batch=True)
        values = self.head(output)
        action_values = _gather_action_values(values[:, :-1], steps.action)
        with torch.no_grad():
            next_value = _gather_action_values(target_values, values.argmax(dim=-1))[:, 1:]
            reward = self._transform_reward(self.compute_rewards(steps))
            returns = compute_n_step_returns(reward, next_value, steps.terminated, steps.done, self.gamma, self.n_steps)
            self.log_explained_variance(action_values, returns, steps)
        loss = steps.mean(nn.functional.huber_loss(action_values, returns, reduction="none"))
        return loss, features[:, :-1], output[:, :-1]

    def _is_stopping_rule_met(self, steps: Steps, min_success_rate: float) -> bool:
        """The transfer paper's rule: returns whether the last `stop_window` steps reach `min_success_rate`."""
        episodes, successes = self._recent_episodes, steps.success[steps.done & steps.on_policy_mask].tolist()
        episodes.extend((self.env_steps, is_success) for is_success in successes)
        while episodes and episodes[0][0] <= self.env_steps - self.stop_window:
            episodes.popleft()
        if self.env_steps < max(self.epsilon_steps, self.stop_window) or not episodes:
            return False
        return sum(is_success for _, is_success in episodes) >= min_success_rate * len(episodes)
