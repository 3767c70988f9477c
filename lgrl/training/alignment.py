"""Aligns the best checkpoint of a run: at the end of `lgrl fit`, or into a new run directory for `lgrl align`."""

import os
import shutil
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import Any

from lgrl.agents import Agent
from lgrl.config import Config
from lgrl.envs.task_config import build_task
from lgrl.errors import UserError
from lgrl.files import TEMPORARY_PREFIX
from lgrl.methods.paraphrase import Paraphrase, find_paraphrase_method
from lgrl.process_state import preserve_process_state
from lgrl.runs.checkpoint import Checkpoint, read_checkpoint, save_tensors
from lgrl.runs.directory import RunDirectory
from lgrl.training import machine
from lgrl.training.build import build_run, get_component_class
from lgrl.training.scoring import compute_score


def align_checkpoint(agent: Agent, method: Paraphrase, checkpoint: Checkpoint, shows_progress: bool) -> Checkpoint:
    """Return `checkpoint` with an encoder that is aligned with its weights. Both are loaded into `agent`."""
    checkpoint.with_aligned_encoder(None).restore(agent)
    encoder = agent.require_missions().aligned_encoder = method.train_encoder(shows_progress)
    return checkpoint.with_aligned_encoder(encoder)


def align_run(prior: str | Path, run_dir: str | Path, settings: Config, trust: Collection[str]) -> dict[str, Any]:
    """Copy the run `prior` to `run_dir` with an aligned encoder, and return its summary there.

    `settings` are those of `Paraphrase`. They replace any that the prior has.
    """
    source, destination = RunDirectory(prior), RunDirectory(run_dir)
    config = source.read_config(trust)
    destination.require_writable()
    source.require_outside(destination)
    _require_empty(destination.path)
    methods = {
        name: block
        for name, block in config["methods"].items()
        if not issubclass(get_component_class(f"methods.{name}", block), Paraphrase)
    }
    methods["paraphrase"] = {"class_path": "lgrl.methods.Paraphrase"} | settings
    with (
        preserve_process_state(),
        machine.limit_threads(),
        machine.retain_freed_memory(),
        closing(build_task(config)) as task,
    ):
        best = read_checkpoint(source.get_checkpoint_path("best"), task)
        run = build_run(config | {"methods": methods}, task, best)
        method = find_paraphrase_method(run.agent.method_list)
        assert method is not None
        best = align_checkpoint(run.agent.eval(), method, best, shows_progress=True)
        score = compute_score(run.agent.play(run.data.test_set), run.agent, "test")
    prior_summary = source.read_summary()
    summary = {key: value for key, value in (prior_summary or {}).items() if key != "held_out"}
    summary |= score

    # The copy is assembled under another name, so that an interrupted command leaves no partial run.
    final_path = destination.path.resolve()
    copy = RunDirectory(final_path.with_name(f"{TEMPORARY_PREFIX}{os.getpid()}-{final_path.name}"))
    try:
        copy.write_config(source.read_stored_config() | {"methods": methods})
        save_tensors(best.content, copy.best)
        for path in (source.last, source.metrics, source.curve, source.heat_map):
            if path.is_file():
                shutil.copyfile(path, copy.path / path.relative_to(source.path))
        if prior_summary is not None:
            copy.write_summary(summary)
        _require_empty(final_path)
        copy.path.replace(final_path)
    finally:
        shutil.rmtree(copy.path, ignore_errors=True)
    return summary


def _require_empty(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} is not empty, and nothing is overwritten. Choose another --run_dir.")
