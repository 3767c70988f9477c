"""Reads and writes Lightning checkpoints with lgrl's metadata. They hold only tensors and plain data."""

import pickle
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch.plugins import TorchCheckpointIO

from lgrl.agents import Agent
from lgrl.config import FORMAT, make_newer_format_error
from lgrl.envs.task import Task
from lgrl.errors import UserError
from lgrl.files import atomic_write
from lgrl.methods.paraphrase import find_paraphrase_method
from lgrl.networks.aligned_encoder import AlignedEncoder
from lgrl.runs.migration import migrate_checkpoint

MASTERY_THRESHOLD = 0.9  # the validation success at which a goal fields as mastered


def create_checkpoint_metadata(agent: Agent) -> dict[str, Any]:
    """Return the checkpoint's `lgrl` entry."""
    vectors = agent.network.goal_vectors
    pooled, tokens = (vectors.vocabulary, vectors.token_vocabulary) if vectors else ({}, {})
    validation = agent.results.per_goal if agent.results else {}
    return {
        "format": FORMAT,
        "env_steps": agent.env_steps,
        "updates": agent.updates,
        "space": vectors and vectors.space,
        "vectors": {text: torch.from_numpy(vector) for text, vector in pooled.items()},
        "token_vectors": {text: torch.from_numpy(matrix) for text, matrix in tokens.items()},
        "validation": validation,
        "mastered": [goal for goal, success in validation.items() if success >= MASTERY_THRESHOLD],
    }


@dataclass(frozen=True)
class Checkpoint:
    weights: dict[str, torch.Tensor]
    space: str | None  # None if its task has no missions
    vocabulary: dict[str, np.ndarray]
    token_vocabulary: dict[str, np.ndarray]
    env_steps: int
    updates: int
    validation: dict[str, float]  # the success rate of these weights on each goal
    mastered: list[str]
    content: dict[str, Any]  # the whole checkpoint, for resuming

    def with_aligned_encoder(self, encoder: AlignedEncoder | None) -> Checkpoint:
        metadata = self.content["lgrl"] | {"aligned_encoder": encoder and encoder.to_checkpoint_entry()}
        return replace(self, content=self.content | {"lgrl": metadata})

    def restore(self, agent: Agent) -> None:
        """Load the weights, and the aligned encoder if both the checkpoint and the agent's methods have one."""
        try:
            agent.load_state_dict(self.weights)
        except RuntimeError as error:
            detail = str(error).splitlines()[1].strip()[:200]
            raise UserError(f"The stored weights do not match the network's settings: {detail}") from error
        if method := find_paraphrase_method(agent.method_list):
            stored = self.content["lgrl"].get("aligned_encoder")
            encoder = stored and AlignedEncoder.from_checkpoint_entry(stored, method.token_encoder)
            agent.require_missions().aligned_encoder = encoder


def save_tensors(content: dict[str, Any], path: Path) -> None:
    with atomic_write(path) as temporary_path, temporary_path.open("wb") as file:
        try:
            torch.save(content, file)
        except RuntimeError as error:  # on a full disk, torch's error on closing the archive masks the OSError
            raise error.__context__ if isinstance(error.__context__, OSError) else error from None


def load_tensors(path: Path, mmap: bool = False) -> Any:
    """Load `path` with `weights_only`, so that the file cannot run code."""
    try:
        with zipfile.ZipFile(path) as archive:  # torch writes checksums, but does not read them
            corrupt_member = archive.testzip()
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, RuntimeError) as error:
        raise UserError(f"{path} is truncated, or is not an lgrl checkpoint.") from error
    if corrupt_member:
        raise UserError(f"{path} is corrupt: its contents do not match their checksum.")
    try:
        return torch.load(path, map_location="cpu", weights_only=True, mmap=mmap)
    except (RuntimeError, OSError, EOFError, LookupError, TypeError, ValueError, pickle.UnpicklingError) as error:
        raise UserError(f"{path} is truncated, or is not an lgrl checkpoint.") from error


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning writes in the system's temporary directory and then moves, which across disks is not atomic."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        save_tensors(checkpoint, Path(path))


def read_checkpoint(path: Path, task: Task) -> Checkpoint:
    """Return the checkpoint at `path`, migrated to the current format. `task` is the task of its run."""
    if not path.is_file():
        raise UserError(f"There is no checkpoint {path}.")
    content = load_tensors(path)
    try:
        if (stored_format := content["lgrl"]["format"]) not in range(1, FORMAT + 1):
            raise make_newer_format_error(path, stored_format)
        metadata = (content := migrate_checkpoint(content, task))["lgrl"]
        pooled, tokens = (
            {text: tensor.numpy() for text, tensor in metadata[key].items()} for key in ("vectors", "token_vectors")
        )
        fields = (metadata[key] for key in ("env_steps", "updates", "validation", "mastered"))
        return Checkpoint(content["state_dict"], metadata["space"], pooled, tokens, *fields, content=content)  # type: ignore[misc]
    except (LookupError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is not an lgrl checkpoint.") from error
