"""The levels, whose missions are generated for each episode."""

import csv
import json
import math
import re
from collections import Counter
from contextlib import closing
from functools import cache

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from samplers import FixedSubgoals

from lgrl.envs.episodes import EpisodeSet, select_expert_actions
from lgrl.envs.navigation import NavigationTask
from lgrl.envs.navigation.language.instruction import ATTRIBUTE_VALUES, VARIATION_COUNT, Instruction, parse_instruction
from lgrl.envs.navigation.scene_file import load_scene
from lgrl.errors import UserError

LEVELS = ("attributes", "relations", "order", "mixed")
NEW_PAIRS = re.compile("|".join(map(" ".join, load_scene("mixed").missions.new_pairs)))
FIRST_ENV = np.zeros(1, int)


def get_subgoal_objects(simulator, env_index):
    return [list(subgoal.objects) for subgoal in simulator.get_mission(env_index).subgoals]


@cache
def sample_episodes(level, condition=None, count=1500):
    """Return each episode's goal, mission, object words, object positions and subgoal slots."""
    task, env_indices = NavigationTask(level, (16, 16)), np.arange(count)
    simulator = (task.variants()[condition] if condition else task).simulator(count)
    observations, state = simulator.reset(env_indices, env_indices), simulator.state
    objects = [[{*name.split(), "thing"} for name in simulator.get_slot_names(env_index)] for env_index in env_indices]
    expected_slots = [get_subgoal_objects(simulator, env_index) for env_index in env_indices]
    return list(
        zip(
            observations["goal"],
            observations["mission"],
            objects,
            state.object_poses[..., :2],
            expected_slots,
            strict=True,
        )
    )


def resolve_goal(goal, objects, positions):
    """Return the slots that satisfy each subgoal of `goal`, by a reference parser that shares no code with lgrl."""

    def find_matching(words):
        return [index for index, object_words in enumerate(objects) if set(words.split()) - {"a", "an"} <= object_words]

    first, *rest = re.split(r"(, then| next to| that is not)", goal)
    connective, second = rest or ("", "")
    if connective == " next to":
        return [
            [
                index
                for index in find_matching(first)
                if any(
                    0 < math.dist(positions[index], positions[other_object]) < 2.5
                    for other_object in find_matching(second)
                )
            ]
        ]
    if connective == " that is not" and second.split() not in ([], ["a"], ["an"]):
        return [[index for index in find_matching(first) if index not in find_matching(second)]]
    return [find_matching(first), find_matching(second)] if connective == ", then" else [find_matching(first)]


@pytest.mark.parametrize("condition", [None, "new pairs"])
@pytest.mark.parametrize("level", LEVELS)
def test_instructions_are_unambiguous_and_minimal(level, condition):
    for goal, _, objects, positions, expected_slots in sample_episodes(level, condition):
        assert resolve_goal(goal, objects, positions) == expected_slots and len(objects) >= 5
        for word in re.finditer("|".join(value for values in ATTRIBUTE_VALUES for value in values), goal):
            assert resolve_goal(goal[: word.start()] + goal[word.end() :], objects, positions) != expected_slots, goal
        assert bool(NEW_PAIRS.search(goal)) == (condition == "new pairs")


def test_levels_have_their_mission_kinds_and_new_pair_objects_are_training_goals():
    assert [{parse_instruction(goal).kind for goal, *_ in sample_episodes(level)} for level in LEVELS] == [
        {0},
        {1},
        {2},
        {0, 1, 2, 3},
    ]
    pairs = [set(pair) for pair in load_scene("attributes").missions.new_pairs]
    pair_counts = Counter(
        index
        for *_, objects, _, expected_slots in sample_episodes("attributes")
        for index in range(6)
        if pairs[index] <= objects[expected_slots[0][0]]
    )
    assert len(pair_counts) == 6 and min(pair_counts.values()) >= 10


@pytest.mark.parametrize("level", LEVELS)
def test_the_goal_cannot_be_guessed_from_the_objects_alone(level):
    for select_index in (np.argmax, np.argmin):  # the object most or least similar to the others
        hits = [
            select_index(
                [
                    sum(len(object_words & other_object) for other_object in objects)
                    + hash((goal.count(" "), *position)) % 97 / 100
                    for object_words, position in zip(objects, positions, strict=True)
                ]
            )
            == expected_slots[0][0]
            for goal, _, objects, positions, expected_slots in sample_episodes(level)
        ]
        assert np.mean(hits) < 0.27


@pytest.mark.parametrize("level", LEVELS)
def test_new_wording_has_the_same_episodes_with_held_out_words(level):
    training_words = {word for _, mission, *_ in sample_episodes("mixed") for word in mission.replace(",", "").split()}
    for default, new in zip(sample_episodes(level), sample_episodes(level, "new wording"), strict=True):
        assert (
            default[0] == new[0] == parse_instruction(default[1]).name == parse_instruction(new[1]).name
            and default[2] == new[2]
        )
        assert set(new[1].replace(",", "").split()) - training_words


DESCRIPTIONS = st.tuples(*(st.integers(-1, len(values) - 1) for values in ATTRIBUTE_VALUES))


