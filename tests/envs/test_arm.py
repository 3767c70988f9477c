"""The robot arm: physics, rewards, rendering and baselines."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from probes import compute_baseline_success_rate

from lgrl.envs.arm import ArmTask, floor, layout
from lgrl.envs.arm.physics import Arm

ENV_INDICES = np.zeros(1, int)


@pytest.fixture(scope="module")
def arm():
    with closing(Arm(list(layout.COLOURS), (48, 48))) as arm:
        yield arm


@pytest.mark.parametrize("boxes", [3, 5])
def test_random_actions_rarely_succeed_and_the_expert_almost_always(boxes, monkeypatch):
    # Neither policy reads the images, and rendering them would take most of the time.
    monkeypatch.setattr(Arm, "render_camera", lambda *_: (np.empty((0, 3), np.uint8), np.empty(0), np.empty(0)))
    assert compute_baseline_success_rate(ArmTask(boxes, image_size=(16, 16)), 200, use_expert=False) < 0.12
    assert compute_baseline_success_rate(ArmTask(boxes, image_size=(16, 16)), 400, use_expert=True) >= 0.99


@given(st.integers(0, 2**63 - 1))
def test_every_box_is_within_the_joints_reach(arm, seed):
    boxes = layout.sample_box_centres(np.random.default_rng(seed), 5)
    for box in boxes:
        angles = layout.solve_inverse_kinematics(box)
        assert (angles > layout.JOINT_LOW).all() and (angles < layout.JOINT_HIGH).all()
        arm.reset(angles, boxes)
        np.testing.assert_allclose(arm.tip, box, atol=1e-5)


def test_every_box_is_in_view_at_the_start():
    hues = np.array(list(layout.COLOURS.values()))
    with closing(ArmTask(5).simulator(1)) as simulator:
        for seed in range(300):
            pixels = simulator.reset(ENV_INDICES, np.array([seed]))["image"].reshape(-1, 3)
            similarity = pixels @ hues.T / np.outer(np.linalg.norm(pixels, axis=1), np.linalg.norm(hues, axis=1))
            assert (similarity > 0.999).sum(axis=0).min() >= 8


def test_motors_move_the_arm_and_the_floor_stops_it(arm):
    arm.reset(layout.REST_ANGLES, np.full((5, 3), 9))
    arm.drive_motors(layout.REST_ANGLES + 0.15)
    assert ((arm.joints - layout.REST_ANGLES > 0.1) & (arm.joints - layout.REST_ANGLES < 0.15)).all()
    for _ in range(40):
        arm.drive_motors(np.minimum(arm.joints + 0.15, [0, 0.5, 0.6]))
    assert 0 < arm.tip[2] < 0.07


@pytest.mark.parametrize(("box", "final_reward"), [(0, 10), (1, -1)])
@pytest.mark.parametrize("reward", ["shaped", "sparse"])
def test_the_return_is_the_final_reward_plus_step_costs_and_shaping(reward, box, final_reward):
    with closing(ArmTask(reward=reward).simulator(1)) as simulator:
        angles = simulator.reset(ENV_INDICES, ENV_INDICES, ["red"])["state"][0]
        initial_distances, steps = simulator._compute_box_distances(ENV_INDICES), []
        while not (steps and steps[-1]["terminated"][0]):
            steps.append(
                simulator.step(ENV_INDICES, layout.compute_expert_action(angles, simulator.boxes[0, box])[None])
            )
            angles = steps[-1]["state"][0]
        shaping = 10 * (initial_distances - simulator._compute_box_distances(ENV_INDICES))[:, 0] * (reward == "shaped")
    assert simulator.achieved(ENV_INDICES)[0] == ("red", "green")[box] and steps[-1]["success"][0] == (box == 0)
    assert sum(step["reward"] for step in steps) == pytest.approx(final_reward - 0.01 * len(steps) + shaping)


def test_batched_arms_are_independent_and_the_time_limit_truncates():
    env_indices, actions = np.arange(2), np.array([[0.0, 0, 0], [1, 0, 0]])
    with closing(ArmTask().simulator(2)) as simulator:
        initial_images = simulator.reset(env_indices, np.zeros(2, int))["image"]
        steps = [simulator.step(env_indices, actions) for _ in range(50)]
    assert (steps[-1]["image"] != initial_images).any(axis=-1).mean(axis=(1, 2)).tolist() == pytest.approx(
        [0, 0.06], abs=0.04
    )
    assert [step["truncated"].all() for step in steps] == [False] * 49 + [True] and not steps[-1]["terminated"].any()


def test_training_and_held_out_floors_have_disjoint_colours():
    assert abs(floor.TRAINING_COLOURS[:, None].astype(int) - floor.HELD_OUT_COLOURS).sum(axis=-1).min() > 40
    for task, colours in (
        (ArmTask(checkered=True), floor.TRAINING_COLOURS),
        (ArmTask(checkered=True).variants()["unseen textures"], floor.HELD_OUT_COLOURS),
    ):
        with closing(task.simulator(1)) as simulator:
            corner = simulator.reset(ENV_INDICES, ENV_INDICES)["image"][0, :8, :8].reshape(-1, 3)
        assert len(corner_colours := set(map(tuple, corner))) == 2 and corner_colours <= set(map(tuple, colours))


def test_depth_and_the_top_view_match_the_box_positions():
    with closing(ArmTask(image_size=(96, 96), depth=True, top_view=True).simulator(1)) as simulator:
        observation, mask = simulator.reset(ENV_INDICES, ENV_INDICES), simulator.render_masks(ENV_INDICES)[0]
    eye, target, _ = map(np.array, layout.CAMERAS["image"])
    forward = (target - eye) / np.linalg.norm(target - eye)
    assert observation["depth"][0, 95, 0, 0] < observation["depth"][0, 0, 0, 0]
    for box, centre in enumerate(simulator.boxes[0]):
        assert observation["depth"][0, mask == box].mean() == pytest.approx((centre - eye) @ forward - 0.04, abs=0.02)
        image = observation["top_view"][0].astype(int)
        row, column = np.argwhere(2 * image[..., box] > 1.4 * image.sum(axis=-1)).mean(axis=0)
        pixel_size = 2 * np.tan(np.radians(layout.FIELD_OF_VIEW / 2)) / 96 * (1.25 - 0.07)
        assert [0.25 + (row - 48) * pixel_size, (column - 48) * pixel_size] == pytest.approx(centre[:2], abs=0.04)


def test_both_builds_of_pybullet_give_the_same_frame(arm, monkeypatch):
    """`getCameraImage` returns arrays in a build with NumPy, and flat tuples in one without."""
    pixels = np.arange(48 * 48 * 4).astype(np.uint8).reshape(48, 48, 4)
    depths, bodies = pixels[..., 0] / np.float32(256), pixels[..., 1].astype(np.int32) - 1
    for convert in (np.copy, lambda array: tuple(array.ravel().tolist())):
        frame = (48, 48, convert(pixels), convert(depths), convert(bodies))
        monkeypatch.setattr(arm._bullet, "getCameraImage", lambda *_, frame=frame, **__: frame)
        actual = arm.render_camera(with_depth=True)
        for array, expected in zip(actual, (pixels[..., :3].reshape(-1, 3), depths.flat, bodies.flat), strict=True):
            np.testing.assert_array_equal(array, expected)
