"""`VisnavTask`, on a scenario from the ViZDoom package instead of the authors' maps."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
import vizdoom

import lgrl
from lgrl.envs.episodes import EpisodeSet, make_random_actor
from lgrl.envs.external import VisnavTask, visnav
from lgrl.envs.external.doom import compute_area_weights, make_downscaler
from lgrl.errors import UserError
from lgrl.experiments.reproduce.navigation import NAVIGATION

ENV_INDICES = np.zeros(1, int)


@pytest.fixture
def maps(tmp_path, monkeypatch):
    """The floor of `health_gathering` causes damage after 32 tics. The hit count is then 2, the skull's id."""
    for directory in ("V1/0", "V2/0", "V2/1"):
        (path := tmp_path / "clone/multitarget_visnav/maps" / directory).mkdir(parents=True)
        shutil.copy(Path(vizdoom.scenarios_path, "health_gathering.wad"), path / "7x7.wad")
    script = {"start": "map01", "objects": 0, "placed": "USER7", "picked": "HITS_TAKEN"}
    monkeypatch.setattr(visnav, "SCRIPT", script)
    monkeypatch.chdir(tmp_path)
    return str(tmp_path / "clone")


def play_goals(task):
    """Play each goal once. Return the results and the first episode's frames."""
    frames = []

    def record_frame(time_step):
        frames.extend(time_step.observation["image"][time_step.episode_indices == 0].copy())

    with closing(task):
        results = EpisodeSet.from_task(task, 0, 4).play(make_random_actor(task), record_frame, num_envs=2)
    return results, np.array(frames)


def test_a_pickup_ends_the_episode_with_the_authors_rewards_and_is_deterministic(maps, tmp_path):
    results, frames = play_goals(VisnavTask(maps, observation="authors", workers=0))
    assert results.success.tolist() == [False, False, True, False] and set(results.final["achieved"]) == {"skull"}
    step_count = len(results.actions[0])
    for reward, final_reward in zip(results.reward, (-1, -1, 10, -1), strict=True):
        assert final_reward - 0.01 * step_count < reward <= final_reward - 0.01 * (step_count - 1)
    assert frames.shape == (step_count + 1, 42, 42, 16)
    first_tics, later_tics = (np.split(frames[step], 4, axis=-1) for step in (0, 3))
    assert all(np.array_equal(first_tics[0], tic) for tic in first_tics) and not np.array_equal(
        later_tics[0], later_tics[3]
    )
    depth = first_tics[0][..., 3]
    assert depth[-1].mean() < depth[21].mean()  # the bottom row's floor is nearer than the far wall

    _, last_tic_frames = play_goals(VisnavTask(maps, image_size=(42, 42), workers=1))
    assert np.array_equal(last_tic_frames[:-1], frames[:-1, ..., 12:15])
    assert [path.name for path in tmp_path.iterdir()] == ["clone"]
    assert not [child for child in psutil.Process().children(recursive=True) if child.name() == "vizdoom"]


def test_the_floor_observation_is_the_rgb_and_depth_of_the_lower_rows_of_the_last_tic(maps):
    _, floor_frames = play_goals(VisnavTask(maps, observation="floor", workers=0))
    _, screens = play_goals(VisnavTask(maps, observation="authors", image_size=(60, 80), workers=0))
    assert floor_frames.shape[1:] == (32, 80, 4) and np.array_equal(floor_frames[:-1], screens[:-1, 28:, :, 12:])


def test_a_later_evaluation_reuses_the_engines_and_a_gymnasium_env_terminates_its_own(maps):
    def get_engine_pids():
        return {child.pid for child in psutil.Process().children(recursive=True) if child.name() == "vizdoom"}

    with closing(VisnavTask(maps, workers=0)) as task:
        episodes = EpisodeSet.from_task(task, 0, 2)
        results, engine_pids = episodes.play(make_random_actor(task)), get_engine_pids()
        assert (
            episodes.play(make_random_actor(task)).reward.tolist() == results.reward.tolist() and len(engine_pids) == 2
        )
        with task.make_env() as env:
            env.reset(seed=0)
        assert get_engine_pids() == engine_pids
    assert not get_engine_pids()