@given(st.integers(0, 3), DESCRIPTIONS, DESCRIPTIONS, st.integers(0, VARIATION_COUNT), st.booleans())
def test_every_wording_round_trips_through_the_parser_and_mission_spaces(kind, first, second, variation, is_new):
    second = {0: (-1, -1, -1), 3: (-1, -1, second[2] % 6)}.get(kind, second)
    text = (instruction := Instruction(kind, first, second)).format_sentence(variation, is_new)
    assert parse_instruction(f" {text.upper()}. ") == parse_instruction(instruction.name) == instruction
    assert get_mission_format("text").space.contains(text)
    tokens = get_mission_format("tokens")(np.array([text]))[0]
    assert " ".join(get_mission_format("tokens").vocabulary[token] for token in tokens if token) == text.replace(
        ",", ""
    )


@cache
def get_mission_format(format_name):
    return gymnasium.make("lgrl/Mixed-v0", mission=format_name).unwrapped._batch.mission_format


def test_find_matching_objects_returns_the_satisfying_indices():
    # red box, blue ball, red box, green ball, green box
    objects = [(0, 0, 0), (1, 2, 1), (1, 0, 0), (0, 1, 1), (1, 1, 0)]
    assert parse_instruction("go to the box").find_matching_objects(objects) == ([0, 2, 4], [])
    assert parse_instruction("the red box next to the blue ball").find_matching_objects(objects) == ([0], [])
    assert parse_instruction("find the box that is not red").find_matching_objects(objects) == ([4], [])
    assert parse_instruction("go to the green thing after the small red box").find_matching_objects(objects) == (
        [0],
        [3, 4],
    )
    assert parse_instruction("go to the sofa") is None and parse_instruction("do not go to the box") is None


@pytest.mark.parametrize(
    "goal",
    [
        "large blue cone",
        "red box next to blue ball",
        "small red box, then large red box",
        "red thing that is not a box",
        "ball that is not small",
    ],
)
def test_any_mission_can_be_requested(goal):
    simulator, env_indices = NavigationTask("mixed", (16, 16)).simulator(10), np.arange(10)
    assert set(simulator.reset(env_indices, env_indices, [goal] * 10)["goal"]) == {goal}
    for env_index, state in zip(env_indices, [simulator.state] * 10, strict=True):
        objects = [{*name.split(), "thing"} for name in simulator.get_slot_names(env_index)]
        expected_slots = get_subgoal_objects(simulator, env_index)
        assert resolve_goal(goal, objects, state.object_poses[env_index, :, :2]) == expected_slots


@pytest.mark.parametrize("level", LEVELS)
def test_a_hindsight_mission_is_a_training_mission_for_the_reached_objects(level):
    simulator, env_indices = NavigationTask(level, (16, 16)).simulator(300), np.arange(300)
    simulator.reset(env_indices, env_indices)
    state, rng, kinds = simulator.state, np.random.default_rng(0), Counter()
    is_order = np.array([len(get_subgoal_objects(simulator, env_index)) == 2 for env_index in env_indices])
    while len(env_indices):
        # Half of the ORDER episodes follow the expert until their first subgoal. All other actions are random.
        follows_expert = (
            (env_indices % 2 == 0) & is_order[env_indices] & (simulator.missions.subgoal_index[env_indices] == 0)
        )
        step = simulator.step(
            env_indices,
            np.where(follows_expert, simulator.expert_action(env_indices), rng.choice([0, 2, 2], len(env_indices))),
        )
        hindsight = simulator.hindsight(env_indices, step["reward"])
        is_relabelled = hindsight["target"] >= 0
        assert not is_relabelled[~step["terminated"] | step["success"]].any()
        for env_index, goal, mission, target in zip(
            env_indices[is_relabelled],
            *(hindsight[key][is_relabelled] for key in ("goal", "mission", "target")),
            strict=True,
        ):
            objects = [{*name.split(), "thing"} for name in simulator.get_slot_names(env_index)]
            completed = get_subgoal_objects(simulator, env_index)[: simulator.missions.subgoal_index[env_index]]
            assert resolve_goal(goal, objects, state.object_poses[env_index, :, :2]) == [*completed, [target]]
            assert parse_instruction(mission).name == goal and not NEW_PAIRS.search(goal)
            kinds[parse_instruction(goal).kind] += 1
        env_indices = env_indices[~step["terminated"] & ~step["truncated"]]
    assert kinds.total() > 60 and set(kinds) == {
        0,
        *{"relations": [1], "order": [2], "mixed": [1, 2, 3]}.get(level, []),
    }


