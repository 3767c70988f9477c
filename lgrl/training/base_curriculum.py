"""The base class of the curricula with which `lgrl learn` adds goals to a trained agent."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np
from lightning import Callback, LightningModule, Trainer

from lgrl.envs.episodes import EpisodeSet, Results
from lgrl.envs.task import FIRST_TEST_SEED
from lgrl.errors import UserError, require_fraction, require_positive
from lgrl.methods.prior import Prior
from lgrl.resumable import State
from lgrl.training.build import Run
from lgrl.training.run_checkpoint import RunCheckpointCallback


class WeightedGoalSampler:
    """Samples each environment's goals in proportion to its row of `weights`, [environment, goal]."""

    def __init__(self, goals: Sequence[str], num_envs: int) -> None:
        self.goals, self.weights = goals, np.ones((num_envs, len(goals)))

    def __call__(self, env_indices: np.ndarray, rng: np.random.Generator) -> list[str]:
        bounds = self.weights[env_indices].cumsum(axis=1)
        goal_indices = (rng.random((len(env_indices), 1)) * bounds[:, -1:] >= bounds).sum(axis=1)
        return [self.goals[index] for index in goal_indices]


@dataclass(kw_only=True)
class Stage:
    """The field names are keys of summary.json and of checkpoints."""

    goal: str
    steps: int = 0  # until the stage passed or its budget ended
    passed: bool = False
    test: dict[str, float] | None = None  # the test success rates after the stage


class BaseCurriculum[StageT: Stage](Callback):
    """Starts the agent from the prior's weights, samples its goals, and tests it before training and after each stage.

    Subclasses set the sampler's weights, create the evaluation episodes, and decide when a stage ends.
    """

    stage_class: type[StageT]
    known_goal_phrase: ClassVar[str]  # completes "the prior has already ..." for the goals of `get_known_goals`

    def __init__(
        self,
        run: Run,
        prior: Prior,
        checkpointer: RunCheckpointCallback,
        success: float,
        rehearsal: float,
        episodes_per_goal: int,
    ) -> None:
        require_fraction(success=success, rehearsal=rehearsal)
        require_positive(episodes_per_goal=episodes_per_goal)
        if checkpointer.until is not None:
            raise UserError("--until does not distinguish new goals from known ones. Set --curriculum.success instead.")
        prior.require_compatible_task(run.task)
        known_goals = self.get_known_goals(prior)
        self.new_goals = [goal for goal in run.task.goals if goal not in known_goals]
        if not self.new_goals:
            raise self._make_known_goals_error(prior, run.task.goals)
        prior.copy_weights_to(run.agent, run.encoder())
        self.task, self.agent, self.data, self._checkpointer = run.task, run.agent, run.data, checkpointer
        self.success, self.rehearsal, self.episodes_per_goal = success, rehearsal, episodes_per_goal
        self.sampler = WeightedGoalSampler(run.task.goals, run.data.num_envs)
        run.data.sample_goals_with(self.sampler)
        self.initial_success: dict[str, float] = {}  # the test success rates before training
        self.stages: list[StageT] = []
        self.pending_goals: list[str] = []  # the new goals whose stage has not started

    @staticmethod
    def get_known_goals(prior: Prior) -> Sequence[str]:
        """Return the goals of `prior` that the curriculum retains."""
        raise NotImplementedError

    @classmethod
    def plan_goals(cls, prior: Prior, names: Sequence[str]) -> list[str]:
        """Return the goals of a run that adds the goals `names` to the known goals of `prior`."""
        known_goals, new_goals = cls.get_known_goals(prior), prior.task.resolve_goals(names)
        if repeated_goals := [goal for goal in new_goals if goal in known_goals]:
            raise cls._make_known_goals_error(prior, repeated_goals)
        return [*known_goals, *new_goals]

    @classmethod
    def _make_known_goals_error(cls, prior: Prior, goals: Sequence[str]) -> UserError:
        return UserError(f"{prior.name} has already {cls.known_goal_phrase} {', '.join(goals)}.")

    def create_episodes(self, first_seed: int) -> EpisodeSet:
        """Return the episodes of a validation or a test."""
        raise NotImplementedError

    def update_stage(self, success_rates: dict[str, float], is_budget_exhausted: bool) -> None:
        """Called after each validation, with its `get_success_rates`."""
        raise NotImplementedError

    def get_success_rates(self, results: Results) -> dict[str, float]:
        """Return the success rates in `results`, by the column names of the stage table."""
        return results.per_goal

    def create_goal_episodes(self, goals: Sequence[str], first_seed: int, episode_count: int) -> EpisodeSet:
        instructions = {goal: self.task.goal_instructions[goal] for goal in goals}
        return EpisodeSet.from_task(self.task, first_seed, episode_count, instructions)

    def evaluate_agent(self, first_seed: int) -> dict[str, float]:
        return self.get_success_rates(self.agent.play(self.create_episodes(first_seed)))

    def record_stage_result(self) -> None:
        """Test the agent for the last stage, and make the current weights the run's best checkpoint."""
        self.stages[-1].test = self.evaluate_agent(FIRST_TEST_SEED)
        self._checkpointer.reset_best()

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not self.initial_success:
            self.initial_success = self.evaluate_agent(FIRST_TEST_SEED)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.sanity_checking and self.agent.results is not None:
            self.update_stage(self.get_success_rates(self.agent.results), trainer.should_stop)

    def get_summary(self) -> State:
        """Return the `lifelong` entry of summary.json."""
        return {
            "before": self.initial_success,
            "stages": [asdict(stage) for stage in self.stages],
            "not_reached": self.pending_goals,
        }

    def state_dict(self) -> State:
        return self.get_summary()

    def load_state_dict(self, state_dict: State) -> None:
        self.initial_success, self.pending_goals = state_dict["before"], state_dict["not_reached"]
        self.stages = [self.stage_class(**stage) for stage in state_dict["stages"]]
