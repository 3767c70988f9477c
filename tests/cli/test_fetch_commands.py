"""The commands on `task/fetch`."""

import json

import numpy as np
from PIL import Image

from lgrl.analysis.driving import DrivingSession
from lgrl.envs.navigation import FetchTask

OPTIONS = ["-c", "task/fetch", "--task.max_steps", 8, "--steps", 128, "--data.num_envs", 4]
OPTIONS += ["--data.validation_episodes", 4, "--data.test_episodes", 4]


def test_ppo_trains_with_gdan_hindsight_and_imitation_and_the_run_can_be_analysed(run_lgrl, tmp_path):
    methods = [argument for name in ("gace", "gdan", "hindsight", "imitation") for argument in ("-c", f"method/{name}")]
    output = run_lgrl("fit", *OPTIONS, *methods, "--run_dir", run := tmp_path / "run").out
    assert "exploration, collision, subgoal. Privileged signals in training: hindsight, expert_action." in output
    score = json.loads((run / "summary.json").read_text())
    assert list(score["held_out"]) == ["new pairs"] and set(score["per_kind"]) == {"put on", "bring from"}
    output = run_lgrl("play", run, "bring the book from the desk to the bed", "--episodes", 1).out
    assert "book from desk to bed" in output and Image.open(run / "play.gif").n_frames > 1
    run_lgrl("saliency", run, "--method", "gradient", "--episodes", 1, "--out", tmp_path / "maps")
    assert np.load(tmp_path / "maps/attributions.npz")["mask"].max() >= 0


def test_drqn_trains_with_hindsight(run_lgrl, tmp_path):
    run_lgrl(
        "fit",
        *OPTIONS,
        "-c",
        "agent/drqn",
        "-c",
        "method/hindsight",
        "--data.learning_starts",
        96,
        "--run_dir",
        tmp_path,
    )
    assert json.loads((tmp_path / "summary.json").read_text())["updates"] > 0


def test_drive_completes_a_mission_with_the_interact_key():
    session, keys = DrivingSession(FetchTask(), 0), ("a", "d", "w", "e")
    session.handle_key("m")
    start_map = session.render_window()
    while not session.outcome:
        session.handle_key(keys[session.simulator.expert_action(np.zeros(1, np.int64))[0]])
    assert session.outcome == "Success" and session.render_window() != start_map
