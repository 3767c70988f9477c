"""The backend cuda's kernels: their PTX, and their agreement with the batched simulator."""

from contextlib import closing
from importlib.resources import files

import numpy as np
import pytest
import torch
from samplers import AnyObject, RoomThenObject

from lgrl.envs.cuda.simulator import DeviceSimulator
from lgrl.envs.navigation import FetchTask, HomesTask, NavigationTask, ObjectNavTask
from lgrl.envs.navigation.cuda import kernels
from lgrl.envs.navigation.scene_file import list_built_in_scenes
from lgrl.envs.navigation.state import INACTIVE_POSITION
from lgrl.envs.simulator import NO_INDEX
from lgrl.envs.task import hash_text

pytestmark = pytest.mark.usefixtures("cuda_target")
USER_SCENE = {
    "rooms": {"hall": {"x": [0, 5], "z": [0, 4]}},
    "start": {"x": [1, 1], "z": [2, 2]},
    "objects": {"duck": {"at": [4, 2], "mesh": str(files("pybullet_data") / "duck.obj")}},
}
TASKS = {name: lambda name=name: NavigationTask(name, depth=True) for name in list_built_in_scenes()} | {
    "homes": lambda: HomesTask(depth=True, max_steps=40),
    "objectnav": ObjectNavTask,
    "fetch": lambda: FetchTask(depth=True, rooms=(2, 3)),
    "odd size, stacks and top view": lambda: NavigationTask("v1", (21, 35), depth=True, top_view=True, frame_stack=3),
    "user's textured mesh": lambda: NavigationTask(USER_SCENE, (64, 64)),
    "user's sampler": lambda: HomesTask(mission_sampler=RoomThenObject),
    "user's relabelling": lambda: HomesTask(mission_sampler=AnyObject),
}
SCENES_COVERED_BY_OTHERS = {"v1", "v2", "v3", "house", "attributes", "relations", "order"}  # in their rules and assets


def label_missions(goals, texts):
    return {"mission_id": np.array(list(map(hash_text, texts)), np.int64)}


def assert_matches_batched_simulator(name, cuda_target):
    """Compare the poses, rewards, endings, hindsight labels and frames of 60 steps."""
    task, env_indices, rng = TASKS[name](), np.arange(8), np.random.default_rng(0)
    has_hindsight, tolerance = "hindsight" in task.privileged, 1e-9 * (cuda_target.type == "cuda")  # it fuses a * b + c
    reference, simulator = task.simulator(8), DeviceSimulator(task, 8, label_missions, has_hindsight)
    errors, ending_count, relabelled_count = {key: [] for key in task.observation_space}, 0, 0

    def get_mask(indices):
        return torch.from_numpy(np.isin(env_indices, indices)).to(cuda_target)

    def compare_frames(indices, expected):
        simulator.render(get_mask(indices))
        for key, frames in simulator.copy_observations().items():
            errors[key].append(abs(frames.cpu().numpy()[indices] - expected[key].astype(float)))

    done_indices = env_indices
    for _ in range(60):
        if len(done_indices):
            simulator.load_episodes(done_indices, seeds := rng.integers(2**62, size=len(done_indices)))
            compare_frames(done_indices, reference.reset(done_indices, seeds))
        # The first environments follow the expert. The last ones are more random, and reach wrong objects.
        actions, is_random = reference.expert_action(env_indices), rng.random(8) < env_indices / 8
        actions[is_random] = rng.choice([0, 1, 2, 2, 2, 2, len(task.actions) - 1], is_random.sum())
        expected = reference.step(env_indices, actions)
        step = simulator.step(torch.from_numpy(actions).to(cuda_target), get_mask(env_indices))
        compare_frames(env_indices, expected)
        for key in expected.keys() - errors.keys():
            np.testing.assert_allclose(step[key].cpu(), expected[key], rtol=0, atol=tolerance, err_msg=key)
        np.testing.assert_allclose(simulator.get_rows("pose").cpu(), reference.state.pose, rtol=0, atol=tolerance)
        if has_hindsight:
            labels = {key: values.cpu() for key, values in simulator.get_hindsight_labels(["mission_id"]).items()}
            expected_labels = reference.hindsight(env_indices, expected["reward"])
            np.testing.assert_array_equal(labels["target"], expected_labels["target"])
            is_active = reference.state.object_poses[..., 0] != INACTIVE_POSITION
            reward_errors = abs(labels["rewards"].numpy() - expected_labels["rewards"])[is_active]
            assert reward_errors.max() <= 1e3 * tolerance
            is_relabelled = expected_labels["target"] != NO_INDEX
            texts = expected_labels["mission"][is_relabelled]
            assert labels["mission_id"].numpy()[is_relabelled].tolist() == list(map(hash_text, texts))
            relabelled_count += len(texts)
        ending_count += len(done_indices := env_indices[expected["terminated"] | expected["truncated"]])
    assert ending_count and (relabelled_count or name not in ("v1", "mixed", "homes", "user's relabelling"))
    for key, differences in errors.items():
        frame_errors = np.concatenate(differences).mean(axis=(1, 2, 3))
        max_mean_error = {"image": 1.5, "top_view": 0.01, "depth": 0.02}[key]
        assert frame_errors.mean() < max_mean_error and frame_errors.max() < 5 * max_mean_error, key


