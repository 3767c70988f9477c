import math

import numpy as np
import pytest
import torch
from probes import Doors, make_network

from lgrl.agents import ActorCritic
from lgrl.data import Rollouts
from lgrl.envs.navigation import HomesTask
from lgrl.errors import UserError
from lgrl.networks.odometry import Odometry


def compute_features(actions, frames):
    """Returns the centre bin, the [ring, sector] bins and the blocked flag after an episode's `actions`."""
    observation = {
        "last_action": torch.tensor([[2, *actions]]),
        "is_init": torch.arange(len(frames))[None] == 0,
        "image": torch.tensor(frames, dtype=torch.uint8).view(1, -1, 1, 1, 1).expand(-1, -1, 4, 4, 3),
    }
    features = Odometry(math.pi / 2)(observation, torch.zeros(1, Odometry.state_size))[0][0, -1]
    return features[0].expm1(), features[1:-1].expm1().view(4, 24), bool(features[-1])


def test_histogram_matches_reference_values():
    # Four steps, then a left turn: the past positions are 0 to 4 steps to the left.
    centre_bin, ring_bins, is_blocked = compute_features([2, 2, 2, 2, 0], range(6))
    weights = [0.985**age for age in range(5)]
    assert centre_bin == pytest.approx(weights[0] + weights[1]) and not is_blocked
    assert ring_bins[:, 6].tolist() == pytest.approx([weights[2] + weights[3], weights[4], 0, 0])
    assert ring_bins.count_nonzero() == 2


def test_forward_step_with_an_unchanged_frame_is_blocked():
    _, ring_bins, is_blocked = compute_features([2, 2], [5, 5, 5])
    assert is_blocked and ring_bins.nonzero().tolist() == [[3, 0]] and not compute_features([0], [5, 5])[2]
    # After a right turn, the blocked direction is to the left. After a step, the position differs.
    assert (
        compute_features([2, 1], [5, 5, 6])[1].nonzero().tolist() == [[3, 6]]
        and not compute_features([2, 1, 2], [5, 5, 6, 7])[1].any()
    )


@pytest.mark.parametrize("action", [3, 4, 5])
def test_non_movement_action_is_not_blocked_and_keeps_the_history(action):
    _, expected, _ = compute_features([2, 2, 2, 2], range(5))
    _, ring_bins, is_blocked = compute_features([2, 2, 2, 2, action], [0, 1, 2, 3, 4, 4])
    assert expected.any() and not is_blocked
    torch.testing.assert_close(ring_bins, 0.985 * expected)


@pytest.mark.parametrize("frame_stack", [1, 2])
def test_histogram_matches_the_simulators_poses(frame_stack):
    task, rng = HomesTask(frame_stack=frame_stack), np.random.default_rng(0)
    simulator, env_indices, odometry = task.simulator(8), np.arange(8), Odometry(task.turn_angle)
    observation, action, state = (
        simulator.reset(env_indices, env_indices),
        np.zeros(8, int),
        torch.zeros(8, Odometry.state_size),
    )
    poses, blocked_count, is_reliable = [], 0, np.ones(8, bool)
    for step in range(60):
        inputs = {"image": observation["image"], "last_action": action, "is_init": np.full(8, step == 0)}
        features, state = odometry({key: torch.from_numpy(values) for key, values in inputs.items()}, state)
        pose, blocked_count = simulator.state.pose.copy(), blocked_count + features[:, -1].count_nonzero()
        expected_bins = np.zeros((8, 4))
        for age, past_pose in enumerate(reversed(poses)):
            expected_bins[env_indices, np.digitize(np.hypot(*(past_pose - pose)[:, :2].T) / 0.5, [1.2, 3.5, 7.5])] += (
                0.985**age
            )
        actual_bins = features[:, 1:-1].expm1().view(8, 4, 24).sum(-1)
        actual_bins = np.c_[features[:, 0].expm1() + actual_bins[:, 3], actual_bins[:, :3]]
        np.testing.assert_allclose(actual_bins[is_reliable], expected_bins[is_reliable], atol=1e-3)
        poses.append(pose)
        observation = simulator.step(env_indices, action := rng.choice(3, 8, p=[0.25, 0.1, 0.65]))
        # Facing a plain wall, a successful step can leave the frame unchanged.
        has_changed = (observation["image"] != inputs["image"])[..., -3:].any((1, 2, 3))
        is_reliable &= (pose == simulator.state.pose)[:, :2].all(1) | has_changed
    assert blocked_count > 20 and expected_bins[is_reliable, 2].any() and is_reliable.sum() >= 6


def test_training_values_equal_acting_values_across_rollouts_and_episodes():
    task = HomesTask(max_steps=11)
    agent = ActorCritic(task, make_network(task, odometry=True)).eval()
    data = Rollouts(task, agent, num_envs=4, rollout_steps=7)
    for _ in range(4):
        steps = data.collect_batch()
        value = agent.apply_heads(agent.network(agent.network.vision(steps.image), steps, steps.memory[:, 0]))[1]
        torch.testing.assert_close(value, steps.value, atol=1e-5, rtol=0)


def test_odometry_requires_a_navigation_task():
    with pytest.raises(UserError, match="navigation task"):
        make_network(Doors(), odometry=True)
