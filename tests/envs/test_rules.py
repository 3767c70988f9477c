from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from probes import compute_baseline_success_rate

from lgrl.envs.episodes import EpisodeSet, select_expert_actions
from lgrl.envs.navigation import NavigationTask, floorplan
from lgrl.envs.navigation.assets import TEXTURE_DIRECTORY
from lgrl.envs.navigation.scene_file import load_scene
from lgrl.envs.navigation.state import INACTIVE_POSITION, LEFT
from lgrl.errors import UserError

FIRST_ENV = np.zeros(1, int)
V1, V3, APARTMENT, HOUSE = (NavigationTask(scene, (16, 16)) for scene in ("v1", "v3", "apartment", "house"))


def start_episode(task, seed=0, goal=0):
    simulator = task.simulator(1)
    simulator.reset(FIRST_ENV, np.array([seed]), [task.goals[goal]])
    return simulator


def run_actions(simulator, actions):
    return [SimpleNamespace(**simulator.step(FIRST_ENV, np.array([action]))) for action in actions]


def get_expert_actions(task, goal):
    """Return the expert's actions for seed 0, whose world does not depend on its goal."""
    return EpisodeSet(task, FIRST_ENV, np.array([task.goals[goal]], object)).play(select_expert_actions).actions[0]


def test_v1_random_success_rate_matches_the_paper():
    assert 0.04 <= compute_baseline_success_rate(V1, 3000, use_expert=False) <= 0.09


def test_v3_random_success_rate_matches_the_paper():
    assert 0.08 <= compute_baseline_success_rate(V3, 3000, use_expert=False) <= 0.16


def test_v3_permutes_its_objects_over_four_positions():
    orders = {tuple(map(tuple, start_episode(V3, seed).state.object_poses[0, :, :2])) for seed in range(150)}
    assert len(orders) == 24 and all(set(order) == set(V3.scene.places) for order in orders)


@pytest.mark.parametrize("scene", ["v2", "v4"])
def test_seen_and_unseen_textures_are_disjoint(scene):
    task = NavigationTask(scene)
    unseen_task = task.variants()["unseen textures"]
    seen, unseen = task.scene.textures.seen, unseen_task.scene.textures.seen
    for get_identity in (
        lambda name: name.rsplit("_", 1)[0],
        lambda name: (TEXTURE_DIRECTORY / f"{name}.png").read_bytes(),
    ):
        assert not set(map(get_identity, seen)) & set(map(get_identity, unseen))
    env_indices = np.arange(300)
    simulator = task.simulator(300)
    frames = simulator.reset(env_indices, env_indices)["image"]
    assert set(simulator.state.texture_ids.flat) == set(range(len(seen)))
    assert (frames != unseen_task.simulator(300).reset(env_indices, env_indices)["image"]).any(axis=-1).mean() > 0.9


@pytest.mark.parametrize(("task", "episode_count"), [(V1, 1000), (V3, 400), (APARTMENT, 200), (HOUSE, 200)])
def test_the_expert_succeeds(task, episode_count):
    assert compute_baseline_success_rate(task, episode_count, use_expert=True) >= 0.99


@pytest.mark.parametrize(("reached_goal", "last_reward"), [(0, 9.99), (1, -1.01)])
def test_v1_rewards_the_goal_and_penalises_another_target(reached_goal, last_reward):
    simulator = start_episode(V1)
    *earlier_steps, last_step = run_actions(simulator, get_expert_actions(V1, reached_goal))
    assert [step.reward[0] for step in earlier_steps] == [-0.01] * len(earlier_steps)
    assert (last_step.reward[0], last_step.terminated[0], last_step.success[0]) == (
        pytest.approx(last_reward),
        True,
        reached_goal == 0,
    )
    assert simulator.achieved(FIRST_ENV)[0] == V1.goals[reached_goal]


def test_a_timeout_terminates_if_penalised_and_otherwise_truncates():
    *earlier_steps, last_step = run_actions(start_episode(V1), [LEFT] * 25)
    assert not any(step.terminated[0] for step in earlier_steps)
    assert (last_step.reward[0], last_step.terminated[0], last_step.truncated[0]) == (pytest.approx(-0.11), True, False)
    *earlier_steps, last_step = run_actions(start_episode(APARTMENT), [LEFT] * 500)
    assert not any(step.truncated[0] for step in earlier_steps)
    assert (last_step.reward[0], last_step.terminated[0], last_step.truncated[0]) == (-0.01, False, True)


