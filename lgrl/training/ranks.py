"""Decides which processes are DDP ranks of one run.

Lightning treats every task of a scheduler's job as a rank. But a job often has several tasks only to reserve their
cores, or runs another seed in each.
"""

import os
from typing import Any

import torch
from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from lightning.pytorch.utilities import rank_zero_only

from lgrl.config import split_names


def count_ranks(trainer: dict[str, Any]) -> int:
    """Return the world size that the Trainer settings `trainer` give."""
    devices = trainer["devices"]
    if str(devices) in ("auto", "-1"):  # one CPU, or all GPUs
        devices = 1 if trainer["accelerator"] == "cpu" else max(torch.accelerator.device_count(), 1)
    if isinstance(devices, str):  # a count, or the GPUs' numbers
        devices = int(devices) if devices.isdecimal() else len(split_names(devices))
    return int(trainer.get("num_nodes", 1) * (len(devices) if isinstance(devices, list) else devices))


def get_cluster_environment(trainer: dict[str, Any]) -> tuple[ClusterEnvironment | None, int]:
    """Return the environment for the Trainer settings, or None for Lightning's default, and this process's rank."""
    count, nodes = count_ranks(trainer), trainer.get("num_nodes", 1)
    is_srun_step = SLURMEnvironment.detect() and os.environ.get("SLURM_STEP_NUM_TASKS") == str(count) != "1"
    if nodes > 1 or is_srun_step or (count != 1 and TorchElasticEnvironment.detect()):
        return None, rank_zero_only.rank  # type: ignore[attr-defined]
    return LightningEnvironment(), 0 if count == 1 else int(os.environ.get("LOCAL_RANK", 0))
