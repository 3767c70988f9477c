"""The DataModule for on-policy agents: each batch is a new rollout."""

import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule

from lgrl.data.collection import RolloutCollector
from lgrl.data.env import GoalSampler, TrainingEnv
from lgrl.data.lagged import InProcessLaggedCollector, LaggedCollector
from lgrl.data.missions import add_mission_vectors
from lgrl.data.overlap import OverlappedCollector, SharedEpisodes, can_fork, has_spare_core
from lgrl.data.policy import TrainingPolicy
from lgrl.data.steps import Steps
from lgrl.envs.episodes import EpisodeSet
from lgrl.envs.navigation.base_task import BaseNavigationTask
from lgrl.envs.splits import TEST_EPISODES, VALIDATION_EPISODES, create_split_episodes
from lgrl.envs.task import FIRST_VALIDATION_SEED, Task
from lgrl.errors import require_positive
from lgrl.openmp import throttle_spinning_under_contention
from lgrl.resumable import State

_DEVICE_KEYS = ("hindsight", "pose")

# Lightning 2.6 wraps every dataloader with a class that torch has deprecated.
warnings.filterwarnings("ignore", r".*isinstance\(treespec, LeafSpec\)")


class LazyBatches:
    """Creates each batch on demand. Without a length, Lightning would prefetch a batch with stale weights."""

    def __init__(self, create_batch: Callable[[], Any], count: int = 1) -> None:
        self._create_batch, self._count = create_batch, count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Any]:
        return (self._create_batch() for _ in range(self._count))


def _warm_up_simulator(task: Task) -> None:
    """Loads the simulator's compiled code before a fork, or each process would."""
    with closing(task.simulator(1)) as simulator:
        simulator.reset(env_indices := np.zeros(1, np.int64), np.array([FIRST_VALIDATION_SEED]))
        simulator.step(env_indices, task.make_zero_actions(1))


