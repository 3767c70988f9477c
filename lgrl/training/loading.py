"""Loads a trained agent, for evaluation or as a prior."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from lgrl.config import Config, merge_configs
from lgrl.envs.task_config import build_task
from lgrl.errors import UserError
from lgrl.methods.prior import Prior
from lgrl.process_state import preserve_process_state
from lgrl.runs.checkpoint import read_checkpoint
from lgrl.runs.directory import RunDirectory
from lgrl.training.build import Run, build_run


def open_run(
    run_dir: str | Path, trust: Collection[str] = (), checkpoint: str | Path = "best", **overrides: Any
) -> Run:
    """Load a run with frozen weights. `overrides` are merged into its config."""
    directory = RunDirectory(run_dir)
    with preserve_process_state():
        run = load_run_from_checkpoint(
            merge_configs(directory.read_config(trust), overrides), directory.get_checkpoint_path(checkpoint)
        )
    run.agent.requires_grad_(False)
    return run


def load_run_from_checkpoint(config: Config, path: Path, goals: Sequence[str] | None = None) -> Run:
    """Load the checkpoint at `path`. With `goals`, evaluation uses only those, which need not be trained ones."""
    if goals is not None:
        # The trained goals stay in the task, so that a phrasing can still be mistaken for one of them.
        goals = build_task(config | {"goals": goals}).goals
        config = config | {"goals": list(dict.fromkeys([*build_task(config).goals, *goals]))}
    checkpoint = read_checkpoint(path, task := build_task(config))
    run = build_run(config, task, checkpoint)
    checkpoint.restore(run.agent)
    run.agent.eval()
    run.mastered = checkpoint.mastered
    if goals is not None:
        run.data.restrict_evaluation_goals(goals)
    return run


def load_prior(run_dir: str, trust: Collection[str] = ()) -> Prior:
    run = open_run(run_dir, trust)
    return Prior(run_dir, run.task, run.agent, run.agent.state_dict(), run.mastered)


def attach_prior(run: Run, load: Callable[[str], Prior], log_message: Callable[[str], None]) -> Prior | None:
    """Load the prior that the config names, and pass it to the methods that need one."""
    prior_methods = [method for method in run.agent.method_list if method.needs_prior]
    needs_prior_run = bool(prior_methods) or "curriculum" in run.config
    if run.config["prior"] is None:
        if needs_prior_run:
            raise UserError("This run learns from a trained agent. Give its directory with --prior RUN_DIR.")
        return None
    if not needs_prior_run:
        raise UserError("Nothing would use --prior. Add -c method/transfer, or use lgrl learn.")
    prior = load(run.config["prior"])
    for method in prior_methods:
        log_message(method.use_prior(prior, run.load_encoder))
    return prior
