"""Deep copies and pickles of environments, and the independence of the arrays that they return."""

import copy
import gc
import pickle
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import vizdoom
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, VectorEnv
from PIL import Image

from lgrl.envs.arm import ArmTask
from lgrl.envs.external import VisnavTask, visnav
from lgrl.errors import UserError
from lgrl.goals import GoalEncoder
from lgrl.wrappers import MissionVector

ALL_OBSERVATIONS = {"depth": True, "top_view": True, "frame_stack": 2}


class LetterCountEncoder(GoalEncoder):
    def encode(self, texts):
        return np.array([[text.count(letter) for letter in "abcdegilnorstu"] for text in texts], np.float32)


def copy_by_pickle(value):
    return pickle.loads(pickle.dumps(value))


def run_steps(env, step_count, action_seed):
    """Return every result, and reset a single environment whose episode has ended."""
    env.action_space.seed(action_seed)
    results = []
    for _ in range(step_count):
        results.append(step := env.step(env.action_space.sample()))
        if not isinstance(env, VectorEnv) and (step[2] or step[3]):
            results.append(env.reset())
    return results


@pytest.mark.parametrize("copy_env", [copy.deepcopy, copy_by_pickle])
@pytest.mark.parametrize("is_vector", [False, True])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("ArmR2", {"mission": "vector", **ALL_OBSERVATIONS}),
        ("NavV2", {"mission": "tokens", **ALL_OBSERVATIONS}),
        ("Order", {"mission": "vector", "encoder": LetterCountEncoder()}),
        ("Homes", {"mission": "text"}),
        ("NavV1", {"mission": "tokens", "backend": "miniworld"}),
    ],
)
def test_a_copy_is_independent_and_continues_identically(name, settings, is_vector, copy_env):
    settings = settings | {"id": f"lgrl/{name}-v0", "image_size": (16, 16)}
    if name == "Homes":
        settings["max_steps"] = 20
    with closing(gymnasium.make_vec(num_envs=2, **settings) if is_vector else gymnasium.make(**settings)) as env:
        with closing(copy_env(env)) as unstarted_copy:
            copy_results = [unstarted_copy.reset(seed=1), *run_steps(unstarted_copy, 7, 0)]
        assert data_equivalence([env.reset(seed=1), *run_steps(env, 7, 0)], copy_results, exact=True)
        with closing(copy_env(env)) as started_copy:
            copy_results = [*run_steps(started_copy, 20, 1), started_copy.reset()]
        assert data_equivalence([*run_steps(env, 20, 1), env.reset()], copy_results, exact=True)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_copies_continue_identically_after_many_episodes_and_partial_resets_with_options(mode):
    with closing(gymnasium.make_vec("lgrl/NavV1-v0", 4, image_size=(16, 16), autoreset_mode=mode)) as env:
        env.reset(seed=0)
        pickle_sizes = []
        for round_index in range(16):
            options = {"goal": ["toy", None, "tree", None], "reset_mask": np.arange(4) != round_index % 4}
            if round_index % 2:
                env.reset(options=options)
            actions = np.full(4, 2)
            env.step(actions)
            actions[:] = 0  # the environment must not keep the caller's array
            with closing(copy.deepcopy(env)) as env_copy:
                assert data_equivalence(run_steps(env_copy, 40, 0), run_steps(env, 40, 0), exact=True)
            pickle_sizes.append(len(pickle.dumps(env)))
    assert pickle_sizes[-1] < pickle_sizes[0] + 10_000  # the actions of ended episodes are dropped


@pytest.mark.parametrize("copy_env", [copy.deepcopy, copy_by_pickle])
def test_the_mission_vector_wrapper_can_be_copied(copy_env):
    with MissionVector(gymnasium.make("lgrl/NavV1-v0")) as env:
        env.reset(seed=0)
        with copy_env(env) as env_copy:
            assert data_equivalence(run_steps(env_copy, 30, 0), run_steps(env, 30, 0), exact=True)


def test_a_pickle_with_a_users_mesh_and_texture_continues_in_another_process_without_their_files(tmp_path):
    (scene_directory := tmp_path / "scene").mkdir()
    Image.new("RGB", (8, 8), (250, 0, 250)).save(scene_directory / "wall.png")
    Image.new("RGB", (8, 8), (0, 250, 0)).save(scene_directory / "skin.png")
    (scene_directory / "spike.mtl").write_text("newmtl skin\nKd 1 1 1\nmap_Kd skin.png\n")
    vertices = "v 0 0 0\nv 1 0 0\nv 0 0 1\nv 0 1 0\nvt 0 0\n"
    faces = "f 1/1 2/1 3/1\nf 1/1 4/1 2/1\nf 1/1 3/1 4/1\nf 2/1 4/1 3/1\n"
    (scene_directory / "spike.obj").write_text(f"mtllib spike.mtl\nusemtl skin\n{vertices}{faces}")
    (scene_directory / "scene.yaml").write_text(
        "extends: v1\nrooms: {hall: {x: [0, 10], z: [0, 10], wall: wall.png}}\n"
        "objects: {tree: {looks: [{mesh: spike.obj, height: 1.5}]}, toy: {looks: [{mesh: duckie, height: 1}]}}\n"
    )
    with gymnasium.make("lgrl/NavV1-v0", scene=str(scene_directory / "scene.yaml")) as env:
        pickles = [pickle.dumps(env)]
        env.reset(seed=0)
        pickles.append(pickle.dumps(env))
        expected = [env.step(0)[0]["image"] for _ in range(12)]
    assert b"/lgrl-" not in pickles[1]  # the assets' temporary directory is deleted when this process exits
    scene_directory.rename(tmp_path / "moved")
    script = (
        "import pickle, sys; envs = list(map(pickle.loads, pickle.load(sys.stdin.buffer))); envs[0].reset(seed=0); "
        "pickle.dump([[env.step(0)[0]['image'] for _ in range(12)] for env in envs], sys.stdout.buffer)"
    )
    command = [sys.executable, "-c", script]
    result = subprocess.run(command, input=pickle.dumps(pickles), capture_output=True, check=False)
    assert result.returncode == 0, result.stderr.decode()
    assert np.array_equal(pickle.loads(result.stdout), [expected] * 2)


