"""Trains an agent on one new goal in each stage, in order of similarity to its mastered goals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from lightning import LightningModule, Trainer

from lgrl.agents import Drqn
from lgrl.data import Replay
from lgrl.envs.episodes import EpisodeSet
from lgrl.envs.task import FIRST_VALIDATION_SEED
from lgrl.errors import UserError, require_positive
from lgrl.methods.prior import Prior, compute_goal_cosines, get_goal_vectors
from lgrl.networks.averaging import WeightAverage
from lgrl.networks.instruction import PooledInstruction, alias_embedding
from lgrl.resumable import State
from lgrl.runs.checkpoint import MASTERY_THRESHOLD
from lgrl.training.base_curriculum import BaseCurriculum, Stage
from lgrl.training.build import Run
from lgrl.training.run_checkpoint import RunCheckpointCallback

# Most failures in a review come from update noise. Fewer, smaller updates reduce it, and weight averaging removes it.
_REVIEW_ROLLOUT_COUNT, _REVIEW_LEARNING_RATE_DIVISOR = 2, 2


def supports_stages(prior: Prior) -> bool:
    """Return whether `prior` has the Q-values that a stage distils, and the pooled goal embedding that it changes."""
    if not prior.task.targets:
        raise UserError(f"lgrl learn samples the goals, but the environment of {prior.name} samples its own.")
    return isinstance(prior.policy, Drqn) and isinstance(prior.policy.network.instruction, PooledInstruction)


@dataclass(kw_only=True)
class GoalStage(Stage):
    starts_as: str  # the mastered goal whose embedding `goal` starts with
    cosine: float | None  # between those two goals
    started: int  # the run's step count at the start
    steps_to_learn: int | None = None  # until `goal` first passed validation, including rehearsal. The review follows


class Curriculum(BaseCurriculum[GoalStage]):
    """A stage ends when its goal passes validation and the earlier ones are still mastered. In the last, all must pass.

    Args:
        success: The validation success rate at which a goal passes.
        stage_steps: The maximum environment steps for a stage's goal to pass.
        review_steps: The maximum further steps for the earlier goals to recover.
        rehearsal: The fraction of environments that play earlier goals.
        start_as: The mastered goal that a new one first behaves as: nearest, farthest, or a name.
        similarity: The encoder that compares goals, as a preset or config file. By default, the run's own.
        episodes_per_goal: The episodes of each goal, in each validation and in the test after each stage.
    """

    agent: Drqn
    data: Replay
    stage_class = GoalStage
    known_goal_phrase = "mastered"

    def __init__(
        self,
        run: Run,
        prior: Prior,
        checkpointer: RunCheckpointCallback,
        success: float = 0.95,
        stage_steps: int = 30_000,
        review_steps: int = 200_000,
        rehearsal: float = 0.25,
        start_as: str = "nearest",
        similarity: str | None = None,
        episodes_per_goal: int = 100,
    ) -> None:
        require_positive(stage_steps=stage_steps, review_steps=review_steps)
        if not supports_stages(prior):
            raise UserError(f"Learning in stages needs a DRQN that reads pooled vectors, which {prior.name} is not.")
        prior.require_mastered_goals()
        super().__init__(run, prior, checkpointer, success, rehearsal, episodes_per_goal)
        self.stage_steps, self.review_steps = stage_steps, review_steps
        goals, starts_by_similarity = self.task.goals, start_as in ("nearest", "farthest")
        self.start_as = start_as if starts_by_similarity else prior.resolve_mastered_goal(start_as)
        if missing_goals := [goal for goal in prior.mastered if goal not in goals]:
            raise UserError(f"--goals must include those that {prior.name} has mastered: {', '.join(missing_goals)}.")
        self.known_goals = list(prior.mastered)  # followed by the goal of each stage that has started
        self.mastered_goals, self.pending_goals = list(prior.mastered), list(self.new_goals)
        self._embedding, encoder = self.agent.network.goal_embedding, run.load_encoder(similarity)
        self._cosines = (
            compute_goal_cosines(encoder, goals, goals, "curriculum.start_as")
            if starts_by_similarity or encoder.has_meaning
            else None
        )
        self._is_stage_active = False
        self._weight_average = WeightAverage(self.agent)  # over a review's batches since its last validation

    @staticmethod
    def get_known_goals(prior: Prior) -> Sequence[str]:
        return prior.mastered

    def create_episodes(self, first_seed: int) -> EpisodeSet:
        return self.create_goal_episodes(self.known_goals, first_seed, self.episodes_per_goal * len(self.known_goals))

    @property
    def _is_reviewing(self) -> bool:
        return self._is_stage_active and self.stages[-1].steps_to_learn is not None

    def _get_goal_indices(self, goals: Sequence[str]) -> list[int]:
        return [self.task.goals.index(goal) for goal in goals]

    def _create_next_stage(self) -> GoalStage:
        """Return the stage of the pending goal that is nearest to any mastered goal."""
        goal, source, cosine = self.pending_goals[0], self.start_as, None
        if self._cosines is not None:
            cosines = self._cosines[np.ix_(*map(self._get_goal_indices, (self.pending_goals, self.mastered_goals)))]
            goal_index = int(cosines.max(axis=1).argmax())
            sources = {
                "nearest": self.mastered_goals[cosines[goal_index].argmax()],
                "farthest": self.mastered_goals[cosines[goal_index].argmin()],
            }
            goal, source = self.pending_goals[goal_index], sources.get(source, source)
            cosine = float(cosines[goal_index, self.mastered_goals.index(source)])
        return GoalStage(goal=goal, starts_as=source, cosine=cosine, started=self.agent.env_steps)

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_train_epoch_start(trainer, pl_module)
        if not self._is_stage_active:
            self._start_stage()

    def _start_stage(self) -> None:
        self.stages.append(stage := self._create_next_stage())
        missions = self.agent.missions
        assert missions is not None
        goal_lists = [stage.goal], [stage.starts_as], self.known_goals
        alias_embedding(self._embedding, *(get_goal_vectors(missions, goals) for goals in goal_lists))
        self.agent.update_target()
        self.pending_goals.remove(stage.goal)
        self.known_goals.append(stage.goal)
        self._is_stage_active = True
        self._configure_stage()
        self._update_goal_weights(dict.fromkeys(self.known_goals, 1.0) | {stage.goal: 0.0})
        cosine_text = "" if stage.cosine is None else f" (cosine {stage.cosine:.2f})"
        self.agent.print(f"Stage {len(self.stages)}: {stage.goal}, starting as {stage.starts_as}{cosine_text}")

    def _configure_stage(self) -> None:
        self.agent.scale_learning_rate(1)
        self.data.set_rollout_count(1)
        self.data.set_validation_episodes(self.create_episodes(FIRST_VALIDATION_SEED))
        for method in self.agent.method_list:
            method.on_stage_start(self.mastered_goals, self.known_goals[-1])

    def _configure_review(self) -> None:
        self.agent.scale_learning_rate(1 / _REVIEW_LEARNING_RATE_DIVISOR)
        self.data.set_rollout_count(_REVIEW_ROLLOUT_COUNT)
        for method in self.agent.method_list:
            method.on_review_start()

    def _update_goal_weights(self, success_rates: dict[str, float]) -> None:
        """Rehearsal favours the goals that fail most, and uses every environment once the new goal passes."""
        weights, new_goal = self.sampler.weights, self.stages[-1].goal
        weights[:] = 0
        weights[:, self._get_goal_indices(self.known_goals)] = [1.02 - success_rates[goal] for goal in self.known_goals]
        if success_rates[new_goal] < self.success:
            new_goal_index = self.task.goals.index(new_goal)
            rehearsal_env_count = min(round(self.rehearsal * len(weights)), len(weights) - 1)
            weights[:rehearsal_env_count, new_goal_index] = 0
            weights[rehearsal_env_count:] = np.arange(len(self.task.goals)) == new_goal_index

    def on_train_batch_end(self, *_: Any) -> None:
        if self._is_reviewing:
            self._weight_average.add()

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._weight_average.apply()

    def update_stage(self, success_rates: dict[str, float], is_budget_exhausted: bool) -> None:
        stage = self.stages[-1]
        stage.steps, has_goal_passed = self.agent.env_steps - stage.started, success_rates[stage.goal] >= self.success
        if stage.steps_to_learn is None and has_goal_passed:
            stage.steps_to_learn = stage.steps
            self._configure_review()
        min_success = min(MASTERY_THRESHOLD, self.success) if self.pending_goals else self.success
        stage.passed = has_goal_passed and all(success_rates[goal] >= min_success for goal in self.mastered_goals)
        max_steps = self.stage_steps if stage.steps_to_learn is None else stage.steps_to_learn + self.review_steps
        self._is_stage_active = not (stage.passed or stage.steps >= max_steps)
        if self._is_stage_active:
            self._update_goal_weights(success_rates)
            if not is_budget_exhausted:  # otherwise the stage is tested, and a larger budget continues it
                return
        elif success_rates[stage.goal] >= MASTERY_THRESHOLD:
            self.mastered_goals.append(stage.goal)
        self.record_stage_result()
        if not (self._is_stage_active or self.pending_goals):
            self.agent.finish_training()

    def state_dict(self) -> State:
        return super().state_dict() | {
            "known": self.known_goals,
            "mastered": self.mastered_goals,
            "goal_weights": self.sampler.weights.tolist(),
            "under_way": self._is_stage_active,
            "average": self._weight_average.state_dict(),
        }

    def load_state_dict(self, state_dict: State) -> None:
        super().load_state_dict(state_dict)
        self.known_goals, self.mastered_goals = state_dict["known"], state_dict["mastered"]
        self.sampler.weights, self._is_stage_active = np.array(state_dict["goal_weights"]), state_dict["under_way"]
        self._weight_average.load_state_dict(state_dict["average"])
        if self._is_stage_active:
            self._configure_stage()
        if self._is_reviewing:
            self._configure_review()