@pytest.mark.parametrize("name", TASKS)
def test_each_task_matches_the_batched_simulator(name, cuda_target):
    assert_matches_batched_simulator(name, cuda_target)


def test_a_wrong_placement_is_relabelled_as_on_the_cpu(cuda_target):
    """Each environment follows the expert to its object, and then interacts whenever it can."""
    task, env_indices, rng = FetchTask(rooms=(2, 2), image_size=(16, 16)), np.arange(32), np.random.default_rng(0)
    reference, simulator, relabelled_count = task.simulator(32), DeviceSimulator(task, 32, label_missions, True), 0
    reference.reset(env_indices, env_indices)
    simulator.load_episodes(env_indices, env_indices)
    actions, is_active = np.zeros(32, np.int64), np.ones(32, bool)
    for _ in range(60):
        indices = env_indices[is_active]
        is_holding = reference.state.held_objects[indices] != NO_INDEX
        actions[indices] = np.where(is_holding, rng.choice([0, 2, 3], len(indices)), reference.expert_action(indices))
        actions[indices[is_holding & (reference.missions.step_count[indices] < 30)]] = 0
        step = reference.step(indices, actions[indices])
        simulator.step(*(torch.tensor(values, device=cuda_target) for values in (actions, is_active)))
        expected, labels = reference.hindsight(indices, step["reward"]), simulator.get_hindsight_labels(["mission_id"])
        for position in np.flatnonzero(labels["target"].cpu().numpy()[indices] != NO_INDEX):
            assert labels["target"][indices[position]] == expected["target"][position]
            assert labels["mission_id"][indices[position]] == hash_text(expected["mission"][position])
            relabelled_count += 1
        is_active[indices] = ~step["terminated"]
    assert relabelled_count


def assert_resets_follow_the_pool(cuda_target):
    task, rng = HomesTask(rooms=(2, 2), image_size=(16, 16)), np.random.default_rng(0)
    simulator, reference = DeviceSimulator(task, 5, label_missions), task.simulator(5)
    simulator.fill_pool(rng)
    seeds = simulator.get_pool_state()["seeds"].tolist()
    for mask in ([True] * 5, [False, True, False, False, True]):
        simulator.reset(torch.tensor(mask, device=cuda_target))
    assert simulator.get_rows("seed").tolist() == [seeds[index] for index in (0, 5, 2, 3, 6)]
    reference.reset(np.arange(5), simulator.get_rows("seed").cpu().numpy())
    np.testing.assert_array_equal(simulator.get_rows("pose").cpu(), reference.state.pose)
    np.testing.assert_array_equal(simulator.get_rows("obstacles").cpu(), reference.plans.obstacles)
    np.testing.assert_array_equal(simulator.rows.tensors["fields"][0, :5].cpu(), reference.missions.fields[0])
    for _ in range(2):
        simulator.refresh_pool(rng, 3)
    is_replaced = simulator.get_pool_state()["seeds"] != torch.tensor(seeds)
    assert is_replaced.nonzero()[:, 0].tolist() == list(range(6))


def test_resets_take_the_pool_in_turn_and_a_refresh_replaces_its_oldest_episodes(cuda_target):
    assert_resets_follow_the_pool(cuda_target)


def test_a_task_with_the_backend_plays_the_same_episodes_on_any_subset_of_environments():
    env_indices, task = np.array([3, 1]), FetchTask(depth=True)
    with closing(task.simulator(4)) as reference, closing(task.replace(backend="cuda").simulator(4)) as simulator:
        expected, actual = (each.reset(env_indices, np.array([7, 8])) for each in (reference, simulator))
        assert actual["mission"].tolist() == expected["mission"].tolist()
        assert 0 < abs(actual["image"] - expected["image"].astype(int)).mean() < 1.5
        assert (simulator.render_masks(env_indices) == reference.render_masks(env_indices)).mean() > 0.98


def test_the_cuda_compiler_gives_ptx_and_code_that_matches_on_each_kind_of_task(monkeypatch):
    pytest.importorskip("numba_cuda_mlir")
    from nvvm_target import NvvmTarget

    monkeypatch.setattr(kernels, "get_device", lambda: torch.device("cpu"))
    monkeypatch.setattr(
        kernels.Kernel, "launch_threads", lambda kernel, env_count: target.launch_threads(kernel, env_count)
    )
    target = NvvmTarget()
    for name in TASKS:
        if name not in SCENES_COVERED_BY_OTHERS:
            assert_matches_batched_simulator(name, torch.device("cpu"))
    assert_resets_follow_the_pool(torch.device("cpu"))
    assert {name: ".f64" in ptx for name, ptx in target.ptx_by_kernel.items()} == {
        **dict.fromkeys(["step_env", "prepare_view", "cast_column"], True),
        **dict.fromkeys(["copy_row", "render_pixel", "render_top_view_pixel"], False),
    }
