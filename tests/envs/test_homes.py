"""Generated homes: their geometry, their rules and their catalogue."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from lgrl.envs.episodes import EpisodeSet, select_expert_actions
from lgrl.envs.navigation import HomesTask
from lgrl.envs.navigation.homes import furnishing
from lgrl.envs.navigation.homes.catalogue import load_catalogue, serialise_catalogue
from lgrl.envs.navigation.homes.params import BODY, REACH
from lgrl.envs.navigation.state import INACTIVE_POSITION
from lgrl.envs.simulator import NO_INDEX
from lgrl.errors import UserError

HOMES = HomesTask()
CROWDED = HomesTask(rooms=(2, 12), room_size=4, clutter=8)
CATALOGUE = HOMES.world.catalogue
SHED = """
rooms: {Shed: {walls: wood_2}, yard: }
objects:
  Mat: {rooms: [shed, YARD], colours: red, parts: [{box: [0.8, 0.05, 0.5]}]}
  post: {rooms: yard, parts: [{cylinder: [0.3, 1.5, 0.3], colour: Blue}]}
"""


def reset_simulator(task, seeds, goals=None):
    simulator = task.simulator(len(seeds))
    return simulator, simulator.reset(np.arange(len(seeds)), np.array(seeds), goals)


def compute_gaps(boxes, others):
    low, high = (np.maximum(boxes[:, None, :2], others[:, :2]), np.minimum(boxes[:, None, 2:], others[:, 2:]))
    return np.linalg.norm(np.maximum(low - high, 0), axis=-1)


def test_the_catalogue_has_sixty_kinds_to_train_on_and_a_new_one_for_each_room():
    trained = {name for name, kind in CATALOGUE.objects.items() if not kind.held_out}
    paper_goals = {
        "shower",
        "bathtub",
        "toilet",
        "stove",
        "toaster",
        "table",
        "microwave",
        "bed",
        "wardrobe",
        "nightstand",
    }
    assert len(trained) >= 60 and paper_goals <= trained <= set(HOMES.goals)
    new = HOMES.variants()["new words"].goals
    assert {room for name in new for room in CATALOGUE.objects[name].rooms} == set(CATALOGUE.rooms)
    assert not any(name in text for name in new for text in HOMES.instructions)


@pytest.mark.parametrize("task", [HOMES, CROWDED], ids=["default", "crowded"])
@settings(max_examples=25)
@given(seed=st.integers(0, 2**63 - 1))
def test_furniture_stands_in_its_rooms_clear_of_doors_and_every_room_is_reachable(task, seed):
    simulator, _ = reset_simulator(task, [seed])
    plans, state, rooms = simulator.plans, simulator.state, simulator.generator.get_room_names(0)
    cells = plans.bounds[0, : plans.cell_counts[0]][:, [0, 2, 1, 3]]
    active_slots = np.flatnonzero(state.object_rooms[0] != NO_INDEX)
    boxes, room_boxes = plans.obstacles[0, active_slots], cells[state.object_rooms[0, active_slots]]
    assert task.world.home_params.min_rooms <= len(rooms) <= task.world.home_params.max_rooms
    assert (compute_gaps(cells[: len(rooms)], cells[: len(rooms)]) + np.eye(len(rooms)) > 0.19).all()
    assert (boxes[:, :2] > room_boxes[:, :2]).all() and (boxes[:, 2:] < room_boxes[:, 2:]).all()
    assert (compute_gaps(boxes, boxes) + np.eye(len(boxes)) > 0).all()
    for slot in active_slots:
        kind = CATALOGUE.objects[simulator.get_slot_names(0)[slot]]
        assert rooms[state.object_rooms[0, slot]] in kind.rooms and not kind.held_out
    for door in cells[len(rooms) :]:
        before = 0.99 * furnishing.DOOR_CLEARANCE * (np.arange(2) == np.argmin(door[2:] - door[:2]))
        assert (compute_gaps(boxes, (door + np.r_[-before, before])[None]) > 0).all()

    # A flood fill of the floor, on a finer grid than the simulator's own.
    x, z = (np.arange(0, cells[:, axis].max(), 0.08) for axis in (2, 3))
    free = np.zeros((len(x), len(z)), bool)
    for x0, z0, x1, z1 in cells:
        free[np.ix_((x0 <= x) & (x <= x1), (z0 <= z) & (z <= z1))] = True
    for x0, z0, x1, z1 in plans.obstacles[0, plans.obstacles[0, :, 0] != INACTIVE_POSITION]:
        free &= (x - x.clip(x0, x1))[:, None] ** 2 + (z - z.clip(z0, z1)) ** 2 >= BODY.radius**2
    regions, _ = ndimage.label(free)
    i, j = (simulator.state.pose[0, :2] // 0.08).astype(int)
    start = regions[i : i + 2, j : j + 2].max()  # the nearest point alone may be inside an obstacle's clearance
    i, j = np.nonzero(regions == start)
    points = np.stack([x[i], z[j]] * 2, axis=1)
    assert start and (compute_gaps(cells, points).min(axis=1) == 0).all()
    goals = plans.obstacles[0, simulator.get_target_slots(0)]
    assert not len(goals) or compute_gaps(goals, points).min() < REACH


def test_most_furniture_is_along_walls_and_instances_differ():
    simulator, _ = reset_simulator(HOMES, range(100))
    env_indices, slots = np.nonzero(simulator.state.object_rooms != NO_INDEX)
    rooms = simulator.plans.bounds[env_indices, simulator.state.object_rooms[env_indices, slots]][:, [0, 2, 1, 3]]
    assert 0.85 < (abs(simulator.plans.obstacles[env_indices, slots] - rooms).min(axis=1) < 0.05).mean() < 1
    beds = simulator.state.instance_transforms[env_indices, slots][
        simulator.state.mesh_ids[env_indices, slots] == HOMES.get_goal_id("bed")
    ]
    assert (np.ptp(beds, axis=0) > 0.2).all()


def test_the_expert_reaches_every_goal_and_the_goal_is_then_near_and_in_the_frame():
    measurements = []

    def measure_goal(time_step):
        if time_step.is_last:
            simulator, goals = time_step.simulator, list(map(HOMES.get_goal_id, time_step.observation["goal"]))
            for env_index, goal, mask in zip(
                time_step.env_indices, goals, simulator.render_masks(time_step.env_indices), strict=True
            ):
                if len(boxes := simulator.plans.obstacles[env_index, simulator.get_target_slots(env_index)]):
                    measurements.append(
                        (
                            (mask == goal).sum(),
                            compute_gaps(boxes, np.tile(simulator.state.pose[env_index, :2], (1, 2))).min(),
                        )
                    )

    results = EpisodeSet.from_task(HOMES, 0, 2 * len(HOMES.goals)).play(select_expert_actions, measure_goal)
    pixels, distances = np.array(measurements)[:, 0], np.array(measurements)[:, 1]
    assert results.success.mean() >= 0.99 and min(results.per_goal.values()) > 0
    assert np.quantile(pixels, 0.02) >= 8 and np.quantile(distances, 0.98) < 1.1
    shortest = HOMES.shortest_paths(results.episodes.seeds, results.goal)
    assert (results.final["walked"] > 0.95 * shortest - 0.4)[results.success].all()


def test_an_object_behind_the_agent_or_in_the_wrong_room_is_no_success():
    simulator, first = reset_simulator(HOMES, [5], ["chair in the bedroom"])
    chairs = [
        slot
        for slot, name in enumerate(simulator.get_slot_names(0))
        if name == "chair" and simulator.state.object_rooms[0, slot] >= 0
    ]
    assert first["mission"][0].endswith("chair in the bedroom") and len(chairs) >= 2
    for slot in chairs:
        x, z, heading = simulator.state.object_poses[0, slot]
        front = x + 0.8 * np.sin(heading), z + 0.8 * np.cos(heading)
        for facing, is_ahead in ((heading + np.pi / 2, True), (heading - np.pi / 2, False)):
            simulator.state.pose[0] = *front, facing - np.radians(BODY.turn)
            in_bedroom = simulator.generator.get_room_names(0)[simulator.state.object_rooms[0, slot]] == "bedroom"
            assert simulator.step(np.zeros(1, int), np.zeros(1, int))["success"][0] == (is_ahead and in_bedroom)


def test_the_shaped_reward_sums_the_distance_exploration_and_collision_terms():
    (simulator, _), env_indices, rng = reset_simulator(HOMES, range(16)), np.arange(16), np.random.default_rng(0)
    state, shaping_rewards, collision_counts = simulator.state, np.zeros(16), np.zeros(16)
    positions, start_distances = [state.pose[:, :2].copy()], simulator.missions.distance.copy()
    for _ in range(60):
        step = simulator.step(
            env_indices, actions := np.where(rng.random(16) < 0.3, 2, simulator.expert_action(env_indices))
        )
        positions.append(state.pose[:, :2].copy())
        shaping_rewards += step["reward"] - 10 * step["success"] + 0.02
        collision_counts += (actions == 2) & (positions[-1] == positions[-2]).all(axis=1)
    for env_index, path in enumerate(np.stack(positions, axis=1)):
        walls = simulator.plans.bounds[env_index, : len(simulator.generator.get_room_names(env_index))]
        inside = ((path.repeat(2, axis=1)[:, None] - walls) * [1, -1, 1, -1]).min(axis=-1)
        rooms = {inside[0].argmax(), *np.nonzero(inside >= 0.6)[1]}
        distance_decrease, visited_cells = (
            start_distances[env_index] - simulator.missions.distance[env_index],
            np.unique(path.astype(int), axis=0),
        )
        assert shaping_rewards[env_index] == pytest.approx(
            0.2 * distance_decrease
            + 0.2 * (len(visited_cells) - 1)
            + len(rooms)
            - 1
            - 0.1 * collision_counts[env_index]
        )
    assert collision_counts.sum() > 10


def test_the_sparse_reward_has_no_distance_term_and_the_time_limit_truncates():
    results = EpisodeSet.from_task(HomesTask(reward="sparse", max_steps=20), 0, 30).play(select_expert_actions)
    np.testing.assert_allclose(results.reward, 10 * results.success - 0.02 * np.array(list(map(len, results.actions))))
    assert 0 < results.success.mean() < 1 and (results.final["truncated"] == ~results.success).all()


def test_hindsight_names_each_other_object_once_as_the_agent_walks_up_to_it():
    (simulator, first), env_indices, rng, relabelled = (
        reset_simulator(HOMES, range(32)),
        np.arange(32),
        np.random.default_rng(0),
        [],
    )
    for _ in range(80):
        step = simulator.step(env_indices, rng.choice(3, 32, p=[0.25, 0.15, 0.6]))
        labels = simulator.hindsight(env_indices, step["reward"])
        for env_index in np.flatnonzero(labels["target"] != NO_INDEX):
            slot, name = labels["target"][env_index], labels["goal"][env_index]
            assert (
                name == simulator.get_slot_names(env_index)[slot] != first["goal"][env_index]
                and labels["mission"][env_index] in HOMES.goal_instructions[name]
            )
            assert 9.98 < labels["rewards"][env_index, slot] < 10.081
            relabelled.append((env_index, slot))
    assert len(set(relabelled)) == len(relabelled) > 20


def test_real_miniworld_gives_the_same_poses_and_rewards_and_close_pixels():
    env_indices, rng, errors, collision_counts = np.zeros(1, int), np.random.default_rng(0), [], 0
    batched = HOMES.simulator(1)
    with closing(HOMES.replace(backend="miniworld").simulator(1)) as reference:
        for seed in range(8):
            batched.reset(env_indices, env_indices + 13 * seed), reference.reset(env_indices, env_indices + 13 * seed)
            for _ in range(50):
                action, before = (
                    batched.expert_action(env_indices) if rng.random() < 0.6 else env_indices + 2,
                    batched.state.pose.copy(),
                )
                step, reference_step = batched.step(env_indices, action), reference.step(env_indices, action)
                np.testing.assert_allclose(batched.state.pose, reference.state.pose, atol=1e-9)
                assert (
                    step["reward"] == pytest.approx(reference_step["reward"])
                    and step["success"] == reference_step["success"]
                )
                errors.append(abs(step["image"].astype(int) - reference_step["image"]))
                collision_counts += (before == batched.state.pose).all()
    assert collision_counts >= 10 and np.mean(errors) < 3 and np.mean(np.max(errors, axis=-1) > 32) < 0.02


def test_a_users_catalogue_furnishes_homes_and_a_low_object_can_be_reached(tmp_path):
    (path := tmp_path / "shed.yaml").write_text(SHED)
    task = HomesTask(catalogue=str(path), rooms=(2, 3))
    assert task.goals == ("Mat", "post", "Shed", "yard", "Mat in the Shed", "Mat in the yard") and not task.variants()
    assert EpisodeSet.from_task(task, 0, 60).play(select_expert_actions).success.mean() > 0.95
    assert load_catalogue(serialise_catalogue(str(path))).objects == load_catalogue(str(path)).objects
    path.write_text("extends: household\nobjects: {Bed: {rooms: garage, parts: [{box: [1, 1, 1]}]}}")
    objects = load_catalogue(str(path)).objects
    assert len(objects) == len(CATALOGUE.objects) and objects["Bed"].rooms == ("garage",)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rooms: yard", "rooms: yrad", "objects.post.rooms: Unknown room 'yrad'. Did you mean 'yard'"),
        ("Blue", "bleu", "objects.post.parts.1.colour: Unknown colour 'bleu'"),
        ("cylinder", "tube", "a part has one of box"),
        ("post:", "shed:", "both a room and an object"),
        ("post:", "mat:", "given twice"),
        ("[0.3, 1.5, 0.3]", "[0.3, 3, 0.3]", "post: it is 3.00 m high"),
        ("[0.3, 1.5, 0.3]", "[4, 1.5, 4], at: [4, 0, 4], mirror: xz", "No home can be drawn for the goal 'post'"),
    ],
)
def test_a_catalogue_error_names_its_key(old, new, message, tmp_path):
    (path := tmp_path / "shed.yaml").write_text(SHED.replace(old, new))
    with pytest.raises(UserError, match=message):
        HomesTask(catalogue=str(path), room_size=4).require_trainable()


@pytest.mark.parametrize(
    "settings", [{"rooms": (1, 3)}, {"rooms": (5, 3)}, {"room_size": float("nan")}, {"clutter": 9}]
)
def test_out_of_range_settings_are_rejected(settings):
    with pytest.raises(UserError, match=next(iter(settings))):
        HomesTask(**settings)
