import os
import subprocess
import sys
import time

import gymnasium
import numpy as np
import pytest
from PIL import Image, ImageGrab
from processes import kill_on_exit, wait_until

from lgrl.analysis.driving import DrivingSession
from lgrl.envs.episodes import EpisodeSet, select_expert_actions
from lgrl.envs.navigation import HomesTask, NavigationTask
from lgrl.errors import UserError


@pytest.fixture
def display():
    with kill_on_exit(
        subprocess.Popen(
            ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "720x600x24"], stdout=subprocess.PIPE, text=True
        )
    ) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()
        server.wait()


def test_key_presses_in_an_x11_window_complete_an_episode(display):
    task, environment = HomesTask(rooms=(2, 2)), os.environ | {"DISPLAY": display}
    environment.pop("SDL_VIDEODRIVER", None)
    (actions,), reference_session = (
        EpisodeSet(task, np.array([7])).play(select_expert_actions).actions,
        DrivingSession(task, 7),
    )
    command = [sys.executable, "-m", "lgrl", "drive", "-c", "task/homes", "--task.rooms", "[2, 2]", "--episode", "7"]

    def window_matches_reference():
        time.sleep(0.05)
        assert process.poll() is None
        return ImageGrab.grab(xdisplay=display).tobytes() == reference_session.render_window().tobytes()

    with kill_on_exit(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)) as process:
        wait_until(window_matches_reference)
        for key in [*(("Left", "Right", "Up")[action] for action in actions), "m", "n", "v"]:
            subprocess.run(["xdotool", "mousemove", "300", "300", "key", key], env=environment, check=True)
            reference_session.handle_key(key.lower())
            wait_until(window_matches_reference, 20)
        subprocess.run(["xdotool", "key", "q"], env=environment, check=True)
        assert f"Success. Step {len(actions)}," in process.communicate(timeout=20)[0] and process.returncode == 0


def test_wrong_object_ends_the_episode_and_keys_are_ignored_until_the_next():
    task = NavigationTask("attributes")
    results = EpisodeSet.from_task(task, 0, 20).play(lambda batch: np.full(len(batch.env_indices), 2))
    episode = int(np.argmax((results.final["achieved"] != "") & ~results.success))
    session = DrivingSession(task, episode)
    lines = [session.handle_key("w") for _ in range(40)]
    assert len([line for line in lines if line]) == 1 and session.outcome.startswith("Wrong")
    session.handle_key("n")
    assert (session.episode, session.steps, session.outcome) == (episode + 1, 0, "")


def test_drive_requires_a_display_and_a_navigation_task(run_expecting_error, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    assert "needs a display" in run_expecting_error("drive")
    assert "navigation" in run_expecting_error("drive", "-c", "task/r1") and "--steps" in run_expecting_error(
        "drive", "--steps", 5
    )


@pytest.mark.parametrize("env_id", ["lgrl/NavV1-v0", "lgrl/Homes-v0"])
def test_render_size_gives_the_same_view_at_a_higher_resolution(env_id):
    with gymnasium.make(env_id, render_mode="rgb_array", render_size=(128, 192)) as env:
        env.reset(seed=3)
        observation_image, rendered_image = env.step(0)[0]["image"], env.render()
    assert abs(np.asarray(Image.fromarray(rendered_image).reduce(4)) - observation_image.astype(int)).mean() < 5
    assert abs(rendered_image - observation_image.repeat(4, 0).repeat(4, 1).astype(int)).max() > 30
    with pytest.raises(UserError, match="height and a width"):
        gymnasium.make(env_id, render_size=(300, 5))


@pytest.mark.parametrize(
    ("command", "component"),
    [(["drive"], "task"), (["goals", "similarity", "bed"], "encoder"), (["play", "run", "Get the toy"], "encoder")],
)
def test_stored_config_needs_trust_to_import_a_class(command, component, run_expecting_error, tmp_path):
    (tmp_path / "config.yaml").write_text(f"format: 2\n{component}: {{class_path: untrusted.Component}}")
    assert "--trust untrusted" in run_expecting_error(*command, "-c", tmp_path / "config.yaml")
