"""Decides, independently of any episode's seed, whether a scene can generate a mission.

One valid episode proves that rejection sampling terminates, so later episodes need no limit on their attempts.
"""

import numpy as np

from lgrl.envs.navigation.language.generator import (
    NO_MISSION,
    NO_PAIR_PLACEMENT,
    RECORD_SIZE,
    VARIATION,
    Grammar,
    sample_missions,
)
from lgrl.envs.navigation.language.instruction import Instruction
from lgrl.envs.navigation.language.meaning import WILDCARD
from lgrl.envs.navigation.scene import MISSION_KINDS
from lgrl.envs.navigation.scene_layout import LayoutParams, sample_layouts
from lgrl.envs.navigation.state import create_env_state
from lgrl.errors import UserError

_MAX_ATTEMPTS = 200_000


def check_mission_kinds(grammar: Grammar, layout_params: LayoutParams) -> None:
    for kind in np.unique(grammar.kinds):
        description = f"a mission of the kind {MISSION_KINDS[kind]!r}{' with a new pair' * grammar.names_new_pair}"
        _check_record(
            grammar._replace(kinds=np.array([kind])), layout_params, np.full(RECORD_SIZE, WILDCARD), description
        )


def check_request(grammar: Grammar, layout_params: LayoutParams, request: Instruction) -> None:
    record = np.full(RECORD_SIZE, WILDCARD)
    record[:VARIATION] = request.kind, *request.first, *request.second
    _check_record(grammar, layout_params, record, repr(request.name))


def _check_record(grammar: Grammar, layout_params: LayoutParams, record: np.ndarray, description: str) -> None:
    state, zeros = create_env_state(1, len(layout_params.fixed_positions)), np.zeros(1, np.int64)
    sample_layouts(layout_params, state, zeros, zeros, zeros)
    result = sample_missions(grammar, layout_params, state, zeros, zeros, record[None], _MAX_ATTEMPTS)
    if result == NO_MISSION:
        raise UserError(f"No layout of this scene's objects has a unique goal for {description}.")
    if result == NO_PAIR_PLACEMENT:
        raise UserError(
            f"The scatter area is too small for pairs of objects {grammar.next_to:g} m apart. "
            "Widen it, or lower missions.next_to."
        )
