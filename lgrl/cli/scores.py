"""Prints a run's score."""

from typing import Any

from lgrl.envs.task import ANY_GOAL

_MAX_LISTED_GOALS = _MAX_LISTED_SENTENCES = 10
_CONTROL_LABELS = {
    "random": "random play",
    "blind": "a blind script",
    "expert": "the expert",
    "other_instruction": "another episode's instruction",
}
_INPUT_MODE_LABELS = {
    "nearest_trained": "when given the nearest trained instruction instead",
    "own_vector": "when given the sentence itself",
}


def print_score(score: dict[str, Any], split: str) -> None:
    print(
        f"Success rate: {score['success_rate']:.1%} on {score['episodes']:,} {split} episodes{_format_details(score)}"
    )
    goals = list(score["per_goal"])
    if per_kind := score.get("per_kind"):  # more informative than a subset of many goals
        print(*(f"  {kind:<{max(10, *map(len, per_kind))}}  {rate:6.1%}" for kind, rate in per_kind.items()), sep="\n")
        goals = [ANY_GOAL]
    if is_truncated := not per_kind and score["goal_count"] > len(goals):
        goals = sorted(goals, key=lambda goal: -score["goals"][goal]["episodes"])[:_MAX_LISTED_GOALS]
    name_width = max(map(len, goals))
    for goal in goals if goals != [ANY_GOAL] else ():
        print(f"  {goal:<{name_width}}  {score['per_goal'][goal]:6.1%}{_format_details(score['goals'][goal])}")
    if is_truncated:
        print(f"  These are the most frequent of {score['goal_count']:,} goals. --task.goal_pattern groups them.")
    if controls := score.get("controls"):
        print(f"Controls: {', '.join(f'{_CONTROL_LABELS[name]} {rate:.1%}' for name, rate in controls.items())}")
    for condition, subscore in score.get("held_out", {}).items():
        mode_rates = [f"{subscore[key]:.1%} {label}" for key, label in _INPUT_MODE_LABELS.items() if key in subscore]
        room_suffix = (
            f", and {subscore['right_room']:.0%} of the time in the right room" if "right_room" in subscore else ""
        )
        print(f"With {condition}: {', and '.join(mode_rates) or format(subscore['success_rate'], '.1%')}{room_suffix}")
    if "reward_shaping" in score:  # the summary of a run that an earlier release finished lacks it
        shaping = "unknown" if score["reward_shaping"] is None else ", ".join(score["reward_shaping"]) or "none"
        print(f"Reward shaping: {shaping}. Privileged signals in training: {', '.join(score['privileged']) or 'none'}.")


def print_sentence_score(score: dict[str, Any]) -> None:
    rows, own_wording = score["sentences"], score["own_wording"]
    print(f"{len(rows):,} sentences, in {score['episodes']:,} episodes")
    print(f"Success rate: {score['success_rate']:.1%}{_format_details(score)}")
    print(f"With the task's own wording: {own_wording['success_rate']:.1%}{_format_details(own_wording)}")
    if own_wording["success_rate"]:
        print(f"Share of that: {score['success_rate'] / own_wording['success_rate']:.1%}")
    if "interpretation_accuracy" in score:
        print(f"Sentences taken to mean their goal: {score['interpretation_accuracy']:.1%}")
    if failing_rows := [row for row in rows if row["successes"] < row["own_wording_successes"]]:
        print("The sentences that fail most:")
    for row in failing_rows[:_MAX_LISTED_SENTENCES]:
        counts = f"{row['successes']} of {row['episodes']}, against {row['own_wording_successes']}"
        meaning = row.get("interpreted_goal", row["goal"]) or "no goal"
        suffix = f", taken to mean {meaning!r}" if meaning != row["goal"] else ""
        print(f"  {counts}: {row['text']!r}, for {row['goal']!r}{suffix}")
    for goal, reason in score["skipped_goals"].items():
        print(f"Left out the goal {goal!r}, which cannot be set up. {reason}")
    if refusals := score["refused_sentences"]:
        print(f"Counted as failures: {len(refusals):,} that the encoder refuses. {next(iter(refusals.values()))}")


def _format_details(subscore: dict[str, Any]) -> str:
    if subscore["interval"] is None:
        return ""
    text = " (95% interval {:.1%} to {:.1%})".format(*subscore["interval"])
    if subscore.get("path_efficiency") is not None:
        text += f", path efficiency {subscore['path_efficiency']:.2f}"
    if wrong_targets := subscore.get("wrong_targets"):
        text += f"; went to {', '.join(f'{name} {count}×' for name, count in wrong_targets.items())}"
    return text