def test_the_time_limit_is_penalised_and_hindsight_rewards_the_picked_up_object(maps, monkeypatch):
    with closing(VisnavTask(maps, workers=0)) as task, closing(task.simulator(1)) as simulator:
        simulator.reset(ENV_INDICES, ENV_INDICES, ["card"])
        while not (step := simulator.step(ENV_INDICES, ENV_INDICES))["terminated"]:
            pass
        labels = simulator.hindsight(ENV_INDICES, step["reward"])
    assert labels["mission"] == ["Get the skull"] and labels["rewards"][0] == pytest.approx([-1, -1, 10, -1], abs=0.01)
    monkeypatch.setitem(visnav.SCRIPT, "picked", "USER6")
    results, _ = play_goals(VisnavTask(maps, workers=0))
    assert list(map(len, results.actions)) == [25] * 4 and results.reward == pytest.approx(-0.35)
    assert results.final["terminated"].all()


def test_a_run_trains_scores_unseen_textures_and_loads_without_the_maps(maps, run_lgrl, run_expecting_error):
    options = ["--task.maps", "clone", "--task.level", "V2", "--task.workers", 0, "--steps", 64, "--data.num_envs", 2]
    options += ["--data.validation_episodes", 2, "--data.test_episodes", 2, "-c", "method/gdan", "--run_dir", "run"]
    assert "unseen textures" in run_lgrl("fit", "-c", "task/visnav", "-c", "method/hindsight", *options).out
    run_lgrl("play", "run", "Get the skull", "--episodes", 1)
    Path(maps).rename("moved")
    assert lgrl.load("run").act({"image": np.zeros((32, 48, 3), np.uint8), "mission": "Get the card"}) in range(3)
    assert "git clone" in run_expecting_error("test", "--run_dir", "run")
    run_lgrl("test", "--run_dir", "run", "--task.maps", "moved/multitarget_visnav/maps")


def test_a_missing_or_invalid_maps_directory_raises_an_error_with_download_instructions(
    maps, run_expecting_error, monkeypatch
):
    command = "fit", "-c", "task/visnav", "--run_dir", "run"
    assert "--task.maps DIR" in run_expecting_error(*command)
    assert "maps/V3/0/10x10.wad" in run_expecting_error(*command, "--task.maps", maps, "--task.level", "v3")
    Path(maps, "multitarget_visnav/maps/V2/1/7x7.wad").write_text("<html>")
    message = run_expecting_error(*command, "--task.maps", maps, "--task.level", "v2")
    assert "not a Doom map" in message and "git clone" in message and not Path("run").exists()
    monkeypatch.setitem(visnav.SCRIPT, "objects", 4)
    with pytest.raises(UserError, match="never places 4 objects"):
        play_goals(VisnavTask(maps, workers=0))


def test_frames_are_downscaled_by_area():
    assert compute_area_weights(3, 2) == pytest.approx(np.array([[2, 1, 0], [0, 1, 2]]) / 3)
    planes = np.random.default_rng(0).integers(256, size=(4, 120, 160), dtype=np.uint8)
    for height, width in ((32, 48), (42, 42), (17, 31), (240, 160)):
        expected = compute_area_weights(120, height) @ planes @ compute_area_weights(160, width).T
        assert np.abs(make_downscaler((120, 160), (height, width))(planes) - expected).max() < 0.501


def test_reproduce_adds_its_studies_only_with_the_maps(maps, run_lgrl, run_expecting_error):
    command = "reproduce", "navigation", "--list"
    assert "maps_v1" not in run_lgrl(*command).out and "maps_v1" in run_lgrl(*command, "--maps", "clone").out
    assert "--maps DIR" in run_expecting_error(*command, "--only", "maps_v2")
    assert "git clone" in run_expecting_error(*command, "--maps", ".")
    task_settings = {trial.group: trial.settings.get("task") for trial in NAVIGATION.build_trials(maps=Path(maps))}
    assert task_settings["maps_v3"] == {"level": "v3", "observation": "floor", "workers": 0, "maps": maps}
    assert task_settings["v3"] is None
