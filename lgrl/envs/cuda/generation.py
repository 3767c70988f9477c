"""Generates episodes with the CPU's simulator, as the arrays that the device's simulator needs."""

from collections.abc import Callable, Iterator

import numpy as np

from lgrl.envs.cuda.rows import FIELDS
from lgrl.envs.episode_log import reset_simulator
from lgrl.envs.navigation.base_task import BaseNavigationTask
from lgrl.envs.navigation.missions.mission import Mission
from lgrl.envs.navigation.rules.subgoals import ACTION, MAX_SUBGOALS, PICK_UP, PUT_ON, unpack_object_masks
from lgrl.envs.navigation.state import INACTIVE_POSITION, SURFACE_HEIGHT
from lgrl.envs.simulator import NO_INDEX, Arrays

RELABELLED = "relabelled_"  # the prefix of the labels of hindsight's missions, [episode, completed subgoals, slot]
# Takes the goals and texts of missions, and returns numeric arrays that have an entry for each.
MissionLabeller = Callable[[np.ndarray, np.ndarray], Arrays]


class EpisodeGenerator:
    def __init__(
        self, task: BaseNavigationTask, batch_size: int, label_missions: MissionLabeller, has_hindsight: bool
    ) -> None:
        self.simulator, self.batch_size = task.replace(backend="batched").simulator(batch_size), batch_size
        self._label_missions, self._has_hindsight = label_missions, has_hindsight
        # A bound, since a distance field takes most of an episode's memory.
        self._subgoal_count = MAX_SUBGOALS if task.mission_sampler else 1 + (task.uses_interact or not task.targets)

    def generate_episodes(self, seeds: np.ndarray, goals: np.ndarray, texts: np.ndarray) -> Arrays:
        """Return up to `batch_size` episodes. Unless it is None, a goal or a text replaces that of the seed."""
        simulator, count = self.simulator, len(seeds)
        first = reset_simulator(simulator, np.arange(count), seeds, goals)
        arrays = simulator.state._asdict() | simulator.missions._asdict()
        if simulator.plans.footprint_count:  # each episode has its own floor plan
            arrays |= {name: values for name, values in simulator.plans._asdict().items() if np.ndim(values)}
        episodes = {name: values[:count] for name, values in arrays.items()}
        episodes |= {FIELDS: arrays[FIELDS][: self._subgoal_count, :count], "seed": seeds}
        episodes |= self._label_missions(first["goal"], np.where(texts.astype(bool), texts, first["mission"]))
        return episodes | self._label_relabelled_missions(count) if self._has_hindsight else episodes

    def _label_relabelled_missions(self, count: int) -> Arrays:
        """The device cannot call a mission sampler, so each mission that hindsight may need is sampled beforehand.

        `earlier_slots` has one object for each subgoal. An episode that completed it at another is not relabelled.
        """
        slot_count = self.simulator.state.mesh_ids.shape[1]
        targets = unpack_object_masks(self.simulator.missions.subgoals[:count, : self._subgoal_count], slot_count)
        earlier_slots = np.where(targets.any(axis=-1), targets.argmax(axis=-1), NO_INDEX)
        missions = dict(self._relabel_missions(targets, earlier_slots.tolist()))
        indices = tuple(np.array(list(missions), np.int64).reshape(-1, 3).T)
        pairs = np.array([(mission.goal, mission.text) for mission in missions.values()], object).reshape(-1, 2)
        tables = {"earlier_slots": earlier_slots}
        for name, values in (self._label_missions(*pairs.T) | {"mask": np.ones(len(pairs), bool)}).items():
            tables[RELABELLED + name] = table = np.zeros(targets.shape, values.dtype)
            table[indices] = values
        return tables

    def _relabel_missions(
        self, targets: np.ndarray, earlier_slots: list[list[int]]
    ) -> Iterator[tuple[tuple[int, int, int], Mission]]:
        simulator, state = self.simulator, self.simulator.state
        is_active = state.object_poses[..., 0] != INACTIVE_POSITION
        masks_by_action = {PICK_UP: state.object_parents != NO_INDEX, PUT_ON: state.surfaces[..., SURFACE_HEIGHT] > 0}
        for episode in range(len(targets)):
            subgoal_count = len(simulator.get_mission(episode).subgoals)
            for index in range(subgoal_count):
                action = simulator.missions.subgoals.item(episode, index, ACTION)
                is_candidate = is_active[episode] & masks_by_action.get(action, is_active)[episode]
                if index or subgoal_count == 1:  # in a later `go_to`, the first subgoal's object counts as a new one
                    is_candidate &= ~targets[episode, : index + 1].any(axis=0)
                for slot in np.flatnonzero(is_candidate).tolist():
                    if mission := simulator.relabel_mission(episode, earlier_slots[episode][:index], slot):
                        yield (episode, index, slot), mission
