"""The base class of the tasks in scenes, levels and homes."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any, get_args

import numpy as np
from gymnasium import Env

from lgrl.envs.episodes import EpisodeSet
from lgrl.envs.gym_env import TaskEnv
from lgrl.envs.navigation.generator import WorldGenerator
from lgrl.envs.navigation.missions.sampler import MissionSampler, load_sampler
from lgrl.envs.navigation.rules.params import STRAIGHT_LINE
from lgrl.envs.navigation.simulator import BackendName, NavigationSimulator
from lgrl.envs.navigation.state import ACTION_NAMES, STOP
from lgrl.envs.navigation.world import RenderAssets
from lgrl.envs.task import FIRST_TRAINING_SEED, Task
from lgrl.errors import UserError, make_unknown_name_error

TRIAL_EPISODES = 32
_VOCABULARY_EPISODES = 1000


class BaseNavigationTask(Task):
    walks = True
    uses_stop = False  # whether the action `stop` exists even if the sampler does not ask for it
    uses_interact = False  # likewise for `interact`
    labels_goals = False  # whether its generator implements `locate_goals`
    world: RenderAssets
    max_steps: int

    @property
    def overlaps(self) -> bool | None:
        """Neither an OpenGL context nor a CUDA context survives a fork."""
        return None if self.backend == "batched" else False

    def __init__(
        self,
        targets: Mapping[str, str],
        goals: Sequence[str] | None,
        backend: BackendName,
        mission_sampler: Any,
        reaches_other_objects: bool,
    ) -> None:
        """`reaches_other_objects` says whether hindsight has anything to relabel without the action `stop`."""
        if backend not in get_args(BackendName):
            raise make_unknown_name_error("backend", str(backend), get_args(BackendName))
        self.mission_sampler = sampler = None if mission_sampler is None else load_sampler(mission_sampler)
        if sampler is not None and goals is not None:
            raise UserError("The mission_sampler chooses each episode's goal, so --goals does not apply.")
        super().__init__(targets if sampler is None else {}, goals)
        self.backend, self.turn_angle, self.has_open_vocabulary = backend, self.world.physics.turn, sampler is not None
        has_stop = self.uses_stop or (sampler is not None and sampler.uses_stop)
        has_interact = self.uses_interact or (sampler is not None and sampler.uses_interact)
        self.actions = (*ACTION_NAMES[:STOP], *["stop"] * has_stop, *["interact"] * has_interact)
        can_relabel = sampler is None or type(sampler).relabel_mission is not MissionSampler.relabel_mission
        has_hindsight = can_relabel and (reaches_other_objects or has_stop)
        label_keys = ["visible_goals", "target_status"] * (self.labels_goals and sampler is None)
        self.privileged = ("achieved", *["hindsight"] * has_hindsight, "expert_action", "pose", *label_keys)
        if backend != "miniworld":
            self.evaluation_num_envs = 256

    @property
    def has_simple_goals(self) -> bool:
        """Whether each listed goal is a single subgoal, and names an object or a room."""
        return bool(self.targets) and "interact" not in self.actions

    @staticmethod
    def make_stored_settings(settings: dict[str, Any]) -> dict[str, Any]:
        """An unset `mission_sampler` is omitted, so that the config equals those stored before it was a setting."""
        return {name: value for name, value in settings.items() if name != "mission_sampler" or value is not None}

    @abstractmethod
    def create_generator(self, num_envs: int) -> WorldGenerator: ...

    @abstractmethod
    def create_default_sampler(self) -> MissionSampler: ...

    def simulator(self, size: int) -> NavigationSimulator:
        sampler = self.create_default_sampler() if self.mission_sampler is None else self.mission_sampler
        return NavigationSimulator(self, self.create_generator(size), sampler, self.backend, self.has_simple_goals)

    def sample_texts(self, count: int) -> list[str]:
        """Return the missions of the first `count` training seeds."""
        return [
            text
            for _, text in EpisodeSet.from_task(
                self.replace(backend="batched"), FIRST_TRAINING_SEED, count
            ).list_missions()
        ]

    def get_covering_missions(self) -> list[str]:
        if self.mission_sampler is None:
            return super().get_covering_missions()
        return list(dict.fromkeys([*self._vocabulary_texts, *self.mission_sampler.list_texts()]))

    @cached_property
    def _vocabulary_texts(self) -> list[str]:
        return self.sample_texts(_VOCABULARY_EPISODES)

    def resolve_goal(self, name: str) -> str:
        if self.mission_sampler is not None:
            raise UserError(f"The mission_sampler chooses each episode's goal, so {name!r} cannot be requested.")
        return super().resolve_goal(name)

    def require_trainable(self) -> None:
        super().require_trainable()
        if self.mission_sampler is not None and self.sample_texts(TRIAL_EPISODES) != self.sample_texts(TRIAL_EPISODES):
            raise UserError(
                f"{type(self.mission_sampler).__name__}.sample_mission returned different missions for the same seed. "
                "Take all random numbers from its `rng`, and keep no state between calls."
            )

    def shortest_paths(self, seeds: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """Requesting a level's goal changes its world, so that is done only where the seed gives another goal."""
        lengths, batch_size = list[float](), min(len(seeds), 256)
        with closing(self.replace(backend="batched").simulator(batch_size)) as simulator:
            for start in range(0, len(seeds), batch_size):
                batch_seeds, batch_goals = seeds[start : start + batch_size], goals[start : start + batch_size]
                env_indices = np.arange(len(batch_seeds))
                first = simulator.reset(env_indices, batch_seeds, batch_goals if self.targets else None)
                if (differs := first["goal"] != batch_goals).any():
                    simulator.reset(env_indices[differs], batch_seeds[differs], batch_goals[differs])
                lengths += map(simulator.compute_shortest_path, env_indices.tolist())
        return np.array(lengths)

    def list_shaping_terms(self) -> list[str]:
        """The subgoal reward is listed if any of TRIAL_EPISODES missions has several subgoals."""
        with closing(self.replace(backend="batched").simulator(TRIAL_EPISODES)) as simulator:
            simulator.reset(env_indices := np.arange(TRIAL_EPISODES), FIRST_TRAINING_SEED + env_indices)
            has_sequence = any(len(simulator.get_mission(index).subgoals) > 1 for index in range(TRIAL_EPISODES))
            rewards, distance = simulator.generator.params.rewards, simulator.generator.params.distance
        weights = {
            "straight distance" if distance == STRAIGHT_LINE else "walking distance": rewards.per_metre,
            "exploration": rewards.new_cell or rewards.new_room,
            "collision": rewards.collision,
            "subgoal": rewards.subgoal * has_sequence,
        }
        return [name for name, weight in weights.items() if weight]

    def make_env(self) -> Env[Any, Any]:
        return TaskEnv(self)
