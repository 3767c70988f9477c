"""Plays episodes whose instruction is a sentence from the user."""

from typing import NamedTuple

from lgrl.analysis.named_goals import find_named_goal
from lgrl.analysis.video import Caption, create_captions
from lgrl.data import Missions
from lgrl.envs.episodes import EpisodeSet, Results
from lgrl.envs.goal_episodes import GoalEpisodeFinder
from lgrl.envs.task import FIRST_TEST_SEED, FIRST_TRAINING_SEED, validate_instruction
from lgrl.errors import UserError
from lgrl.networks.aligned_encoder import Interpretation
from lgrl.training.build import Run

_EPISODES_PER_SEED = 10_000
MAX_SEED = (FIRST_TRAINING_SEED - FIRST_TEST_SEED) // _EPISODES_PER_SEED - 1


class _Setup(NamedTuple):
    goal: str | None  # that the rooms are set up for
    is_scored: bool
    lines: list[str]  # for the terminal
    note: str  # for the GIF


def play_sentence(
    run: Run, sentence: str, goal: str | None, episode_count: int, seed: int = 0
) -> tuple[list[str], Results, list[Caption]]:
    """Returns lines that say how the agent read `sentence`, the results, and their captions.

    `goal` is what the sentence asks for, if the user says so. `seed` selects the test episodes.
    """
    missions, first_seed = run.agent.require_missions(), FIRST_TEST_SEED + seed * _EPISODES_PER_SEED
    if not 0 <= seed <= MAX_SEED:
        raise UserError(f"--seed must be between 0 and {MAX_SEED}, got {seed}.")
    if missions.aligned_encoder:
        (interpretation,) = missions.aligned_encoder.interpret_texts([validate_instruction(sentence)])
        setup = _set_up_from_interpretation(interpretation, goal or run.task.parse_goal(sentence))
    else:
        setup = _set_up_from_names(missions, sentence, goal)
    if setup.goal is None:
        episodes = EpisodeSet.from_task(run.task, first_seed, episode_count)
    else:
        finder = GoalEpisodeFinder(run.task, first_seed)
        try:
            episodes = finder.create_episodes([finder.resolve_goal(setup.goal)] * episode_count)
        except UserError as error:
            if goal is not None:
                raise
            raise UserError(f"The sentence was taken to mean {setup.goal!r}. {error}") from error
    results = run.agent.play(episodes.with_instructions([sentence] * episode_count))
    instruction, captions = missions.resolve_instruction(sentence), create_captions(results, setup.is_scored)
    return setup.lines, results, [caption._replace(instruction=instruction, note=setup.note) for caption in captions]


def _set_up_from_interpretation(interpretation: Interpretation, goal: str | None) -> _Setup:
    if interpretation.goal is None:
        lines, note = ["The sentence matches no goal of this task."], "It matches no goal"
    else:
        note = f"Taken to mean: {interpretation.goal}"
        lines = [f"{note} (probability {interpretation.probability:.2f})"]
    if room_goal := goal or interpretation.goal:
        return _Setup(room_goal, True, [*lines, f"Each room is set up for the goal: {room_goal}."], note)
    return _Setup(None, False, [*lines, "The agent acts without a goal, and is not judged."], note)


def _set_up_from_names(missions: Missions, sentence: str, goal: str | None) -> _Setup:
    """An agent that is not aligned gives no meaning, so only the user or the task can say what `sentence` asks for."""
    (nearest_goal, nearest_instruction, cosine), *other_goals = missions.rank_instructions(sentence)
    task, resolved_instruction, runner_up = missions.task, missions.resolve_instruction(sentence), ""
    lines = [f"Nearest trained goal: {nearest_goal} (cosine {cosine:.2f})"]
    if other_goals:
        lines.append(runner_up := f"Runner-up: {other_goals[0][0]} (cosine {other_goals[0][2]:.2f})")
    if resolved_instruction == sentence:
        lines.append(f'The agent was given your sentence, "{resolved_instruction}".')
        note = f"Nearest trained goal: {nearest_goal} (cosine {cosine:.2f}). {runner_up}"
    else:
        lines.append(
            f'The agent was given "{resolved_instruction}", not your sentence. --literal gives it the sentence itself.'
        )
        note = f'Given in place of "{sentence}" (cosine {cosine:.2f}). {runner_up}'
    if parsed_goal := task.parse_goal(sentence):
        lines, note, goal = lines[-1:], note if resolved_instruction != sentence else "", goal or parsed_goal
    if goal is not None:
        room_goal, reason = goal, ""
    elif sentence == nearest_instruction:
        room_goal, reason = nearest_goal, ""
    elif named_goal := find_named_goal(task, sentence):
        room_goal, reason = named_goal, " Your sentence names it, and its other words were not interpreted."
        if not task.targets:  # a level has too many goals for the nearest stored one to be informative
            lines, note = lines[-1:], f"The room is set up for the goal: {named_goal}"
    else:
        room_goal = nearest_goal
        reason = " That is a guess, the nearest trained goal, as your sentence does not name exactly one goal."
    lines.append(f"Each room is set up for the goal: {room_goal}.{reason}")
    if not (is_scored := goal is not None or sentence == nearest_instruction):
        lines.append("Whether an episode carries your sentence out is not judged, unless --goal says what it asks for.")
        lines += ["This agent is not aligned. lgrl align teaches it free wording."] * bool(task.paraphrase_corpus)
    return _Setup(room_goal, is_scored, lines, note)
