"""The commands on a run with a user's mission sampler, and on one with the action `stop`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lgrl.analysis.driving import DrivingSession
from lgrl.config import read_config
from lgrl.envs.navigation import HomesTask, ObjectNavTask
from lgrl.experiments.report.settings import flatten_configs
from lgrl.runs.directory import RunDirectory

SHORT_RUN_FLAGS = ["--steps", 128, "--data.num_envs", 4, "--data.validation_episodes", 4, "--data.test_episodes", 4]


@pytest.mark.parametrize("sampler", ["samplers.RoomThenObject", None])
def test_every_command_works_with_stop_and_a_stored_sampler_needs_trust(
    sampler, run_lgrl, run_expecting_error, tmp_path
):
    run_directory, trust_flags = tmp_path / "run", ["--trust", "samplers"] * bool(sampler)
    options = ["-c", "task/objectnav", "-c", "method/gace", "-c", "method/imitation", "--task.max_steps", 20]
    options += [*SHORT_RUN_FLAGS]
    options += ["--task.mission_sampler", sampler] if sampler else ["-c", "method/hindsight"]
    run_lgrl("fit", *options, "-c", "encoder/sentence" if sampler else "encoder/vectors", "--run_dir", run_directory)
    if sampler:
        for command in (
            ["test", "--run_dir", run_directory],
            ["play", run_directory, "go"],
            ["drive", "-c", run_directory / "config.yaml"],
        ):
            assert f"would import {sampler}. To allow that, add --trust samplers" in run_expecting_error(*command)
    score = run_lgrl("test", "--run_dir", run_directory, "--episodes", 8, "--controls", "--json", *trust_flags).json
    assert set(score["controls"]) == {"random", "blind", "expert", "other_instruction"}
    assert score["path_efficiency"] is not None
    sentence = run_lgrl("predict", "--run_dir", run_directory, "--episodes", 1, *trust_flags).out.partition(":")[0]
    assert "Episode 1" in run_lgrl("play", run_directory, sentence, "--episodes", 1, *trust_flags).out
    assert Image.open(run_directory / "play.gif").n_frames > 1
    run_lgrl(
        "saliency", run_directory, "--method", "gradient", "--episodes", 2, "--out", tmp_path / "maps", *trust_flags
    )
    assert np.load(tmp_path / "maps/attributions.npz")["mask"].max() >= 0


def test_a_config_stored_without_the_setting_equals_a_new_one_with_its_default(run_lgrl, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "stored/format_2/homes", stored_directory := tmp_path / "stored")
    (new_path := tmp_path / "new.yaml").write_text(
        run_lgrl("fit", "-c", stored_directory / "config.yaml", "--print_config").out
    )
    stored_settings, new_settings = flatten_configs(
        [
            {"task": config["task"]}
            for config in (RunDirectory(stored_directory).read_stored_config(), read_config(new_path))
        ]
    )
    assert stored_settings == new_settings and "task.rooms" in new_settings


def test_drive_has_a_stop_key_only_where_the_task_has_that_action():
    session = DrivingSession(HomesTask(), 0)
    assert session.handle_key("s") is None and session.steps == 0
    assert "Stopped at no object" in DrivingSession(ObjectNavTask(), 0).handle_key("s")
    session, keys = DrivingSession(ObjectNavTask(mission_sampler="samplers.RoomThenObject"), 0), ("a", "d", "w", "s")
    while not session.outcome:
        session.handle_key(keys[session.simulator.expert_action(np.zeros(1, np.int64))[0]])
    session.handle_key("m")
    assert session.outcome == "Success" and session.render_window().size == (720, 600)
