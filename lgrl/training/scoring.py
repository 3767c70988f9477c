"""Scores a run's agent, also under the held-out conditions."""

from contextlib import closing
from typing import Any

from lgrl.agents import Agent
from lgrl.data import Missions
from lgrl.envs.episodes import EpisodeSet, Results
from lgrl.envs.task import NEW_WORDING
from lgrl.evaluation.metrics import score_results


def compute_score(results: Results, agent: Agent, split: str) -> dict[str, Any]:
    """Return the score of `results`, and of the same episodes under each held-out condition of `split`."""
    episodes, held_out = results.episodes, {}
    aligned_encoder = agent.missions and agent.missions.aligned_encoder
    variants = dict(episodes.task.variants()) if split == "test" else {}
    if aligned_encoder and not aligned_encoder.provenance["zero_shot"]:
        variants.pop(NEW_WORDING, None)  # the corpus has its words, so they are not held out
    for name, variant in variants.items():
        with closing(variant):
            held_out[name] = agent.play(episodes.with_variant(variant)).compute_scores()
    for group, wording in episodes.task.held_out_instructions[split].items():
        if (wording := {goal: wording[goal] for goal in wording if goal in results.goal}) and agent.missions:
            reworded = EpisodeSet.from_task(episodes.task, episodes.seeds[0], len(episodes), wording)
            held_out[group] = _score_wording(reworded, agent, agent.missions)
    optional_entries = {"held_out": held_out, "alignment": aligned_encoder and aligned_encoder.provenance}
    score = score_results(results) | describe_training_signals(agent)
    return score | {key: value for key, value in optional_entries.items() if value}


def describe_training_signals(agent: Agent) -> dict[str, Any]:
    return {"reward_shaping": agent.task.list_shaping_terms(), "privileged": list(agent.privileged)}


def _score_wording(episodes: EpisodeSet, agent: Agent, missions: Missions) -> dict[str, Any]:
    """Score `episodes` with each sentence replaced by the nearest trained instruction, and with its own vector."""
    if missions.aligned_encoder:
        return agent.play(episodes).compute_scores()
    scores, nearest_instructions = {}, {}
    for nearest in (True, False):
        with missions.override_nearest(nearest):
            scores[nearest] = agent.play(episodes).compute_scores()
    for sentence in dict.fromkeys(episodes.instructions if episodes.instructions is not None else ()):
        ranked = [
            {"instruction": text, "cosine": round(cosine, 3)}
            for _, text, cosine in missions.rank_instructions(sentence)[:2]
        ]
        nearest_instructions[sentence] = dict(zip(("nearest", "runner_up"), ranked, strict=False))
    rates = {"nearest_trained": scores[True]["success_rate"], "own_vector": scores[False]["success_rate"]}
    return scores[missions.uses_nearest] | rates | {"sentences": nearest_instructions}