class Rollouts(LightningDataModule):
    """Experience for on-policy agents. An epoch is the interval between two validations.

    Args:
        num_envs: Environments that run in parallel.
        rollout_steps: Steps of each environment in one batch.
        validate_every: Environment steps between validations, rounded up to whole batches.
        validation_episodes: Episodes that pick the best checkpoint and decide `until`.
        test_episodes: Episodes that give the reported score.
        predict_episodes: Test episodes that `predict` records.
        overlap: Given a second core, collect each batch while learning from the one before it, with older weights.
        pool_refresh: On the backend cuda, the episodes that the CPU generates for each step of all environments.
        cuda_graphs: On the backend cuda, replay rollouts and updates as CUDA graphs where that is possible.
    """

    def __init__(
        self,
        task: Task,
        policy: TrainingPolicy,
        seed: int = 0,
        num_envs: int = 64,
        rollout_steps: int = 16,
        validate_every: int = 25_600,
        validation_episodes: int = VALIDATION_EPISODES,
        test_episodes: int = TEST_EPISODES,
        predict_episodes: int = 8,
        overlap: bool = False,
        pool_refresh: int = 2,
        cuda_graphs: bool = True,
    ) -> None:
        super().__init__()
        require_positive(
            num_envs=num_envs,
            rollout_steps=rollout_steps,
            validate_every=validate_every,
            validation_episodes=validation_episodes,
            test_episodes=test_episodes,
            predict_episodes=predict_episodes,
            pool_refresh=pool_refresh,
        )
        self.task, self.policy, self.seed = task, policy, seed
        self.num_envs, self.rollout_steps, self.validate_every = num_envs, rollout_steps, validate_every
        self.validation_set = create_split_episodes(task, "validation", range(validation_episodes))
        self.test_set = create_split_episodes(task, "test", range(test_episodes))
        self.predict_set = create_split_episodes(task, "test", range(predict_episodes))
        self._goal_sampler: GoalSampler | None = None
        self.overlap, self.overlapped = overlap, False  # whether it may use lagged weights, and whether it did
        self.pool_refresh, self.cuda_graphs, self.captures_rollouts = pool_refresh, cuda_graphs, False
        self._collector: RolloutCollector | LaggedCollector | None = None
        self.forked = False  # whether it collected in a second process
        self._collector_state: State | None = None
        self._is_validated = False
        self._fit_context = ExitStack()
        self.batches = 0
        self.seconds = {"start": 0.0, "simulate": 0.0, "act": 0.0}

    @property
    def collector(self) -> RolloutCollector | LaggedCollector:
        """Created on first use, when the agent is on its device."""
        if self._collector is None:
            start_time, self.overlapped = time.perf_counter(), self._should_overlap()
            self.forked = self.overlapped and self._can_fork()
            if self.forked:
                _warm_up_simulator(self.task)
                self._collector = OverlappedCollector(
                    self._create_collector, self.task, self.policy, self._collector_state
                )
            elif self.overlapped:
                self._collector = InProcessLaggedCollector(self._create_collector(), self.policy, self._collector_state)
            else:
                self._collector = self._create_collector()
            self._collector_state = None
            self.seconds["start"] += time.perf_counter() - start_time
        return self._collector

    def _should_overlap(self) -> bool:
        """Depends on the settings and the hardware, and never on the classes of the methods, network or task."""
        trainer = self.trainer
        if not (self.overlap and trainer and isinstance(self.policy, torch.nn.Module)) or self._goal_sampler:
            return False
        is_on_cpu = trainer.strategy.root_device.type == "cpu" and not self._uses_cuda_backend
        return trainer.world_size == 1 and is_on_cpu and has_spare_core()

    @property
    def _uses_cuda_backend(self) -> bool:
        return isinstance(self.task, BaseNavigationTask) and self.task.backend == "cuda"

    def _can_fork(self) -> bool:
        policy: Any = self.policy
        if not can_fork([self.task, *policy.modules(), *self.trainer.callbacks]):  # type: ignore[union-attr]
            return False
        encoder = policy.missions and not self.task.targets and policy.missions.vectors.encoder
        return not encoder or can_fork([encoder()])  # the second process encodes new missions

    def _create_collector(self) -> RolloutCollector:
        policy, state = self.policy, self._collector_state
        # Each rank has its own random stream, as does a run that resumes without its collector's state.
        spawn_key = (self.trainer.global_rank if self.trainer else 0, self.batches)
        seed = np.random.SeedSequence(self.seed, spawn_key=spawn_key if any(spawn_key) else ())
        if self._simulates_on_device():
            return self._create_device_collector(seed)
        env = TrainingEnv(
            self.task,
            self.num_envs,
            seed,
            policy.missions,
            policy.privileged,
            self._goal_sampler,
            state and state["env"],
        )
        return RolloutCollector(env, policy, self.rollout_steps, state)

    def list_host_keys(self) -> list[str]:
        """Returns the policy's privileged keys that the backend cuda can compute only with the rules on the CPU."""
        return [key for key in self.policy.privileged if key not in _DEVICE_KEYS]

    def _simulates_on_device(self) -> bool:
        state = self._collector_state
        is_on_host = self.list_host_keys() or self._goal_sampler or (state and "pool" not in state["env"])
        return self._uses_cuda_backend and not is_on_host

    def _create_device_collector(self, seed: np.random.SeedSequence) -> RolloutCollector:
        from lgrl.data.device_collection import DeviceCollector
        from lgrl.data.device_env import DeviceTrainingEnv

        task, policy, state = self.task, self.policy, self._collector_state
        assert isinstance(task, BaseNavigationTask) and policy.missions is not None
        env = DeviceTrainingEnv(task, self.num_envs, seed, policy.missions, policy.privileged, state and state["env"])
        return DeviceCollector(env, policy, self.rollout_steps, state, self.pool_refresh, self.captures_rollouts)

    def sample_goals_with(self, sampler: GoalSampler | None) -> None:
        """Sets the `sampler` that chooses the goal of each new training episode, for a curriculum."""
        self._goal_sampler = sampler
        if type(self._collector) is RolloutCollector:
            self._collector.env.goal_sampler = sampler
        else:
            self._close_collector()  # the episodes continue in this process

    def set_validation_episodes(self, episodes: EpisodeSet) -> None:
        self.validation_set = episodes

    @property
    def batch_steps(self) -> int:
        """Environment steps in one batch, over all ranks."""
        return self.num_envs * self.rollout_steps * (self.trainer.world_size if self.trainer else 1)

    @property
    def epoch_batches(self) -> int:
        return math.ceil(self.validate_every / self.batch_steps)

    def require_trainable(self) -> None:
        """Raises `UserError` if training would be invalid, as with two missions that have the same vector."""
        if not self._is_validated:
            task, missions = self.task, self.policy.missions
            task.require_trainable()
            if missions:
                listed_missions = [(goal, text) for goal, texts in task.goal_instructions.items() for text in texts]
                stored_missions = [(task.get_instruction_goal(text), text) for text in missions.vectors.vocabulary]
                missions.register_instructions(
                    listed_missions or [*stored_missions, *self.validation_set.list_missions()]
                )
            self._is_validated = True

    def setup(self, stage: str) -> None:
        if stage == "fit":
            self.require_trainable()
            self._fit_context.enter_context(throttle_spinning_under_contention())

    def state_dict(self) -> State:
        collector = self._collector.state_dict() if self._collector else self._collector_state
        return {"collection": collector, "batches": self.batches, "seconds": dict(self.seconds)}

    def load_state_dict(self, state_dict: State) -> None:
        self._collector_state, self.batches = state_dict["collection"], state_dict["batches"]
        self.seconds |= state_dict["seconds"]

    def replay_state_dict(self) -> State:
        """Returns the state that is too large for a checkpoint."""
        return {}

    def load_replay_state_dict(self, state: State) -> None:
        pass

    def estimate_replay_bytes(self) -> int:
        return 0

    def restrict_evaluation_goals(self, goals: Sequence[str]) -> None:
        goal_instructions = {goal: self.task.goal_instructions[goal] for goal in goals}
        self.validation_set, self.test_set, self.predict_set = (
            EpisodeSet.from_task(self.task, episodes.seeds[0], len(episodes), goal_instructions)
            for episodes in (self.validation_set, self.test_set, self.predict_set)
        )

    def collect_rollout(self) -> Steps:
        """Returns the next rollout, without its missions' vectors."""
        steps = self.collector.collect_rollout()
        for name, seconds in self.collector.seconds.items():
            self.seconds[name] += seconds
        return steps

    def collect_batch(self) -> Any:
        """Returns the next batch, with its missions encoded on the learner's device."""
        device = self.trainer.strategy.root_device if self.trainer else torch.device("cpu")
        return self._encode_instructions(self.transfer_batch_to_device(self.collect_rollout(), device, 0))

    def _encode_instructions(self, steps: Steps) -> Steps:
        return add_mission_vectors(steps, self.policy.missions, self.policy.reads_mission_vectors)

    def _get_mission_ids(self) -> list[torch.Tensor]:
        """Returns every mission id that a later batch or update may look up."""
        return self.policy.get_mission_ids() + (self._collector.get_mission_ids() if self._collector else [])

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        """Episodes are played on the CPU."""
        return batch if device.type == "cpu" or isinstance(batch, EpisodeSet) else batch.to(device)

    def _collect_training_batch(self) -> Any:
        if missions := self.policy.missions:
            missions.release_unused_rows(self._get_mission_ids)
        batch = self.collect_batch()
        self.batches += 1
        return batch

    def train_dataloader(self) -> LazyBatches:
        """After a resume, the first epoch is the remainder of the interrupted one."""
        reloads = getattr(self.trainer, "reload_dataloaders_every_n_epochs", 0) == 1
        return LazyBatches(
            self._collect_training_batch, self.epoch_batches - (self.batches % self.epoch_batches if reloads else 0)
        )

    def val_dataloader(self) -> LazyBatches:
        return LazyBatches(self._get_validation_episodes)

    def _get_validation_episodes(self) -> EpisodeSet:
        episodes, collector = self.validation_set, self._collector
        if isinstance(collector, OverlappedCollector) and episodes.task is self.task:
            return SharedEpisodes(episodes.task, episodes.seeds, episodes.goals, episodes.instructions, collector)
        return episodes

    def test_dataloader(self) -> LazyBatches:
        return LazyBatches(lambda: self.test_set)

    def predict_dataloader(self) -> LazyBatches:
        return LazyBatches(lambda: self.predict_set)

    def on_exception(self, exception: BaseException) -> None:
        self.teardown("fit")  # which Lightning skips after an exception

    def teardown(self, stage: str) -> None:
        self._close_collector()
        self._fit_context.close()

    def _close_collector(self) -> None:
        if self._collector is not None:
            self._collector_state = self._collector.state_dict()
            self._collector.close()
            self._collector = None
