"""Tests a PPO agent trained with GDAN on V1, and the commands that take its run directory."""

import csv
import json
import shutil

import gymnasium
import numpy as np
import pytest
import torch
from PIL import Image, ImageColor, ImageSequence

import lgrl as lgrl_package
from lgrl.analysis.maps import GOAL_COLOR
from lgrl.errors import UserError
from lgrl.training.loading import open_run


@pytest.fixture
def loaded_run(v1_run):
    return open_run(v1_run)


@pytest.fixture
def run_copy(v1_run, tmp_path):
    return shutil.copytree(v1_run, tmp_path / "moved")


def test_test_command_reproduces_the_summary_score_from_a_moved_directory(run_copy, run_lgrl):
    score, summary = (
        run_lgrl("test", "--run_dir", run_copy, "--json").json,
        json.loads((run_copy / "summary.json").read_text()),
    )
    assert score == {name: summary[name] for name in score}
    assert score["success_rate"] > 0.85 and score["episodes"] == 1000
    assert run_lgrl("validate", "--run_dir", run_copy, "--json").json["per_goal"] == summary["best"]["validation"]


def test_success_rate_matches_on_the_miniworld_backend(v1_run, run_lgrl):
    batched_rate, miniworld_rate = (
        run_lgrl("test", "--run_dir", v1_run, "--json", "--episodes", 300, "--backend", backend).json["success_rate"]
        for backend in ("batched", "miniworld")
    )
    assert miniworld_rate == pytest.approx(batched_rate, abs=0.03)


def test_goals_can_be_scored_in_any_order(v1_run, run_lgrl):
    per_goal = run_lgrl("test", "--run_dir", v1_run, "--json", "--goals", "toy,tree", "--episodes", 200).json[
        "per_goal"
    ]
    assert set(per_goal) == {"toy", "tree"} and min(per_goal.values()) > 0.75


def test_agent_follows_a_swapped_instruction(loaded_run):
    episodes = loaded_run.data.test_set
    results = loaded_run.agent.play(episodes.with_instructions(np.roll(episodes.instructions, -1)))
    assert np.mean(results.final["achieved"] == np.roll(episodes.goals, -1)) > 0.85 and results.success.mean() < 0.05


def test_control_success_rates_are_within_expected_bounds(v1_run, run_lgrl):
    score = run_lgrl("test", "--run_dir", v1_run, "--json", "--controls", "--episodes", 300).json
    controls = score["controls"]
    assert controls["other_instruction"] < 0.05 and 0.03 < controls["random"] < 0.13 and controls["expert"] > 0.99
    assert "controls" not in run_lgrl("test", "--run_dir", v1_run, "--json", "--episodes", 4).json
    assert "the expert 100.0%" in run_lgrl("test", "--run_dir", v1_run, "--controls", "--episodes", 4).out


def test_discriminator_accuracy_exceeds_90_percent_on_new_goal_states(v1_run):
    with (v1_run / "metrics.csv").open() as file:
        assert float(list(csv.DictReader(file))[-1]["gace/accuracy"]) > 0.9


def test_predict_records_a_gif(run_copy, run_lgrl):
    stdout = run_lgrl("predict", "--run_dir", run_copy, "--episodes", 2).out
    assert "Get the furniture: " in stdout and str(run_copy / "episodes.gif") in stdout
    with Image.open(run_copy / "episodes.gif") as gif:
        assert gif.n_frames > 8


def test_the_score_has_intervals_path_efficiency_and_wrong_targets(v1_run, run_lgrl):
    score = run_lgrl("test", "--run_dir", v1_run, "--json").json
    assert score["interval"][0] < score["success_rate"] < score["interval"][1]
    assert 0.3 < score["path_efficiency"] < score["success_rate"]
    for goal, goal_score in score["goals"].items():
        assert goal not in goal_score["wrong_targets"]
        assert sum(goal_score["wrong_targets"].values()) <= round(250 * (1 - score["per_goal"][goal]))
    stdout = run_lgrl("test", "--run_dir", v1_run).out
    assert all(phrase in stdout for phrase in ("95% interval", "path efficiency", "went to"))