@pytest.mark.parametrize("workers", [0, 1])
def test_a_running_vizdoom_environment_can_be_deep_copied_but_not_pickled(workers, tmp_path, monkeypatch):
    (map_directory := tmp_path / "multitarget_visnav/maps/V1/0").mkdir(parents=True)
    shutil.copy(Path(vizdoom.scenarios_path, "health_gathering.wad"), map_directory / "7x7.wad")
    monkeypatch.setattr(visnav, "SCRIPT", {"start": "map01", "objects": 0, "placed": "USER7", "picked": "HITS_TAKEN"})
    with closing(VisnavTask(str(tmp_path), workers=workers)) as task, task.make_env() as env:
        env.reset(seed=0)
        run_steps(env, 3, 0)
        with copy.deepcopy(env) as env_copy:
            assert data_equivalence(run_steps(env_copy, 12, 1), run_steps(env, 12, 1), exact=True)
        with pytest.raises(UserError, match="VisnavTask cannot be pickled"):
            pickle.dumps(env)


def test_copying_an_arm_simulator_raises_an_error():
    with closing(ArmTask().simulator(1)) as simulator, pytest.raises(UserError, match="Copy its Gymnasium environment"):
        copy.deepcopy(simulator)


def test_a_discarded_arm_environment_releases_its_physics_client():
    env = gymnasium.make("lgrl/ArmR1-v0")
    env.reset(seed=0)
    client_id = env.unwrapped._batch.simulator._arms[0]._bullet._id
    is_connected = sys.modules["pybullet"].isConnected
    assert is_connected(client_id)
    del env
    gc.collect()
    assert not is_connected(client_id)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("operation", ["render", "reset", "step"])
def test_the_current_observation_is_recovered_after_the_caller_overwrote_it(operation, mode):
    settings = {"image_size": (16, 16), "frame_stack": 2, "render_mode": "rgb_array", "autoreset_mode": mode}
    with closing(gymnasium.make_vec("lgrl/NavV1-v0", 4, **settings)) as env, closing(copy.deepcopy(env)) as reference:
        for seeded_env in (env, reference):
            seeded_env.reset(seed=0)
        overwrite_arrays(run_steps(env, 33, 0)[-1])
        expected, mask = run_steps(reference, 33, 0)[-1][0]["image"], np.zeros(4, bool)
        if operation == "render":
            assert np.array_equal(env.render(), expected[..., 3:])
        else:
            result = env.reset(options={"reset_mask": mask}) if operation == "reset" else env.step([0] * 4, mask)
            assert np.array_equal(result[0]["image"], expected)
        assert data_equivalence(run_steps(env, 30, 1), run_steps(reference, 30, 1), exact=True)


def overwrite_arrays(value):
    """Change every array in a nested result, in place."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        value[...] = value == 0
    elif isinstance(value, dict | tuple | np.ndarray):
        for item in value.values() if isinstance(value, dict) else value:
            overwrite_arrays(item)


def record_results(env, process_result):
    """Return a snapshot of each result, taken before `process_result` gets the result."""
    snapshots = []

    def record_result(result):
        snapshots.append(copy.deepcopy(result))
        process_result(result)
        return snapshots[-1]

    env.action_space.seed(0)
    record_result(env.reset(seed=0))
    for step_index in range(55):
        record_result(env.render())
        _, _, terminated, truncated, _ = record_result(env.step(env.action_space.sample()))
        if not isinstance(env, VectorEnv):
            if terminated or truncated:
                record_result(env.reset())
        elif env.autoreset_mode == AutoresetMode.DISABLED:
            record_result(env.reset(options={"reset_mask": terminated | truncated}))
        elif step_index % 9 == 0:
            record_result(env.reset(options={"reset_mask": np.array([True, False])}))
    return snapshots


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
@pytest.mark.parametrize(
    ("name", "settings"), [("NavV1", {"mission": "tokens"}), ("ArmR1", {"mission": "vector", **ALL_OBSERVATIONS})]
)
def test_editing_returned_arrays_changes_no_later_result(name, settings, mode):
    settings = settings | {"id": f"lgrl/{name}-v0", "image_size": (16, 16), "render_mode": "rgb_array"}
    env = gymnasium.make_vec(num_envs=2, autoreset_mode=mode, **settings) if mode else gymnasium.make(**settings)
    with closing(env):
        returned = []
        expected = record_results(env, returned.append)
        assert data_equivalence(returned, expected, exact=True)  # later calls left earlier results unchanged
        assert data_equivalence(record_results(env, overwrite_arrays), expected, exact=True)
