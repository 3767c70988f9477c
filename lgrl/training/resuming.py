"""Saves and restores the training state of a run.

Lightning's `ckpt_path` is not used: from the middle of an epoch it repeats or skips a validation.
"""

from collections.abc import Callable

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import Timer

from lgrl.config import FORMAT
from lgrl.errors import UserError
from lgrl.process_state import get_random_state, set_random_state
from lgrl.resumable import State
from lgrl.runs.checkpoint import Checkpoint, load_tensors, save_tensors
from lgrl.runs.directory import RunDirectory
from lgrl.runs.migration import migrate_replay
from lgrl.training.build import Run


def gather_rank_states(run: Run, trainer: Trainer) -> list[State]:
    """Return the training state of every rank. All ranks must call it."""
    rank_state = {"agent": run.agent.training_state_dict(), "data": run.data.state_dict()}
    rank_state["random"] = get_random_state(run.agent.device)
    ranks = [rank_state] * trainer.world_size
    if trainer.world_size > 1:
        with torch.inference_mode(False):
            torch.distributed.all_gather_object(ranks, rank_state)
    return ranks


def _get_replay_state(run: Run) -> State:
    return {"agent": run.agent.experience(), "data": run.data.replay_state_dict()}


def save_replay(run: Run, trainer: Trainer, directory: RunDirectory) -> None:
    if any((state := _get_replay_state(run)).values()):
        save_tensors(
            state | {"format": FORMAT, "env_steps": run.agent.env_steps}, directory.get_replay_path(trainer.global_rank)
        )


def restore_training_state(run: Run, trainer: Trainer, last: Checkpoint, ranks: list[State] | None) -> None:
    """Without `ranks`, the run starts new episodes."""
    agent, data, precision = run.agent, run.data, trainer.precision_plugin
    if ranks is not None and len(ranks) != trainer.world_size:
        raise UserError(f"trainer.devices must be {len(ranks)}, as when the run was saved, got {trainer.world_size}.")
    last.restore(agent)
    agent.env_steps, agent.updates = last.env_steps, last.updates
    for optimizer, state in zip(trainer.optimizers, last.content["optimizer_states"], strict=False):
        optimizer.load_state_dict(state)
    if state := last.content.get(type(precision).__qualname__):
        precision.load_state_dict(state)
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        # max_time applies to each command separately, like a job scheduler's time limit.
        if (state := last.content["callbacks"].get(callback.state_key)) and not isinstance(callback, Timer):
            callback.load_state_dict(state)
    if ranks is None:
        data.load_state_dict(data.state_dict() | {"batches": last.env_steps // data.batch_steps})
    else:
        rank_state = ranks[trainer.global_rank]
        agent.load_training_state_dict(rank_state["agent"])
        data.load_state_dict(rank_state["data"])
        set_random_state(rank_state["random"], agent.device)
    _restore_counters(trainer, last.content["loops"]["fit_loop"], data.batches // data.epoch_batches)


def _restore_counters(trainer: Trainer, stored: State, epochs: int) -> None:
    """Restore only the epoch and update counts. The DataModule tracks the position within the epoch."""
    counts = dict.fromkeys(("ready", "started", "processed", "completed"), epochs)
    updates = {key: value for key, value in stored.items() if key.endswith("optim_step_progress")}
    trainer.fit_loop.load_state_dict(updates | {"epoch_progress": {"total": counts, "current": counts}})
    trainer.fit_loop.restarting = False


def load_replay(
    run: Run, trainer: Trainer, last: Checkpoint, directory: RunDirectory, log_message: Callable[[str], None]
) -> None:
    if not any(_get_replay_state(run).values()):
        return
    try:
        stored = load_tensors(directory.get_replay_path(trainer.global_rank), mmap=True)
    except UserError:
        stored = {}
    if stored.get("env_steps") == last.env_steps and (
        stored := migrate_replay(stored, run.task, list(last.vocabulary))
    ):
        run.agent.recall(stored["agent"])
        run.data.load_replay_state_dict(stored["data"])
    else:
        log_message("Replay and goal storage were not saved at this step, so they are being refilled.")
