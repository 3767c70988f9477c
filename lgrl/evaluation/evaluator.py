"""`lgrl.evaluate`: scores any policy on a task's official episodes."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from lgrl.envs.episodes import EpisodeSet, Results
from lgrl.envs.keywords import convert_keyword
from lgrl.envs.mission_space import MissionForm
from lgrl.envs.splits import FIRST_SEEDS, TEST_EPISODES, VALIDATION_EPISODES, create_split_episodes
from lgrl.envs.task import Task
from lgrl.envs.task_config import build_named_task
from lgrl.errors import UserError, make_unknown_name_error, require_positive
from lgrl.evaluation.controls import score_controls
from lgrl.evaluation.episode_table import EpisodeTable
from lgrl.evaluation.metrics import score_results
from lgrl.evaluation.policies import PolicyAdapter, RunPolicy, get_policy_name
from lgrl.goals import GoalEncoder
from lgrl.progress_bar import UnmonitoredBar

MAX_EPISODES = 1_000_000


def evaluate_policy(
    policy: Any,
    task: str | Task | None = None,
    split: str = "test",
    *,
    episodes: int | None = None,
    num_envs: int | None = None,
    mission: MissionForm = "text",
    encoder: GoalEncoder | None = None,
    text_actions: bool = False,
    output: str | Path | None = None,
    resume: bool = False,
    controls: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """See `lgrl.evaluate`."""
    if resume and output is None:
        raise UserError("resume needs the output file to continue from.")
    split = str(split)
    default_count = VALIDATION_EPISODES if split.strip().lower() == "validation" else TEST_EPISODES
    episode_count = _parse_count("episodes", episodes) or default_count
    num_envs = _parse_count("num_envs", num_envs)
    with ExitStack() as stack:
        task = stack.enter_context(closing(_resolve_task(policy, task, settings)))
        episode_set = _select_episodes(task, split, episode_count)
        stack.callback(episode_set.task.close)
        adapter = None if isinstance(policy, RunPolicy) else PolicyAdapter(policy, task, mission, encoder, text_actions)
        if adapter and not adapter.is_batched:
            if num_envs not in (None, 1):
                raise UserError("num_envs needs a policy with the method act_batch.")
            num_envs = 1

        def play_policy(played: EpisodeSet, **callbacks: Any) -> Results:
            actor = adapter.create_actor() if adapter else policy.create_actor(played.task)
            return played.play(actor, num_envs=num_envs, **callbacks)

        table = (
            None if output is None else EpisodeTable(Path(output).expanduser(), episode_set, get_policy_name(policy))
        )
        parts = stack.enter_context(table.open_file(resume)) if table else []
        pending_indices = np.setdiff1d(np.arange(episode_count), parts[0][0] if parts else [])
        initial_count = episode_count - len(pending_indices)
        with UnmonitoredBar(
            total=episode_count, initial=initial_count, unit="episode", disable=None, leave=False, delay=2
        ) as progress_bar:

            def record_episodes(results: Results, positions: np.ndarray) -> None:
                if table:
                    table.append_rows(results, positions, pending_indices[positions])
                progress_bar.update(len(positions))

            if len(pending_indices):
                results = play_policy(episode_set.select_episodes(pending_indices), on_end=record_episodes)
                parts = [*parts, (pending_indices, results)]
        score = score_results(results := Results.merge_parts(episode_set, parts))
        if controls:
            score["controls"] = score_controls(results, play_policy)
    return score if adapter else score | policy.describe_training()


def _parse_count(name: str, value: Any) -> int | None:
    if (count := convert_keyword(name, value, int | None)) is not None:
        require_positive(**{name: count})
        if count > MAX_EPISODES:
            raise UserError(f"{name} must be at most {MAX_EPISODES:,}, not {count:,}.")
    return count


def _resolve_task(policy: Any, task: Any, settings: dict[str, Any]) -> Task:
    if isinstance(task, str):
        return build_named_task(task, settings)
    if task is None and isinstance(policy, RunPolicy):
        task = policy.task
    if not isinstance(task, Task):
        advice = " For an lgrl environment, pass env.unwrapped.task." * hasattr(task, "unwrapped")
        raise UserError(f'task must be a name, such as "objectnav", or a Task, got {type(task).__name__}.{advice}')
    if settings:
        raise UserError(f"{min(settings)} is not an option of evaluate. A task's settings need the task's name.")
    return task


def _select_episodes(task: Task, split: str, count: int) -> EpisodeSet:
    """`split` may also name a held-out condition, which has the seeds of the test split."""
    if (name := " ".join(split.lower().split())) in FIRST_SEEDS:
        return create_split_episodes(task, name, range(count))
    variants = task.variants()
    if (variant := variants.get(split, variants.get(name))) is None:
        raise make_unknown_name_error("split", split, [*FIRST_SEEDS, *variants])
    return create_split_episodes(task, "test", range(count)).with_variant(variant)