def test_play_follows_a_new_sentence_and_names_the_nearest_goal(run_copy, run_lgrl, run_expecting_error, tmp_path):
    stdout = run_lgrl("play", run_copy, "please fetch a TOY!", "--episodes", 6, "--out", tmp_path / "toy.gif").out
    assert "Nearest trained goal: toy (cosine 1.00)" in stdout and stdout.count(": reached toy") >= 4
    assert Image.open(tmp_path / "toy.gif").n_frames > 20
    assert (
        "Nearest trained goal: furniture" in run_lgrl("play", run_copy, "go", "to", "the", "table", "--episodes", 1).out
    )
    assert (
        "goal: tree"
        in run_lgrl("play", run_copy, "go to the forest", "-c", "encoder/spacy", "--literal", "--episodes", 1).out
    )
    assert "no vector for: xyzzy" in run_expecting_error("play", run_copy, "get the xyzzy")
    assert "limit of 1,000" in run_expecting_error("play", run_copy, "tree " * 300)
    assert ".gif" in run_expecting_error("play", run_copy, "tree", "--out", "a.mp4")


def test_substituted_sentence_is_reported_and_not_scored_as_success(run_copy, run_lgrl, caplog):
    def has_goal_color(path):
        with Image.open(path) as gif:
            frames = np.array([frame.convert("RGB") for frame in ImageSequence.Iterator(gif)])
        return (abs(frames[:, -32:].astype(int) - ImageColor.getrgb(GOAL_COLOR)).max(axis=-1) < 30).any()

    command = ["play", run_copy, "do not go to the tree", "-c", "encoder/spacy", "--episodes", 2]
    stdout = run_lgrl(*command).out
    assert 'given "Get the tree", not your sentence' in stdout and "Runner-up: " in stdout and "is not judged" in stdout
    assert ": reached tree" in stdout and not has_goal_color(run_copy / "play.gif")
    assert 'given your sentence, "do not go to the tree"' in run_lgrl(*command, "--literal").out
    assert "wrongly reached tree" in run_lgrl(*command, "--goal", "toy").out
    assert "not judged" not in run_lgrl("play", run_copy, "Get the tree").out and has_goal_color(run_copy / "play.gif")

    agent = lgrl_package.load(run_copy)
    for _ in range(2):
        agent.act({"image": np.zeros((32, 48, 3), np.uint8), "mission": "go to the table"})
    assert agent.given("go to the table") == "Get the furniture" and caplog.text.count("in place of") == 1


def test_loaded_agent_succeeds_in_a_gymnasium_loop(v1_run):
    agent, successes = lgrl_package.load(v1_run), []
    with gymnasium.make("lgrl/NavV1-v0") as env:
        for seed in range(30):
            (observation, _), done = env.reset(seed=seed), False
            agent.reset()
            while not done:
                observation, _, terminated, truncated, info = env.step(agent.act(observation))
                done = terminated or truncated
            successes.append(info["is_success"])
    assert np.mean(successes) > 0.75
    with pytest.raises(UserError, match="shape"):
        agent.act(observation | {"image": observation["image"][1:]})
    with pytest.raises(UserError, match="xyzzy"):
        agent.act(observation | {"mission": "xyzzy"})
    assert agent.act(observation) in range(3)


def test_invalid_run_directories_and_overrides_are_rejected(run_copy, run_expecting_error, tmp_path):
    assert "not a run directory" in run_expecting_error("test", "--run_dir", tmp_path)
    assert "do not match the network" in run_expecting_error("test", "--run_dir", run_copy, "--network.memory", 64)
    assert "complete config" in run_expecting_error("test", "--run_dir", run_copy, "-c", "agent/a2c")
    assert "applies only to training" in run_expecting_error("test", "--run_dir", run_copy, "--seed", 1)
    best_path = run_copy / "checkpoints" / "best.ckpt"
    torch.save({"lgrl": {"format": 4}}, best_path)
    assert "format 4" in run_expecting_error("test", "--run_dir", run_copy)
    checkpoint_bytes = best_path.with_name("last.ckpt").read_bytes()
    best_path.write_bytes(checkpoint_bytes[:200_000] + bytes(20_000) + checkpoint_bytes[220_000:])
    assert "best.ckpt is corrupt" in run_expecting_error("test", "--run_dir", run_copy)
    best_path.write_bytes(checkpoint_bytes[:5000])
    assert "is truncated" in run_expecting_error("test", "--run_dir", run_copy)


@pytest.mark.parametrize(("successes", "episode_count"), [(0, 1), (1, 1), (0, 40), (7, 10), (840, 1000), (1000, 1000)])
def test_wilson_interval_matches_scipy(successes, episode_count):
    from scipy.stats import binomtest

    from lgrl.evaluation.metrics import compute_wilson_interval

    expected = binomtest(successes, episode_count).proportion_ci(method="wilson")
    assert compute_wilson_interval(successes, episode_count) == pytest.approx(list(expected), abs=1e-12)
