"""Transfer by word meaning (Hutsebaut-Buysse et al., 2020): explore by following a mastered goal's policy."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from lgrl.data import Steps
from lgrl.errors import UserError, require_fraction, require_positive
from lgrl.goals import GoalEncoder
from lgrl.goals.similarity import format_table
from lgrl.methods.method import Host, Method
from lgrl.methods.prior import Prior, compute_goal_cosines, get_goal_mission_ids, get_goal_vectors
from lgrl.networks import Observation
from lgrl.networks.instruction import alias_embedding

_TRUST_DECAY_STEPS = 500  # the time constant of the reward sums, in steps on which the prior acted
_MIN_TRUST = 0.05  # so that a prior goal is still sampled, and its trust can recover


class Transfer(Method):
    """Takes a fraction `alpha` of the exploring actions from a prior. The defaults are the paper's rule.

    Args:
        alpha: The probability that an exploring action is the prior's.
        prior_goal: The mastered goal to follow. By default, the nearest in meaning.
        similarity: The encoder that compares goals, as a preset or config file. By default, the run's own.
        priors: How many of the nearest goals to sample from, once an episode.
        temperature: Divides the cosines, whose softmax gives the probabilities of those goals.
        stretch: Steps for which the prior is followed each time.
        warm_start: Start from the prior's weights, with each new goal behaving as its prior goal.
        adaptive: Scale `alpha` for each prior goal by the rewards received while following it.
    """

    needs_prior = True
    overlaps = False  # `observe` updates the trust that `explore` reads
    progress_fields = ("_memory", "_guide", "_steps_left", "_gained", "_at_stake")

    def __init__(
        self,
        alpha: float = 0.2,
        prior_goal: str | None = None,
        similarity: str | None = None,
        priors: int = 1,
        temperature: float = 0.1,
        stretch: int = 1,
        warm_start: bool = False,
        adaptive: bool = False,
    ) -> None:
        super().__init__()
        require_fraction(alpha=alpha)
        require_positive(priors=priors, temperature=temperature, stretch=stretch)
        if prior_goal is not None and (priors > 1 or similarity is not None):
            raise UserError("prior_goal names the one goal to follow, so priors and similarity do not apply.")
        self.alpha, self.prior_goal, self.similarity = alpha, prior_goal, similarity
        self.priors, self.temperature, self.stretch = priors, temperature, stretch
        self.warm_start, self.adaptive = warm_start, adaptive
        self._prior: Prior | None = None  # not a submodule: it is neither trained nor saved
        self._memory: Tensor | None = None
        # For each environment: the index of the prior goal that it follows, and the remaining steps of its stretch.
        self._guide = self._steps_left = torch.zeros(0, dtype=torch.int64)
        self._followed_goals: list[Tensor] = []  # for each step before `observe`: the prior goal, or -1

    def setup(self, host: Host) -> None:
        if not host.epsilon_greedy:
            raise UserError("Transfer replaces ε-greedy exploration, which this agent lacks. Use -c agent/drqn.")
        if not host.task.targets:
            raise UserError("Transfer needs a task that lists its goals, but this environment samples its own.")
        self._host = host
        # Maps a batch's goal id to its index in `task.goals`.
        self._goal_indices = torch.zeros(len(host.task.targets), dtype=torch.int64)
        self._goal_indices[list(map(host.task.get_goal_id, host.task.goals))] = torch.arange(len(host.task.goals))

    def use_prior(self, prior: Prior, load_encoder: Callable[[str | None], GoalEncoder]) -> str:
        """Selects the prior goals. Returns the cosines and the selection, as text."""
        goals, mastered, encoder = self._host.task.goals, list(prior.mastered), load_encoder(self.similarity)
        prior.require_compatible_task(self._host.task)
        prior.require_mastered_goals()
        if self.prior_goal is not None:
            is_prior_goal = np.array(mastered) == prior.resolve_mastered_goal(self.prior_goal)
            probabilities, report = np.tile(is_prior_goal, (len(goals), 1)).astype(float), []
        else:
            cosines = compute_goal_cosines(encoder, goals, mastered, "methods.transfer.prior_goal")
            is_nearest = (-cosines).argsort(axis=1).argsort(axis=1) < self.priors
            probabilities = is_nearest * np.exp((cosines - cosines.max(axis=1, keepdims=True)) / self.temperature)
            probabilities /= probabilities.sum(axis=1, keepdims=True)
            report = [f"Cosines to the mastered goals, by {encoder.space}:", format_table(goals, mastered, cosines)]
        sources = {goal: mastered[index] for goal, index in zip(goals, probabilities.argmax(axis=1), strict=True)}
        for goal, row in zip(goals, probabilities, strict=True):
            labels = [f"{mastered[index]} ({row[index]:.0%})" for index in np.argsort(-row) if row[index]]
            report.append(f"{goal} follows {', '.join(labels) if len(labels) > 1 else sources[goal]}")

        self._prior, self._mission_ids = prior, get_goal_mission_ids(prior.missions, prior.task.goals)
        self._probabilities = torch.zeros(len(goals), len(prior.task.goals))
        self._probabilities[:, list(map(prior.task.goals.index, mastered))] = torch.from_numpy(probabilities).float()
        # The numerator and denominator of `trust`, which decay as the prior acts.
        self._gained, self._at_stake = torch.ones_like(self._probabilities), torch.ones_like(self._probabilities)
        if self.warm_start:
            prior.copy_weights_to(self._host.agent, load_encoder(None))
            if new_goals := [goal for goal in goals if goal not in mastered]:
                assert self._host.missions is not None
                alias_embedding(
                    self._host.network.goal_embedding,
                    get_goal_vectors(self._host.missions, new_goals),
                    get_goal_vectors(prior.missions, [sources[goal] for goal in new_goals]),
                    get_goal_vectors(prior.missions, mastered),
                )
        return "\n".join(report)

    @property
    def trust(self) -> Tensor:
        """[goal, prior goal]: the sum of the rewards while following, divided by the sum of their absolute values."""
        return (self._gained / self._at_stake).clamp(min=_MIN_TRUST)

    def explore(self, observation: Observation, action: Tensor, exploring: Tensor) -> Tensor:
        if self._prior is None:
            raise UserError("Transfer has no prior to follow. Give --prior RUN_DIR.")
        if self._memory is None:
            self._memory = self._prior.policy.create_initial_memory(len(action))
            self._guide, self._steps_left = torch.zeros_like(action), torch.zeros_like(action)
        goal, is_init, trust = self._goal_indices[observation["goal"]], observation["is_init"], self.trust
        if is_init.any():
            self._guide[is_init] = torch.multinomial((self._probabilities * trust)[goal[is_init]], 1)[:, 0]
            self._steps_left[is_init] = 0
        # The prior acts at every step, so that its memory is of the episode as it was played.
        prior_observation = self._prior.missions.encode_instructions(dict(observation), self._mission_ids[self._guide])
        prior_action, self._memory = self._prior.policy.act(prior_observation, self._memory)
        starts_following = exploring & (torch.rand(len(action)) < self.alpha * trust[goal, self._guide])
        self._steps_left[starts_following & (self._steps_left == 0)] = self.stretch
        is_following = self._steps_left > 0
        self._steps_left -= is_following.long()
        self._followed_goals.append(torch.where(is_following, self._guide, -1))
        for source, mask in (
            ("greedy", ~exploring & ~is_following),
            ("prior", is_following),
            ("random", exploring & ~is_following),
        ):
            self.metrics.add(f"{source}_share", mask)
        return torch.where(is_following, prior_action, action)

    def observe(self, steps: Steps) -> None:
        followed_goals = torch.stack(self._followed_goals[-steps.reward.shape[1] :], dim=1)
        self._followed_goals.clear()
        if self.adaptive:
            is_following = followed_goals >= 0
            pairs = self._goal_indices[steps.goal.cpu()[is_following]], followed_goals[is_following]
            reward = steps.reward.cpu()[is_following]
            counts = torch.zeros_like(self._gained).index_put_(pairs, torch.ones_like(reward), accumulate=True)
            for reward_sum, values in ((self._gained, reward), (self._at_stake, reward.abs() + 1e-8)):
                reward_sum.mul_(torch.exp(-counts / _TRUST_DECAY_STEPS)).index_put_(pairs, values, accumulate=True)
            self.metrics.add("trust", (self.trust * self._probabilities).sum(dim=1))
