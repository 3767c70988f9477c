"""The world generator and the mission sampler of the levels, in which each episode has its own objects."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from lgrl.envs.navigation.language.feasibility import check_mission_kinds, check_request
from lgrl.envs.navigation.language.generator import (
    FIRST_SLOT,
    KIND,
    RECORD_SIZE,
    SECOND_SLOT,
    VARIATION,
    Grammar,
    describe_reached_objects,
    sample_missions,
)
from lgrl.envs.navigation.language.instruction import Instruction, get_mesh_id, get_object_name, parse_instruction
from lgrl.envs.navigation.language.meaning import WILDCARD
from lgrl.envs.navigation.missions.mission import Mission, Subgoal
from lgrl.envs.navigation.missions.sampler import MissionSampler
from lgrl.envs.navigation.missions.world_state import WorldState
from lgrl.envs.navigation.sampling import UNLIMITED_ATTEMPTS
from lgrl.envs.navigation.scene import MAX_LEVEL_OBJECTS, MISSION_KINDS
from lgrl.envs.navigation.scene_generator import SceneGenerator
from lgrl.envs.navigation.world import World
from lgrl.envs.simulator import NO_INDEX

_SUBGOALS = [Subgoal("go_to", [slot]) for slot in range(MAX_LEVEL_OBJECTS)]


class LevelGenerator(SceneGenerator):
    """A generated goal is a record, as in `language.generator`."""

    def __init__(self, world: World, num_envs: int, grammar: Grammar) -> None:
        check_mission_kinds(grammar, world.layout_params)
        super().__init__(world, num_envs, ())
        self._grammar, self._feasible_requests = grammar, set[Instruction]()

    def generate_worlds(
        self, env_indices: np.ndarray, seeds: np.ndarray, goals: Sequence[str] | None
    ) -> list[list[int]]:
        records, layout_params = np.full((len(env_indices), RECORD_SIZE), WILDCARD), self.world.layout_params
        for index, goal in enumerate(goals or ()):
            request = parse_instruction(goal)
            assert request is not None
            if request not in self._feasible_requests:
                check_request(self._grammar, layout_params, request)
                self._feasible_requests.add(request)
            records[index, :VARIATION] = request.kind, *request.first, *request.second
        self._sample_layouts(env_indices, seeds, np.zeros(len(env_indices), np.int64))
        sample_missions(self._grammar, layout_params, self.state, env_indices, seeds, records, UNLIMITED_ATTEMPTS)
        return records.tolist()

    def get_object_name(self, env_index: int, slot: int) -> str:
        return get_object_name(self.state.mesh_ids.item(env_index, slot))


class LevelSampler(MissionSampler):
    """Formats the instruction that `LevelGenerator` sampled together with the objects."""

    uses_rng = False
    kinds = MISSION_KINDS

    def __init__(self, grammar: Grammar, new_wording: bool) -> None:
        self._grammar, self._new_wording = grammar, new_wording

    def sample_mission(self, world: WorldState, rng: np.random.Generator) -> Mission:
        return self._create_mission(world.generated_goal)

    def relabel_mission(self, world: WorldState, objects: list[int], rng: np.random.Generator) -> Mission | None:
        record = np.full(RECORD_SIZE, WILDCARD)
        record[KIND], record[FIRST_SLOT : FIRST_SLOT + len(objects)] = world.generated_goal[KIND], objects
        mesh_ids = np.array(list(map(get_mesh_id, world.object_names)))
        is_described = describe_reached_objects(self._grammar, mesh_ids, world.seed, record)
        return self._create_mission(record.tolist()) if is_described else None

    def _create_mission(self, record: list[int]) -> Mission:
        instruction, name = _decode_instruction(*record[:VARIATION])
        subgoals = [_SUBGOALS[slot] for slot in (record[FIRST_SLOT], record[SECOND_SLOT]) if slot != NO_INDEX]
        return Mission(
            instruction.format_sentence(record[VARIATION], self._new_wording),
            subgoals,
            name,
            MISSION_KINDS[record[KIND]],
        )


@lru_cache(maxsize=1 << 14)
def _decode_instruction(kind: int, *words: int) -> tuple[Instruction, str]:
    instruction = Instruction(kind, words[:3], words[3:])  # type: ignore[arg-type]
    return instruction, instruction.name
