"""Exports a trained policy as one ONNX or torch.export file, which runs without lgrl."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lgrl.agents import Agent
from lgrl.analysis.program_files import require_exporter, save_program
from lgrl.analysis.text_export import export_text_encoder
from lgrl.data import Missions
from lgrl.errors import UserError
from lgrl.files import atomic_write

OUTPUTS = ("action", "next_memory")
_MIN_TOKEN_COUNT = 32  # shorter missions are padded to this length


class ExportedFiles(NamedTuple):
    inputs: dict[str, Tensor]  # an example of each input of the policy
    table_path: Path | None = None  # None if the task has no missions
    text_paths: tuple[Path, Path] | None = None  # the text encoder and its tokenizer, if those can be exported


class _GreedyStep(nn.Module):
    """One step of the greedy policy. Its inputs are positional tensors, in the order of `input_names`."""

    def __init__(self, agent: Agent, input_names: list[str]) -> None:
        super().__init__()
        self.agent, self.input_names = agent, input_names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        observation, network = dict(zip(self.input_names, inputs, strict=True)), self.agent.network
        if self.agent.missions and self.agent.missions.aligned_encoder:
            observation["goal_embedding"] = observation["mission"]
        elif network.instruction is not None:
            observation["goal_embedding"] = network.instruction(observation)
        output, memory = network.step(observation, observation["memory"])
        return self.agent.select_greedy_actions(output), memory


def _build_mission_table(missions: Missions, extra_sentences: list[str]) -> tuple[list[str], str, Tensor]:
    """Returns the sentences, the name of the input that takes their vectors, and the vectors."""
    sentences = list(dict.fromkeys([*(missions.task.instructions or missions.vectors.vocabulary), *extra_sentences]))
    if missions.aligned_encoder:
        return sentences, "mission", missions.encode_texts(sentences)["goal_embedding"]
    ((key, vectors),) = missions.encode_ids(torch.from_numpy(missions.add_texts(sentences))).items()
    if missions.reads_tokens:
        vectors = nn.functional.pad(vectors, (0, 0, 0, max(_MIN_TOKEN_COUNT - vectors.shape[1], 0)))
    return sentences, key, vectors


def export_policy(agent: Agent, path: Path, sentences: list[str]) -> ExportedFiles:
    """Writes the policy to `path`. Next to it go the vectors of the task's missions and of `sentences`."""
    task, table = agent.task, None
    require_exporter(path)
    if sentences and not agent.missions:
        raise UserError("This agent's environment has no missions, so --mission does not apply.")
    # A batch of 2, as torch.export would specialise a dimension of size 1 to a constant.
    inputs = {
        key: torch.from_numpy(np.zeros((2, *space.shape), space.dtype)) for key, space in task.observation_space.items()
    }
    if agent.missions:
        sentences, key, table = _build_mission_table(agent.missions, sentences)
        inputs[key] = table[[0, 0]]
    inputs |= {"last_action": torch.from_numpy(task.make_zero_actions(2)), "is_init": torch.ones(2, dtype=torch.bool)}
    inputs["memory"] = agent.create_initial_memory(2)

    dynamic_shapes = ({0: torch.export.Dim("batch")},) * len(inputs)
    save_program(_GreedyStep(agent, list(inputs)), inputs, (dynamic_shapes,), OUTPUTS, path)
    if agent.missions is None or table is None:
        return ExportedFiles(inputs)
    resolved_instructions = np.array(list(map(agent.missions.resolve_instruction, sentences)))
    with (
        atomic_write(table_path := path.with_suffix(".missions.npz")) as temporary_path,
        temporary_path.open("wb") as file,
    ):
        np.savez_compressed(file, sentences=np.array(sentences), given=resolved_instructions, vectors=table.numpy())
    return ExportedFiles(inputs, table_path, export_text_encoder(agent.missions, path))
