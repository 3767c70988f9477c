"""A catalogue or scene is either refused before training, or generates an episode for every seed."""

import hashlib
from contextlib import closing

import gymnasium
import numpy as np
import pytest

from lgrl.envs.navigation import HomesTask, NavigationTask
from lgrl.envs.navigation.scene_file import load_scene
from lgrl.errors import UserError

LARGE_OBJECT = "extends: household\nobjects: {ball: {rooms: garage, parts: [{box: [4, 1, 4]}]}}"
OVERSIZED_OBJECT = LARGE_OBJECT.replace("4]}", "4], at: [2, 0, 2], mirror: xz}")
# The post leaves the duck only x in [1, 4], all of which is too near to a start with x in (1.5, 3.5).
CORRIDOR = """
rooms: {hall: {x: [0, 12], z: [0, 3]}}
start: {x: [1, 6], z: [1.5, 1.5]}
objects: {post: {at: [9, 1.5], mesh: cone}, duck: {mesh: duckie}}
scatter: {x: [1, 11], z: [1.5, 1.5], from_start: 2.5, apart: 5}
"""
# Two pairs fit only if the start is outside the middle of the scatter area.
NARROW_PAIRS = """
extends: attributes
rooms: {hall: {x: [0, 30], z: [0, 5]}}
start: {x: [3.8, 12], z: [2.5, 2.5]}
scatter: {x: [1, 7], z: [1, 4], from_start: 2.2, apart: 1.8}
missions: {kinds: relations, objects: 4, next_to: 2.4}
"""
CROWDED_LEVEL = """
extends: attributes
rooms: {hall: {x: [0, 30], z: [0, 30]}}
scatter: {x: [1, 29], z: [1, 29], from_start: 1, apart: 1.8}
missions: {objects: 7}
"""


@pytest.fixture
def write_yaml(tmp_path):
    def write_file(text):
        (path := tmp_path / "world.yaml").write_text(text)
        return str(path)

    return write_file


def reset_episodes(task, episode_count, goal=None):
    simulator, indices = task.simulator(episode_count), np.arange(episode_count)
    return simulator, simulator.reset(indices, indices, goal and [goal] * episode_count)


def test_an_object_that_rarely_fits_gets_a_different_home_for_every_seed(write_yaml):
    task = HomesTask(catalogue=write_yaml(LARGE_OBJECT), goals=["ball"])
    task.require_trainable()
    simulator, _ = reset_episodes(task, 40)
    for env_index in range(40):
        assert [simulator.get_slot_names(env_index)[slot] for slot in simulator.get_target_slots(env_index)] == ["ball"]
    assert len(np.unique(simulator.plans.bounds, axis=0)) == 40


def test_an_object_that_never_fits_is_refused_before_the_first_episode(write_yaml):
    path, message = write_yaml(OVERSIZED_OBJECT), "objects.ball is 8.0 × 8.0 m"
    with pytest.raises(UserError, match=message):
        HomesTask(catalogue=path).require_trainable()
    with pytest.raises(UserError, match=message):
        gymnasium.make_vec("lgrl/Homes-v0", 2, catalogue=path).reset(seed=0)
    with pytest.raises(UserError, match=message):
        gymnasium.make("lgrl/Homes-v0", catalogue=path).reset(seed=0)


def test_a_request_for_an_object_that_never_fits_leaves_the_simulator_usable(write_yaml):
    task, indices = HomesTask(catalogue=write_yaml(OVERSIZED_OBJECT), goals=["bed"]), np.zeros(1, int)
    with closing(task.simulator(1)) as simulator:
        simulator.reset(indices, indices)
        expected_bounds = simulator.plans.bounds.copy()
        with pytest.raises(UserError, match="the goal 'ball'"):
            simulator.reset(indices, indices, ["ball"])
        np.testing.assert_array_equal(simulator.plans.bounds, expected_bounds)


def test_a_start_position_with_no_valid_scatter_is_resampled(write_yaml):
    simulator, _ = reset_episodes(NavigationTask(write_yaml(CORRIDOR)), 12)
    state = simulator.state
    start_x, duck_x = state.pose[:, 0], state.object_poses[:, 1, 0]
    assert (abs(duck_x - start_x) >= 2.5).all() and (duck_x <= 4).all() and ((start_x >= 1) & (start_x <= 6)).all()
    np.testing.assert_array_equal(simulator.missions.position_history[:, :2], state.pose[:, :2])


def test_a_scatter_that_fits_only_for_an_invalid_start_is_refused(write_yaml):
    """The duck needs a start with x >= 5.5, which is within reach of the barrel."""
    text = CORRIDOR.replace("x: [1, 6]", "x: [3.5, 6]").replace("2.5, apart: 5", "4.5, apart: 4")
    with pytest.raises(UserError, match="scatter: the area is too small"):
        load_scene(write_yaml(text.replace("duck:", "barrel: {at: [6, 1.5], mesh: barrel}, duck:")))


def test_a_start_position_with_no_valid_pair_placement_is_resampled(write_yaml):
    simulator, _ = reset_episodes(NavigationTask(write_yaml(NARROW_PAIRS)), 16)
    state = simulator.state
    positions = state.object_poses[..., :2]
    np.testing.assert_allclose(np.linalg.norm(positions[:, ::2] - positions[:, 1::2], axis=-1), 2.4)
    assert np.linalg.norm(positions - state.pose[:, None, :2], axis=-1).min() >= 2.2
    np.testing.assert_array_equal(simulator.missions.position_history[:, :2], state.pose[:, :2])


def test_a_rarely_satisfiable_request_is_generated_for_every_seed(write_yaml):
    simulator, _ = reset_episodes(NavigationTask(write_yaml(CROWDED_LEVEL)), 10, "large thing")
    for env_index in range(10):
        assert [
            slot for slot, name in enumerate(simulator.get_slot_names(env_index)) if "large" in name
        ] == simulator.get_target_slots(env_index)


def test_an_unsatisfiable_mission_kind_is_refused_before_the_first_episode(write_yaml):
    """Only a few seeds select the kind whose pairs do not fit."""
    text = f"extends: attributes\nmissions: {{kinds: [{'attributes, ' * 99}relations], objects: 4, next_to: 12}}"
    with pytest.raises(UserError, match="too small for pairs"):
        NavigationTask(write_yaml(text)).require_trainable()
    with pytest.raises(UserError, match="too small for pairs"):
        gymnasium.make_vec("lgrl/Attributes-v0", 2, scene=write_yaml(text)).reset(seed=0)


@pytest.mark.parametrize(
    ("name", "expected_digest"),
    [("v1", "21e49a5bd159"), ("v4", "771bfe442a9c"), ("mixed", "b6a34446d9da"), ("homes", "504d25a3a024")],
)
def test_released_tasks_keep_their_episodes(name, expected_digest):
    simulator, observations = reset_episodes(HomesTask() if name == "homes" else NavigationTask(name), 128)
    state = simulator.state
    arrays = state.pose, state.object_poses, state.mesh_ids, simulator.plans.bounds
    values = [np.rint(1000 * array).astype(int).tolist() for array in arrays]
    assert hashlib.sha256(repr((values, observations["mission"].tolist())).encode()).hexdigest()[:12] == expected_digest