@given(st.integers(0, 2**63 - 1))
def test_v1_has_one_separated_object_per_class_regardless_of_the_goal(seed):
    first, second = start_episode(V1, seed, 0).state, start_episode(V1, seed, 3).state
    np.testing.assert_array_equal(first.object_poses, second.object_poses)
    assert list(first.mesh_ids[0] // 2) == [0, 1, 2, 3]
    points = np.vstack([first.object_poses[0, :, :2], first.pose[0, :2]])
    assert (np.linalg.norm(points[:, None] - points, axis=-1) + 9 * np.eye(5)).min() >= 2


@settings(max_examples=25)
@given(st.integers(0, 2**40), st.lists(st.sampled_from([0, 1, 2, 2, 2]), min_size=100, max_size=200))
def test_the_agent_stays_on_the_floor_and_the_step_length_bounds_shaping(seed, actions):
    simulator = start_episode(HOUSE, seed, seed % 20)
    rooms = [cell.room for cell in floorplan.list_cells(HOUSE.scene)]
    for action in actions:
        (step,) = run_actions(simulator, [action])
        x, z, _ = simulator.state.pose[0]
        assert any(room.x[0] <= x <= room.x[1] and room.z[0] <= z <= room.z[1] for room in rooms)
        if step.terminated[0]:
            break
        assert abs(step.reward[0]) < 0.6


def test_walking_distance_avoids_walls_and_straight_distance_ignores_them():
    def measure_distance(task):
        simulator = start_episode(task, goal=1)
        simulator.state.pose[0, :2] = 9.0, 6.5
        run_actions(simulator, [LEFT])
        return simulator.missions.distance[0]

    # From the corridor's centre to the bathtub, the path bends at the bathroom door's east post, (3.8, 5 to 5.2).
    distance_via_door_post = np.hypot(9 - 3.8, 6.5 - 5.2) + 0.2 + np.hypot(5 - 3.8, 5 - 0.8)
    assert distance_via_door_post < measure_distance(APARTMENT) < distance_via_door_post + 0.9
    straight = NavigationTask("apartment", distance="straight")
    assert measure_distance(straight) == pytest.approx(np.hypot(4, 5.7))


def test_apartment_rewards_sum_to_the_decrease_in_distance():
    simulator = start_episode(APARTMENT, goal=7)
    state = simulator.missions
    initial_distance = state.distance[0]
    steps = run_actions(simulator, get_expert_actions(APARTMENT, 7))
    assert steps[-1].success[0]
    assert sum(step.reward[0] for step in steps) == pytest.approx(
        initial_distance - state.distance[0] - 0.01 * len(steps) + 10
    )


def test_the_house_has_rooms_not_adjacent_to_the_hall():
    scene = HOUSE.scene
    assert len(scene.rooms) >= 6 and len(scene.objects) >= 20
    hall_neighbours = {name for door in scene.doors if "hall" in door.rooms for name in door.rooms}
    assert set(scene.rooms) - hall_neighbours == {"study", "laundry", "bathroom"}


def test_goal_names_ignore_case_and_whitespace():
    task = NavigationTask("apartment", goals=[" Toilet", "SHOWER "])
    assert (task.instructions, list(map(task.get_goal_id, task.goals))) == (
        ["Go to the toilet", "Go to the shower"],
        [2, 0],
    )
    for goals, message in ((["showr"], "Did you mean 'shower'"), (["bed", "Bed"], "twice"), ([], "goals is empty")):
        with pytest.raises(UserError, match=message):
            NavigationTask("apartment", goals=goals)


@pytest.mark.parametrize("scene", ["v1", "v3"])
def test_draw_samples_a_subset_of_objects_that_includes_the_goal(scene):
    task, env_indices = NavigationTask(load_scene(scene).model_dump() | {"draw": 2}), np.arange(400)
    simulator = task.simulator(400)
    simulator.reset(env_indices, env_indices)
    is_active = simulator.state.object_poses[..., 0] != INACTIVE_POSITION
    assert (is_active.sum(axis=1) == 2).all() and is_active[env_indices, env_indices % 4].all()
    assert (
        is_active.mean(axis=0) == pytest.approx([0.5] * 4, abs=0.06)
        and compute_baseline_success_rate(task, 20, use_expert=True) == 1
    )
    masks = simulator.render_masks(env_indices[:40])
    assert all(is_active[env_index, target] for env_index in range(40) for target in set(masks[env_index].flat) - {-1})


def test_the_expert_succeeds_despite_random_actions():
    rng = np.random.default_rng(0)

    def select_noisy_actions(time_step):
        return np.where(
            rng.random(len(time_step.env_indices)) < 0.3,
            rng.integers(3, size=len(time_step.env_indices)),
            select_expert_actions(time_step),
        )

    assert EpisodeSet.from_task(APARTMENT, 0, 20).play(select_noisy_actions).success.all()
