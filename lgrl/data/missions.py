"""Encodes missions' text as tensors, so that no network calls a language model.

At reset, an instruction becomes a row of the instruction table. Its key, `mission_id`, is a hash of its text, and is
what replay, goal storage and other processes hold. A batch gets `mission_index`, the row's current index, when it is
passed to the policy or the learner.
"""

from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lgrl.data.steps import DERIVED_MISSION_KEYS
from lgrl.envs.task import Task, hash_text, validate_instruction
from lgrl.errors import UserError
from lgrl.goals import GoalVectors
from lgrl.goals.collisions import CollisionDetector
from lgrl.goals.words import split_words
from lgrl.networks.aligned_encoder import AlignedEncoder
from lgrl.networks.instruction_table import InstructionTable, make_unknown_mission_error

MIN_ROW_LIMIT = 4096  # the table's unused rows are released at this size, or at twice the size after the last release
_MAX_REPLACEMENTS = 4096  # cached results of the nearest-instruction rule


@contextmanager
def _preserve_rng_state() -> Iterator[None]:
    """Loading a language model samples random numbers, which must not change the run."""
    state = torch.get_rng_state()
    try:
        yield
    finally:
        torch.set_rng_state(state)


class Missions:
    def __init__(self, task: Task, vectors: GoalVectors, reads_tokens: bool, uses_nearest: bool) -> None:
        """With `uses_nearest`, a sentence that is not a training instruction is replaced by the nearest one."""
        self.task, self.vectors, self.reads_tokens = task, vectors, reads_tokens
        self.uses_nearest = self._table_uses_nearest = uses_nearest and bool(task.targets)
        self.table = InstructionTable(vectors.width, reads_tokens)
        self.aligned_encoder: AlignedEncoder | None = None  # replaces the instruction encoder in evaluation
        self._row_limit = MIN_ROW_LIMIT
        self._texts: dict[int, str] = {}  # of the table's rows, by mission id
        self._training_instructions = dict.fromkeys(task.instructions)
        self._replacements: dict[str, str] = {}
        self._goal_by_text: dict[str, str] = {}  # by text, for the instructions registered for training
        self._collisions = CollisionDetector()
        instruction_sets = (
            goal_instructions for split in task.held_out_instructions.values() for goal_instructions in split.values()
        )
        held_out_texts = [
            text for goal_instructions in instruction_sets for texts in goal_instructions.values() for text in texts
        ]
        with _preserve_rng_state():
            vectors.add_to_vocabulary([*self._training_instructions, *held_out_texts], reads_tokens)

    def add_texts(self, texts: Iterable[str]) -> np.ndarray:
        """Returns the mission id of each text, and adds a row for any that has none."""
        mission_ids = _compute_ids(texts := list(texts))
        is_new = ~self.table.contains(mission_ids)
        if new_texts := dict(zip(mission_ids[is_new].tolist(), compress(texts, is_new), strict=True)):
            self._texts |= new_texts
            instructions = [
                self._find_nearest_instruction(text) if self._table_uses_nearest else text
                for text in new_texts.values()
            ]
            self.table.add(dict(zip(new_texts, self._compute_vectors(instructions), strict=True)))
        return mission_ids

    def release_unused_rows(self, get_used_ids: Callable[[], Iterable[Tensor]]) -> None:
        """If the table is at its limit, keeps only the task's listed instructions and those of `get_used_ids()`.

        Call it between batches, as it invalidates every `mission_index`.
        """
        if len(self.table) < self._row_limit:
            return
        used_ids = [mission_ids.flatten().cpu().numpy() for mission_ids in get_used_ids()]
        self.table.retain(np.concatenate([_compute_ids(self._training_instructions), *used_ids]))
        self._texts = {key: self._texts[key] for key in self.table.mission_ids.tolist()}
        self._goal_by_text = {
            text: self._goal_by_text[text] for text in self._texts.values() if text in self._goal_by_text
        }
        self._row_limit = max(MIN_ROW_LIMIT, 2 * len(self.table))

    def get_texts(self, mission_ids: Iterable[int]) -> list[str]:
        texts = []
        for mission_id in mission_ids:
            if (text := self._texts.get(mission_id)) is None:
                raise make_unknown_mission_error(mission_id)
            texts.append(text)
        return texts

    def register_instructions(self, missions: Iterable[tuple[str, str]]) -> None:
        """Records (goal, text) pairs for training. Raises `UserError` if two different ones have the same vectors."""
        new_goals = {text: goal for goal, text in missions if text not in self._goal_by_text}
        if not new_goals:
            return
        vectors, texts = self.vectors, list(new_goals)
        with _preserve_rng_state():
            vectors.add_to_vocabulary(
                texts[: max(self.task.max_missions - len(vectors.vocabulary), 0)], self.reads_tokens
            )
            encoded = vectors.get_token_vectors(texts) if self.reads_tokens else vectors.get_pooled_vectors(texts)
        for (text, goal), text_vectors in zip(new_goals.items(), encoded, strict=True):
            if (
                colliding_text := self._collisions.add(text, goal, text_vectors)
            ) and text not in vectors.checkpoint_texts:
                advice = "Use another encoder or model."
                if not self.reads_tokens and sorted(split_words(colliding_text)) == sorted(split_words(text)):
                    advice = "Only their word order differs, which --network.instruction tokens reads."
                elif not self.task.targets:
                    advice += " If they mean the same, make them one goal with --task.goal_pattern."
                raise UserError(
                    f"{vectors.space} gives the same vector to {colliding_text!r} and {text!r}, "
                    f"so no agent could tell them apart. {advice}"
                )
            self._goal_by_text[text] = goal

    def get_registered_instructions(self, mission_ids: Iterable[int]) -> list[tuple[str, str]]:
        """Returns the (goal, text) pair that was registered for each mission id."""
        return [(self._goal_by_text[text], text) for text in self.get_texts(mission_ids)]

    def get_pooled_vectors(self, texts: Sequence[str]) -> Tensor:
        """Returns the pooled vector of each text, without the nearest-instruction rule."""
        with _preserve_rng_state():
            return torch.from_numpy(self.vectors.get_pooled_vectors(texts))

    def rank_instructions(self, sentence: str) -> list[tuple[str, str, float]]:
        """Returns (goal, its instruction nearest to `sentence`, cosine) for each trained goal, nearest first."""
        instructions = list(self._training_instructions or self.vectors.vocabulary)
        cosines = (
            self.get_pooled_vectors(instructions) @ self.get_pooled_vectors([validate_instruction(sentence)])[0]
        ).tolist()
        nearest_by_goal: dict[str, tuple[str, str, float]] = {}
        for text, cosine in sorted(
            zip(instructions, cosines, strict=True), key=lambda pair: (pair[0] != sentence, -pair[1])
        ):
            nearest_by_goal.setdefault(goal := self.task.get_instruction_goal(text), (goal, text, cosine))
        return list(nearest_by_goal.values())

    def resolve_instruction(self, sentence: str) -> str:
        """Returns the instruction that the policy receives for `sentence`."""
        return self._find_nearest_instruction(sentence) if self.uses_nearest and not self.aligned_encoder else sentence

    def _find_nearest_instruction(self, sentence: str) -> str:
        if sentence in self._training_instructions:
            return sentence
        if sentence not in self._replacements:
            if len(self._replacements) >= _MAX_REPLACEMENTS:
                self._replacements.clear()
            self._replacements[sentence] = self.rank_instructions(sentence)[0][1]
        return self._replacements[sentence]

    @contextmanager
    def override_nearest(self, uses_nearest: bool) -> Iterator[None]:
        """Sets the nearest-instruction rule for `resolve_instruction` and `encode_texts`, and so for evaluation."""
        previous, self.uses_nearest = self.uses_nearest, uses_nearest
        try:
            yield
        finally:
            self.uses_nearest = previous

    def _compute_vectors(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Returns [token, width] for each text. A pooled vector counts as one token."""
        with _preserve_rng_state():
            return (
                self.vectors.get_token_vectors(texts)
                if self.reads_tokens
                else list(self.vectors.get_pooled_vectors(texts)[:, None])
            )

    def encode_ids(self, mission_ids: Tensor) -> dict[str, Tensor]:
        """Returns the instruction encoder's input for mission ids of any shape, on their device."""
        return self.table.get_vectors(self.table.find_rows(mission_ids))

    def encode_texts(self, texts: Sequence[str]) -> dict[str, Tensor]:
        """Returns `mission_id` and the vectors, or with an aligned encoder `goal_embedding`, for evaluation.

        It adds no rows, so any number of texts is safe.
        """
        positions = {text: position for position, text in enumerate(dict.fromkeys(texts))}
        distinct = {"mission_id": torch.from_numpy(_compute_ids(positions))}
        if self.aligned_encoder:
            interpretations = self.aligned_encoder.interpret_texts(list(positions))
            distinct["goal_embedding"] = torch.stack([interpretation.embedding for interpretation in interpretations])
        else:
            vectors = self._compute_vectors(list(map(self.resolve_instruction, positions)))
            padded = np.zeros((len(vectors), max(map(len, vectors)), vectors[0].shape[1]), np.float32)
            for row, text_vectors in zip(padded, vectors, strict=True):
                row[: len(text_vectors)] = text_vectors
            distinct |= self.table.to_encoder_input(torch.from_numpy(padded))
        inverse = torch.tensor([positions[text] for text in texts])
        return {key: values.index_select(0, inverse) for key, values in distinct.items()}

    def encode_instructions[Batch: MutableMapping[str, Any]](
        self, batch: Batch, mission_ids: Tensor, with_vectors: bool = True
    ) -> Batch:
        """Returns a shallow copy of `batch` whose missions are `mission_ids`, with their `mission_index`."""
        result = batch.copy()  # type: ignore[attr-defined]
        for key in DERIVED_MISSION_KEYS:
            result.pop(key, None)
        row_indices = self.table.find_rows(mission_ids)
        result.update({"mission_id": mission_ids, "mission_index": row_indices})
        if with_vectors:
            result.update(self.table.get_vectors(row_indices))
        return result


def _compute_ids(texts: Iterable[str]) -> np.ndarray:
    return np.array([hash_text(validate_instruction(text)) for text in texts], np.int64)


def add_mission_vectors[Batch: MutableMapping[str, Any]](
    batch: Batch, missions: Missions | None, with_vectors: bool = True
) -> Batch:
    """Returns a shallow copy of `batch` with its missions' row indices and vectors, if the task has missions."""
    return missions.encode_instructions(batch, batch["mission_id"], with_vectors) if missions else batch
