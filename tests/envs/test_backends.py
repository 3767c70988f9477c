"""Compares the batched back end with MiniWorld."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from lgrl.envs.navigation import NavigationTask
from lgrl.envs.navigation.assets import MESH_NAMES
from lgrl.envs.navigation.batched import backend as batched_backend
from lgrl.envs.navigation.batched import objects
from lgrl.envs.navigation.mesh_loading import load_mesh
from lgrl.envs.navigation.scene import Appearance
from lgrl.envs.navigation.scene_file import list_built_in_scenes, load_scene

BACKENDS = ("batched", "miniworld")
parametrize_ids = pytest.mark.parametrize(
    ("name", "backend"),
    [
        (name, backend)
        for name in gymnasium.registry
        for backend in BACKENDS[: 1 if "Arm" in name else 2]
        if name.startswith("lgrl/")
    ],
)


LEVELS_COVERED_BY_MIXED = ("attributes", "relations", "order")  # which has their room, objects and mission kinds
LONG_EPISODE_SCENES = {"lgrl/Apartment-v0": "apartment", "lgrl/House-v0": "house"}


def load_with_short_episodes(scene):
    entries = load_scene(scene).model_dump(mode="json")
    entries["rules"]["max_steps"] = 60
    return entries


@pytest.mark.parametrize(
    ("scene", "image_size"),
    [
        *((scene, (36, 48)) for scene in list_built_in_scenes() if scene not in LEVELS_COVERED_BY_MIXED),
        ("v1", (41, 63)),
    ],
)
def test_back_ends_match_in_poses_rewards_terminations_and_pixels(scene, image_size):
    is_large = load_scene(scene).rules.max_steps > 100
    entries = load_with_short_episodes(scene) if is_large else scene
    task, reference_task = (NavigationTask(entries, image_size, depth=True, backend=backend) for backend in BACKENDS)
    if scene == "v4":  # V2 covers the seen textures
        task, reference_task = (variant.variants()["unseen textures"] for variant in (task, reference_task))
    # MiniWorld is slow to switch between environments, so the large scenes use one environment and more steps.
    env_indices, rng = np.arange(1 if is_large else 4), np.random.default_rng(0)
    batched = task.simulator(len(env_indices))
    errors, depth_errors, episode_count, collision_count = [], [], 0, 0
    with closing(reference_task.simulator(len(env_indices))) as reference:
        done_indices = env_indices
        for _ in range(task.scene.rules.max_steps * 8 // len(env_indices)):
            if len(done_indices):
                reset_arguments = done_indices, rng.integers(2**40, size=len(done_indices))
                actual, expected = batched.reset(*reset_arguments), reference.reset(*reset_arguments)
                assert actual["mission"].tolist() == expected["mission"].tolist()
                errors.extend(abs(actual["image"].astype(int) - expected["image"]))
            actions, previous_pose = rng.choice(3, len(env_indices), p=[0.25, 0.15, 0.6]), batched.state.pose.copy()
            actual, expected = batched.step(env_indices, actions), reference.step(env_indices, actions)
            np.testing.assert_allclose(batched.state.pose, reference.state.pose, atol=1e-9)
            for key in ("reward", "terminated", "truncated", "success"):
                np.testing.assert_allclose(actual[key], expected[key], atol=1e-9)
            assert batched.achieved(env_indices).tolist() == reference.achieved(env_indices).tolist()
            errors.extend(abs(actual["image"].astype(int) - expected["image"]))
            depth_errors.extend(abs(actual["depth"] / expected["depth"] - 1))
            collision_count += (previous_pose == batched.state.pose).all(axis=1).sum()
            done_indices = env_indices[actual["terminated"] | actual["truncated"]]
            episode_count += len(done_indices)
    assert episode_count >= 4 and collision_count >= 10
    assert np.mean(errors) < 3
    assert np.median(depth_errors) < 0.02 and np.mean(np.array(depth_errors) > 0.15) < 0.01
    assert np.mean(np.max(errors, axis=-1) > 32) < 0.01
    assert np.mean(errors, axis=(1, 2, 3)).max() < 12


def test_back_ends_match_in_the_pixels_of_each_object():
    """Objects cover few pixels, so a mean over whole frames would miss one that is wrong."""
    env_indices, seeds, depth_errors = np.zeros(1, int), np.arange(60), []
    batched = NavigationTask(image_size=(96, 144), depth=True).simulator(1)
    errors = {mesh_id: [] for mesh_id in range(8)}
    with closing(NavigationTask(image_size=(96, 144), depth=True, backend="miniworld").simulator(1)) as reference:
        for seed in seeds:
            observations = [simulator.reset(env_indices, np.array([seed])) for simulator in (batched, reference)]
            actual, expected = (observation["image"][0].astype(int) for observation in observations)
            for slot, mesh_id in enumerate(batched.state.mesh_ids[0]):
                batched.state.object_poses[0, slot, 0] += 1000
                object_mask = (batched._backend.render_observations(env_indices)["image"][0] != actual).any(axis=-1)
                batched.state.object_poses[0, slot, 0] -= 1000
                errors[mesh_id].extend(abs(actual - expected)[object_mask].mean(axis=-1))
                depth_errors.extend(abs(observations[0]["depth"] / observations[1]["depth"] - 1)[0, object_mask])
    assert min(map(len, errors.values())) > 200 and np.quantile(depth_errors, 0.75) < 0.03
    assert max(map(np.mean, errors.values())) < 16


def test_triangle_indices_of_built_in_meshes_fit_in_the_sample_key():
    assert max(len(load_mesh(Appearance(mesh=name)).corners) for name in MESH_NAMES) <= objects._TRIANGLE_MASK


def test_padding_triangles_are_not_rendered(monkeypatch):
    simulator, env_indices = NavigationTask().simulator(256), np.arange(256)
    simulator.reset(env_indices, env_indices)
    corners = np.zeros_like((meshes := simulator._backend._meshes).corners)
    monkeypatch.setattr(
        batched_backend, "pack_assets", lambda _: (simulator._backend._atlas, meshes._replace(corners=corners))
    )
    padding_backend = batched_backend.BatchedBackend(
        simulator.generator.assets, simulator.plans, simulator.state, False
    )
    padding_images = padding_backend.render_observations(env_indices)["image"]
    simulator.state.object_poses[..., 0] += 1000
    np.testing.assert_array_equal(padding_images, simulator._backend.render_observations(env_indices)["image"])


@parametrize_ids
def test_registered_ids_conform_to_the_gymnasium_api(name, backend):
    settings = {}
    if backend == "miniworld" and name in LONG_EPISODE_SCENES:  # the batched case runs to the registered timeout
        settings["scene"] = load_with_short_episodes(LONG_EPISODE_SCENES[name])
    with gymnasium.make(name, backend=backend, render_mode="rgb_array", **settings) as env:
        check_env(env.unwrapped)
        observation, _ = env.reset(seed=1)
        assert isinstance(observation["mission"], str)
        done_indices = False
        env.action_space.seed(0)
        while not done_indices:
            observation, _, terminated, truncated, info = env.step(env.action_space.sample())
            done_indices = terminated or truncated
        assert isinstance(info["is_success"], bool)


@parametrize_ids
def test_a_seed_is_deterministic_regardless_of_earlier_episodes(name, backend):
    def record_rollout(env, seed):
        env.action_space.seed(seed)
        transitions = [env.reset(seed=seed)]
        for _ in range(60):
            transitions.append(env.step(env.action_space.sample()))
            if any(transitions[-1][2:4]):
                transitions.append(env.reset())
        return transitions

    with gymnasium.make(name, backend=backend) as reused_env, gymnasium.make(name, backend=backend) as fresh_env:
        other_seed_rollout = record_rollout(reused_env, 1)
        first, second = record_rollout(reused_env, 2), record_rollout(fresh_env, 2)
    assert data_equivalence(first, second, exact=True) and not data_equivalence(first, other_seed_rollout)


def test_two_miniworld_environments_in_one_process_render_independently():
    first, second = (gymnasium.make(f"lgrl/{name}-v0", backend="miniworld") for name in ("NavV1", "Apartment"))
    with first, second:
        first.reset(seed=0)
        expected_image = first.step(0)[0]["image"]
        first.reset(seed=0)
        second.reset(seed=0)
        np.testing.assert_array_equal(first.step(0)[0]["image"], expected_image)


def test_packed_assets_are_shared_only_between_tasks_with_equal_content():
    first, second, other = (NavigationTask(scene).simulator(1)._backend for scene in ("v1", "v1", "attributes"))
    assert first._meshes is second._meshes and first._atlas is second._atlas
    assert not np.array_equal(other._meshes.radius, first._meshes.radius)