def test_subgoals_succeed_only_in_order():
    task = NavigationTask("order", (16, 16))
    simulator, outcomes = task.simulator(1), []
    for skips_first_subgoal in (False, True):
        simulator.reset(FIRST_ENV, FIRST_ENV)
        sampler = FixedSubgoals(*simulator.get_mission(0).subgoals[skips_first_subgoal:])
        expert_results = EpisodeSet.from_task(NavigationTask("order", (16, 16), mission_sampler=sampler), 0, 1).play(
            select_expert_actions
        )
        steps = [simulator.step(FIRST_ENV, np.array([action])) for action in expert_results.actions[0]]
        assert [step["subgoal"].item() for step in steps] == [round(step["reward"].item()) == 3 for step in steps]
        assert [step["terminated"].item() for step in steps] == [False] * (len(steps) - 1) + [True]
        outcomes.append(
            ([round(reward) for step in steps if round(reward := step["reward"].item())], steps[-1]["success"].item())
        )
    assert outcomes == [([3, 10], True), ([-1], False)]


def test_the_expert_solves_every_kind_despite_random_actions():
    rng, task = np.random.default_rng(0), NavigationTask("mixed", (16, 16))

    def select_noisy_actions(time_step):
        return np.where(
            rng.random(len(time_step.env_indices)) < 0.1,
            rng.integers(2, size=len(time_step.env_indices)),
            select_expert_actions(time_step),
        )

    results = EpisodeSet.from_task(task, 0, 100).play(select_noisy_actions)
    assert results.success.mean() >= 0.99 and len(set(results.final["kind"])) == 4


def test_held_out_conditions_are_gymnasium_settings():
    with closing(gymnasium.make_vec("lgrl/Attributes-v0", 8, held_out="new pairs")) as envs:
        assert all(map(NEW_PAIRS.search, envs.reset(seed=0)[0]["mission"]))
    with pytest.raises(UserError, match="new pairs, new wording"):
        gymnasium.make("lgrl/Order-v0", held_out="new")


CUSTOM_LEVEL = (
    "extends: attributes\nmissions: {kinds: Order, objects: 3, shapes: [Box, cone], colours: red, new_pairs: []}\n"
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CUSTOM_LEVEL.replace("objects: 3", "objects: 5"), "only 4 objects"),
        (CUSTOM_LEVEL.replace("red", "pink"), "Unknown colour 'pink'"),
        (CUSTOM_LEVEL.replace("[]", "[red cone]"), "for new pairs"),
        (CUSTOM_LEVEL + "objects: {tree: {mesh: tree}}", "exactly one of `objects` and `missions`"),
        (CUSTOM_LEVEL + "rules: {reach: 0.9}", "rules.wrong_target_reward: must be set"),
        (CUSTOM_LEVEL.replace("Order, objects: 3", "relations, objects: 4, next_to: 12"), "too small for pairs"),
        ("extends: v1\ndraw: 5", "4 objects without"),
        ("extends: v1\nobjects: {it: {shape: cone}}", "both `shape` and `colour`"),
    ],
)
def test_a_scene_with_infeasible_missions_is_rejected(text, message, run_expecting_error, tmp_path):
    (path := tmp_path / "own.yaml").write_text(text)
    assert message in run_expecting_error("scene", path)


def test_a_custom_level_supports_fit_test_play_predict_and_saliency(run_lgrl, run_expecting_error, tmp_path):
    (path := tmp_path / "own.yaml").write_text(CUSTOM_LEVEL)
    assert "cone" in run_lgrl("scene", path, "--out", tmp_path / "map.png").out
    command = ["fit", "-c", "task/order", "--scene", path, "-c", "encoder/vectors", "-c", "method/gdan", "--steps", 128]
    command += ["--data.num_envs", 4, "--data.validation_episodes", 20, "--data.test_episodes", 8]
    assert "word order" in run_expecting_error(
        *command, "--network.instruction", "pooled", "--run_dir", tmp_path / "mean"
    )
    run_lgrl(*command, "--run_dir", run := tmp_path / "run")
    path.unlink()
    score = run_lgrl("test", "--run_dir", run, "--controls", "--json").json
    assert (list(score["held_out"]), list(score["per_kind"]), score["controls"]["expert"]) == (
        ["new wording"],
        ["order"],
        1,
    )
    assert json.loads((run / "summary.json").read_text())["privileged"] == []
    play_output = run_lgrl("play", run, "go to the box after the large cone", "--episodes", 1).out
    assert (
        "given your sentence" in play_output
        and "goal: large cone, then box" in play_output
        and Image.open(run / "play.gif").n_frames > 1
    )
    assert "new wording" in run_expecting_error("predict", "--run_dir", run, "--held_out", "new pairs")
    predict_output = run_lgrl("predict", "--run_dir", run, "--held_out", " New Wording", "--episodes", 1).out
    assert predict_output.startswith(("head toward", "approach", "start at"))
    run_lgrl(
        "saliency", run, "--method", "gradient", "--episodes", 3, "--of", "discriminator", "--out", tmp_path / "maps"
    )
    with (tmp_path / "maps/words.csv").open(encoding="utf-8-sig") as file:
        words = [row for row in csv.DictReader(file) if row["episode"] == "0"]
    assert parse_instruction(" ".join(row["word"] for row in words)).kind == 2
    assert sum(float(row["share"]) for row in words) == pytest.approx(1, abs=0.01)
    arrays = np.load(tmp_path / "maps/attributions.npz")
    assert (arrays["mask"] == arrays["goal_in_mask"][:, None, None]).any()
