"""Starts episodes: generates worlds, calls the mission sampler on each, and loads the missions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lgrl.envs.navigation.compiling import BoundKernel
from lgrl.envs.navigation.generator import WorldGenerator
from lgrl.envs.navigation.missions.mission import Mission
from lgrl.envs.navigation.missions.sampler import MissionSampler, check_mission
from lgrl.envs.navigation.missions.world_state import WorldState
from lgrl.envs.navigation.rules.reset import load_missions
from lgrl.envs.navigation.rules.subgoals import stack_missions
from lgrl.errors import UserError

MAX_WORLD_ATTEMPTS = 10_000


def _derive_seed(seed: int) -> int:
    """One step of Knuth's MMIX linear congruential generator, whose period covers all 63-bit seeds."""
    return (seed * 6364136223846793005 + 1442695040888963407) % 2**63


class EpisodeSampler:
    def __init__(self, generator: WorldGenerator, sampler: MissionSampler, actions: Sequence[str]) -> None:
        self._generator, self._sampler, self._actions = generator, sampler, actions
        self._load_missions = BoundKernel(load_missions, *generator.rule_arguments, generator.field_buffers)
        self._unseeded_rng = np.random.default_rng(0)
        self.current_missions: dict[int, Mission] = {}  # by environment
        self._world_keys: dict[int, tuple[int, Any]] = {}  # each environment's seed and generated goal

    def get_world_state(self, env_index: int) -> WorldState:
        return WorldState(self._generator, env_index, *self._world_keys[env_index])

    def reset(self, env_indices: np.ndarray, seeds: np.ndarray, goals: Sequence[str] | None) -> list[Mission]:
        """A rejected world is replaced by that of a derived seed, so an episode does not depend on its batch."""
        for position in self._try_reset(env_indices, seeds, goals):
            batch, seed = slice(position, position + 1), int(seeds[position])
            for _ in range(MAX_WORLD_ATTEMPTS):
                seed = _derive_seed(seed)
                if not self._try_reset(env_indices[batch], np.array([seed]), goals and goals[batch]):
                    break
            else:
                raise UserError(
                    f"{type(self._sampler).__name__}.sample_mission returned None, or a subgoal that cannot be "
                    f"reached, for {MAX_WORLD_ATTEMPTS:,} worlds in a row. Check that this task has what it looks for."
                )
        return list(map(self.current_missions.__getitem__, env_indices.tolist()))

    def _try_reset(self, env_indices: np.ndarray, seeds: np.ndarray, goals: Sequence[str] | None) -> list[int]:
        """Return the positions in `env_indices` whose worlds were rejected."""
        generator, accepted, rejected, encoded = self._generator, list[int](), list[int](), list[bytes]()
        world_keys = zip(seeds.tolist(), generator.generate_worlds(env_indices, seeds, goals), strict=True)
        for position, (env_index, world_key) in enumerate(zip(env_indices.tolist(), world_keys, strict=True)):
            self._world_keys[env_index] = world_key
            if (mission := self._call_sampler("sample_mission", env_index)) is None:
                rejected.append(position)
            else:
                self.current_missions[env_index] = mission
                accepted.append(position)
                encoded.append(mission.encoded)
        if accepted:
            accepted_indices = env_indices[accepted] if rejected else env_indices
            is_reachable = self._load_missions(accepted_indices, stack_missions(encoded)).tolist()
            rejected += [position for position, is_valid in zip(accepted, is_reachable, strict=True) if not is_valid]
        return rejected

    def relabel_mission(self, env_index: int, slots: list[int]) -> Mission | None:
        objects = list(map(self._generator.get_active_slots(env_index).index, slots))
        return self._call_sampler("relabel_mission", env_index, objects)

    def _call_sampler(self, method_name: str, env_index: int, *arguments: Any) -> Mission | None:
        sampler, world = self._sampler, self.get_world_state(env_index)
        rng = np.random.default_rng(world.seed) if sampler.uses_rng else self._unseeded_rng
        try:
            if (mission := getattr(sampler, method_name)(world, *arguments, rng)) is not None:
                check_mission(mission, sampler, world, self._actions)
        except UserError as error:
            raise UserError(f"{type(sampler).__name__}.{method_name}: {error}") from error
        return mission
