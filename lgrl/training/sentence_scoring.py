"""Scores an agent under a table of sentences, beside the same episodes under the task's own wording."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from lgrl.agents import Agent
from lgrl.envs.episodes import EpisodeSet
from lgrl.envs.goal_episodes import GoalEpisodeFinder
from lgrl.envs.sentence_table import SentenceRow
from lgrl.errors import UserError
from lgrl.evaluation.metrics import compute_wilson_interval


def score_sentences(agent: Agent, table: Sequence[SentenceRow], split: EpisodeSet) -> dict[str, Any]:
    """The rows take turns over the seeds of `split`, and each gets at least one episode."""
    missions, finder = agent.require_missions(), GoalEpisodeFinder(agent.task, int(split.seeds[0]))
    goals, skipped_goals = _map_or_collect_errors(finder.resolve_goal, (row.goal for row in table))
    rows = [SentenceRow(goals[row.goal], row.text) for row in table if row.goal in goals]
    _, refusals = _map_or_collect_errors(lambda text: missions.encode_texts([text]), (row.text for row in rows))

    row_indices = np.resize(np.arange(len(rows)), max(len(split), len(rows)))
    episodes = finder.create_episodes([rows[index].goal for index in row_indices])
    texts = [rows[index].text for index in row_indices]
    is_readable, success = np.array([text not in refusals for text in texts]), np.zeros(len(texts), bool)
    success[is_readable] = agent.play(episodes.with_instructions(texts).select_episodes(is_readable)).success
    own_success = agent.play(episodes).success

    counts = {"episodes": np.ones_like(success), "successes": success, "own_wording_successes": own_success}
    counts = {name: np.bincount(row_indices, values).astype(int) for name, values in counts.items()}
    records: list[dict[str, Any]] = [
        row._asdict() | {name: int(values[index]) for name, values in counts.items()} for index, row in enumerate(rows)
    ]
    score = _summarise_success(success) | {"episodes": len(success), "own_wording": _summarise_success(own_success)}
    if encoder := missions.aligned_encoder:
        for record, interpretation in zip(records, encoder.interpret_texts([row.text for row in rows]), strict=True):
            record["interpreted_goal"] = interpretation.goal
        score["interpretation_accuracy"] = fmean(record["interpreted_goal"] == record["goal"] for record in records)
    records.sort(key=lambda record: (record["successes"] - record["own_wording_successes"]) / record["episodes"])
    return score | {"skipped_goals": skipped_goals, "refused_sentences": refusals, "sentences": records}


def _map_or_collect_errors[Result](
    function: Callable[[str], Result], keys: Iterable[str]
) -> tuple[dict[str, Result], dict[str, str]]:
    """Return the results and the error messages by key. Raises the first error if every key fails."""
    results, messages = {}, {}
    for key in dict.fromkeys(keys):
        try:
            results[key] = function(key)
        except UserError as error:
            messages[key] = str(error)
    if not results:
        raise UserError(f"No row of the table can be played. {next(iter(messages.values()))}")
    return results, messages


def _summarise_success(success: np.ndarray) -> dict[str, Any]:
    return {
        "success_rate": float(success.mean()),
        "interval": compute_wilson_interval(int(success.sum()), len(success)),
    }
