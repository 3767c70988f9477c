"""Trains an agent on all its new goals at once, while some environments rehearse its known goals."""

from collections.abc import Sequence

import numpy as np
from lightning import LightningModule, Trainer

from lgrl.envs.episodes import EpisodeSet, Results
from lgrl.envs.task import FIRST_VALIDATION_SEED
from lgrl.errors import UserError, require_fraction, require_positive
from lgrl.methods.prior import Prior
from lgrl.resumable import State
from lgrl.training.base_curriculum import BaseCurriculum, Stage
from lgrl.training.build import Run
from lgrl.training.run_checkpoint import RunCheckpointCallback

_KNOWN_GOALS_COLUMN = "earlier goals"


class JointCurriculum(BaseCurriculum[Stage]):
    """Ends when each new goal passes validation and the earlier ones are retained, or when the budget ends.

    Args:
        success: The validation success rate at which a new goal passes.
        slip: How far the earlier goals' mean success rate may be below the prior's.
        rehearsal: The fraction of environments that play earlier goals.
        episodes_per_goal: The episodes of each new goal, in each validation and in the test.
        earlier_episodes: The episodes of all the earlier goals together.
    """

    stage_class = Stage
    known_goal_phrase = "been trained on"

    def __init__(
        self,
        run: Run,
        prior: Prior,
        checkpointer: RunCheckpointCallback,
        success: float = 0.9,
        slip: float = 0.01,
        rehearsal: float = 0.6,
        episodes_per_goal: int = 100,
        earlier_episodes: int = 600,
    ) -> None:
        require_fraction(slip=slip)
        require_positive(earlier_episodes=earlier_episodes)
        super().__init__(run, prior, checkpointer, success, rehearsal, episodes_per_goal)
        self.known_goals = [goal for goal in self.task.goals if goal not in self.new_goals]
        if not self.known_goals:
            raise UserError(f"--goals must include a goal that {prior.name} was trained on.")
        self.slip, self.earlier_episodes = slip, earlier_episodes
        self._prior_validation_success = 0.0  # on the known goals
        is_new = np.isin(self.task.goals, self.new_goals)
        # The first environments play the new goals, as those are the ones that an expert guides.
        new_goal_env_count = max(round((1 - rehearsal) * self.data.num_envs), 1)
        self.sampler.weights[:new_goal_env_count], self.sampler.weights[new_goal_env_count:] = is_new, ~is_new
        self.data.set_validation_episodes(self.create_episodes(FIRST_VALIDATION_SEED))

    @staticmethod
    def get_known_goals(prior: Prior) -> Sequence[str]:
        return prior.task.goals

    def create_episodes(self, first_seed: int) -> EpisodeSet:
        parts = (
            self.create_goal_episodes(self.known_goals, first_seed, self.earlier_episodes),
            self.create_goal_episodes(self.new_goals, first_seed, self.episodes_per_goal * len(self.new_goals)),
        )
        columns = (np.concatenate([getattr(part, key) for part in parts]) for key in ("seeds", "goals", "instructions"))
        return EpisodeSet(self.task, *columns)

    def get_success_rates(self, results: Results) -> dict[str, float]:
        known_success, per_goal = float(results.success[: self.earlier_episodes].mean()), results.per_goal
        return {_KNOWN_GOALS_COLUMN: known_success} | {goal: per_goal[goal] for goal in self.new_goals}

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not self.initial_success:
            super().on_train_epoch_start(trainer, pl_module)
            self._prior_validation_success = self.evaluate_agent(FIRST_VALIDATION_SEED)[_KNOWN_GOALS_COLUMN]

    def update_stage(self, success_rates: dict[str, float], is_budget_exhausted: bool) -> None:
        known_success, *new_success = success_rates.values()
        passed = min(new_success) >= self.success and known_success >= self._prior_validation_success - self.slip
        if passed or is_budget_exhausted:
            label = self.new_goals[0] if len(self.new_goals) == 1 else f"{len(self.new_goals)} goals"
            self.stages = [Stage(goal=label, steps=self.agent.env_steps, passed=passed)]
            self.record_stage_result()
        if passed:
            self.agent.finish_training()

    def get_summary(self) -> State:
        return super().get_summary() | {"to_keep": self._prior_validation_success}

    def load_state_dict(self, state_dict: State) -> None:
        super().load_state_dict(state_dict)
        self._prior_validation_success = state_dict.get("to_keep", 0.0)
