"""Portable objects, the action `interact`, and the tasks on the tabletop catalogue."""

import copy
import math
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lgrl.envs.episodes import EpisodeSet, select_expert_actions
from lgrl.envs.navigation import FetchTask, HomesTask, Mission, MissionSampler, NavigationTask, ObjectNavTask, Subgoal
from lgrl.envs.navigation.homes.catalogue import load_catalogue, serialise_catalogue
from lgrl.envs.navigation.state import FORWARD, LEFT
from lgrl.envs.simulator import NO_INDEX
from lgrl.errors import UserError
from lgrl.evaluation.blind_explorer import BlindExplorer

ENV_0, IMAGE_SIZE, INTERACT = np.zeros(1, np.int64), (16, 16), 3
FETCH, FETCH_32_BY_48 = FetchTask(image_size=IMAGE_SIZE), FetchTask()
CATALOGUE = FETCH.world.catalogue
SHED = """
rooms: {shed: , yard: }
objects:
  bench: {rooms: [shed, yard], receptacle: true, parts: [{box: [1.2, 0.6, 0.5]}]}
  crate: {rooms: [shed, yard], receptacle: true, parts: [{box: [0.7, 0.7, 0.7]}]}
  can: {rooms: shed, portable: true, colours: red, parts: [{cylinder: [0.3, 0.4, 0.3]}]}
  ball: {rooms: [shed, yard], portable: true, parts: [{ball: [0.4, 0.4, 0.4]}]}
new_pairs: {Ball: CRATE}
"""


def reset_simulator(task, seeds, goals=None):
    simulator = task.simulator(len(seeds))
    return simulator, simulator.reset(np.arange(len(seeds)), np.array(seeds), goals)


def take_step(simulator, action):
    return {key: values[0] for key, values in simulator.step(ENV_0, np.array([action])).items()}


def make_sampler(create_subgoals, **attributes):
    def sample_mission(self, world, rng):
        return (subgoals := create_subgoals(world)) and Mission("move it", subgoals)

    return type("Custom", (MissionSampler,), {"sample_mission": sample_mission, "uses_interact": True} | attributes)


def plan_actions(seed, create_subgoals):
    """Return the expert's actions for other subgoals in the world of `seed`."""
    task = FETCH.replace(mission_sampler=make_sampler(create_subgoals)())
    (simulator, _), actions, step = reset_simulator(task, [seed]), [], {"terminated": False}
    while not step["terminated"]:
        step = take_step(simulator, action := simulator.expert_action(ENV_0)[0])
        actions.append(action)
        assert not step["truncated"]
    return actions


def test_goals_have_both_forms_and_training_never_names_a_new_pair():
    assert FETCH.actions == ("left", "right", "forward", "interact")
    assert FETCH.targets["mug to sofa"] == "put the mug on the sofa"
    assert FETCH.parse_goal("Bring the book from the desk to the bed.") == "book from desk to bed"
    assert FETCH.parse_goal("put the remote control on the table") == "remote control to table"
    goals, new_goals = (
        [FETCH.world.goals_by_name[name] for name in task.goals] for task in (FETCH, FETCH.variants()["new pairs"])
    )
    new_pairs = {(goal.kind, goal.destination) for goal in new_goals}
    assert len(new_pairs) == len({goal.kind for goal in goals}) == 23
    assert not any((goal.kind, receptacle) in new_pairs for goal in goals for receptacle in goal[1:])
    assert not any(CATALOGUE.objects[goal.kind].held_out for goal in goals)
    assert {goal.destination for goal in goals[:40]} == {goal.destination for goal in new_goals}
    assert len({frozenset(text.split()) for text in FETCH.instructions}) == len(FETCH.goals)


@pytest.mark.parametrize(
    "task", [FETCH, FetchTask((2, 12), 4, 8, max_steps=1500, image_size=IMAGE_SIZE)], ids=["default", "crowded"]
)
@settings(max_examples=15, derandomize=True)
@given(seed=st.integers(0, 2**63 - 1), goal_index=st.integers(0, len(FETCH.targets) - 1))
def test_every_mission_has_a_valid_world_and_the_expert_solves_it(task, seed, goal_index):
    goal = task.world.goals[goal_index]
    simulator, _ = reset_simulator(task, [seed], [goal.name])
    world, state = simulator.get_world_state(0), simulator.state
    names, parents = world.object_names, world.object_parents
    assert world.seed == seed and world.held_object is None
    assert world.portable_objects == [index for index, name in enumerate(names) if CATALOGUE.objects[name].portable]
    assert world.receptacles == [index for index, name in enumerate(names) if CATALOGUE.objects[name].receptacle]
    for name, room in zip(names, world.object_rooms, strict=True):
        assert world.room_names[room] in CATALOGUE.objects[name].rooms
    for slot in np.flatnonzero(state.object_parents[0] != NO_INDEX):
        parent = state.object_parents[0, slot]
        box, position = simulator.plans.obstacles[0, parent], state.object_poses[0, slot, :2]
        assert (box[:2] < position).all() and (position < box[2:]).all()
        assert 0.4 < state.object_elevations[0, slot] <= state.object_heights[0, parent] + 1e-9
    sources = {index: names[parents[index]] for index in world.portable_objects if names[index] == goal.kind}
    pick_up, put_on = simulator.get_mission(0).subgoals
    assert list(pick_up.objects) == [index for index, source in sources.items() if goal.source in (None, source)]
    assert goal.destination not in sources.values() and (goal.source is None or len(set(sources.values())) > 1)

    step, actions = {"terminated": False, "truncated": False}, []
    while not (step["terminated"] or step["truncated"]):
        actions.append(simulator.expert_action(ENV_0)[0])
        step = take_step(simulator, actions[-1])
    final_parents = simulator.get_world_state(0).object_parents
    (moved,) = (index for index, parent in enumerate(parents) if parent != final_parents[index])
    assert step["success"] and actions.count(INTERACT) == 2
    assert moved in pick_up.objects and final_parents[moved] in put_on.objects


@pytest.mark.parametrize("task", [FETCH, ObjectNavTask(image_size=IMAGE_SIZE)], ids=["fetch", "objectnav"])
def test_the_expert_solves_the_training_goals_along_paths_no_shorter_than_the_shortest(task):
    results = EpisodeSet.from_task(task, 0, len(task.goals)).play(select_expert_actions)
    shortest = task.shortest_paths(results.episodes.seeds, results.goal)
    assert results.success.mean() >= 0.99 and 0.6 < (shortest / results.final["walked"]).mean() < 0.9
    assert (results.final["walked"] > 0.9 * shortest - 1)[results.success].mean() > 0.98


def test_homes_have_distractors_and_the_target_is_visible_when_it_is_picked_up():
    pixel_counts, distractor_counts = [], []

    def select_actions(time_step):
        simulator, actions = time_step.simulator, select_expert_actions(time_step)
        for env_index in time_step.env_indices[time_step.observation["is_init"]]:
            world, (pick_up, put_on) = simulator.get_world_state(env_index), simulator.get_mission(env_index).subgoals
            distractor_counts.append(
                (len(world.portable_objects) - len(pick_up.objects), len(world.receptacles) - len(put_on.objects))
            )
        if len(env_indices := time_step.env_indices[actions == INTERACT]):
            is_target = simulator.render_masks(env_indices) == simulator.get_goal_mask_ids(env_indices)[:, None, None]
            pixel_counts.extend(is_target.sum(axis=(1, 2)))
        return actions

    EpisodeSet.from_task(FETCH_32_BY_48, 0, 30).play(select_actions)
    assert np.quantile(pixel_counts, 0.02) >= 15 and (np.quantile(distractor_counts, 0.1, axis=0) >= 2).all()


def test_a_held_object_follows_the_agent_and_stays_in_the_frame():
    simulator, _ = reset_simulator(FETCH_32_BY_48, [0])
    while simulator.get_world_state(0).held_object is None:
        step = take_step(simulator, simulator.expert_action(ENV_0)[0])
    assert step["subgoal"] and step["reward"] == pytest.approx(4.98) and simulator.missions.visited_cells.sum() == 1
    for action in [LEFT] * 3 + [FORWARD] * 12:  # which ends at an obstacle
        take_step(simulator, action)
        rows, columns = np.nonzero(simulator.render_masks(ENV_0)[0] == simulator.state.held_objects[0])
        assert len(rows) >= 15 and rows.min() >= 16 and columns.min() >= 24
    world = simulator.get_world_state(0)
    assert world.object_parents[world.held_object] is None and world.held_object in world.portable_objects
    np.testing.assert_array_equal(world.object_positions[world.held_object], world.agent_position)


@pytest.mark.parametrize(("reward", "expected"), [("shaped", -0.12), ("sparse", -0.02)])
def test_interact_with_nothing_in_reach_changes_nothing_and_the_time_limit_truncates(reward, expected):
    simulator, first = reset_simulator(FetchTask(reward=reward, image_size=IMAGE_SIZE), [0])
    steps = [take_step(simulator, INTERACT) for _ in range(300)]
    assert [step["reward"] for step in steps] == pytest.approx([expected] * 300)
    assert [step["truncated"] for step in steps].index(True) == 299 and (steps[-1]["image"] == first["image"][0]).all()


def test_the_blind_script_passes_homes_by_luck_but_neither_task_that_needs_a_commitment():
    tasks = HomesTask(image_size=IMAGE_SIZE), ObjectNavTask(image_size=IMAGE_SIZE), FETCH
    homes, *others = (
        episodes.play(BlindExplorer(episodes)) for episodes in (EpisodeSet.from_task(task, 0, 150) for task in tasks)
    )
    assert homes.success.mean() > 0.12
    for results in others:
        assert results.success.mean() <= 0.05 and results.final["terminated"].mean() > 0.25


def test_shaping_terms_are_named():
    assert FETCH.list_shaping_terms() == ["walking distance", "exploration", "collision", "subgoal"]
    assert ObjectNavTask(reward="sparse", goals=["bed"]).list_shaping_terms() == []
    assert NavigationTask("apartment", distance="straight").list_shaping_terms() == ["straight distance"]


def test_the_sparse_return_is_the_pick_up_the_success_and_the_steps():
    results = EpisodeSet.from_task(FetchTask(reward="sparse", image_size=IMAGE_SIZE), 0, 8).play(select_expert_actions)
    np.testing.assert_allclose(results.reward, [15 - 0.02 * len(actions) for actions in results.actions])


def test_a_wrong_pick_up_fails_and_is_not_relabelled():
    simulator, _ = reset_simulator(FETCH, [0])
    world, targets = simulator.get_world_state(0), simulator.get_mission(0).subgoals[0].objects
    other = next(index for index in world.portable_objects if index not in targets)
    steps = [take_step(simulator, action) for action in plan_actions(0, lambda _: [Subgoal("pick_up", [other])])]
    assert steps[-1]["terminated"] and not steps[-1]["success"] and not any(step["terminated"] for step in steps[:-1])
    assert simulator.achieved(ENV_0)[0] == world.object_names[other]
    assert simulator.hindsight(ENV_0, steps[-1]["reward"][None])["target"][0] == NO_INDEX


def test_a_wrong_placement_fails_and_is_relabelled_unless_it_is_the_source_or_a_new_pair():
    seeds = FETCH.goals.index("mug to sofa") + len(FETCH.goals) * np.arange(20)
    batch, _ = reset_simulator(FETCH, seeds)
    seed = next(seed for index, seed in enumerate(seeds) if "bookshelf" in batch.get_world_state(index).object_names)
    simulator, _ = reset_simulator(FETCH, [seed])
    world, (pick_up, put_on) = simulator.get_world_state(0), simulator.get_mission(0).subgoals
    mug, outcomes = pick_up.objects[0], set()
    for receptacle in set(world.receptacles) - set(put_on.objects):
        simulator.reset(ENV_0, ENV_0 + seed)
        subgoals, relabelled_rewards = [Subgoal("pick_up", [mug]), Subgoal("put_on", [receptacle])], []
        for action in plan_actions(seed, lambda _, subgoals=subgoals: subgoals):
            step = take_step(simulator, action)
            labels = simulator.hindsight(ENV_0, step["reward"][None])
            relabelled_rewards.append(labels["rewards"][0])
        goal = f"mug to {world.object_names[receptacle]}"
        outcome = "source" if receptacle == world.object_parents[mug] else "listed" if goal in FETCH.goals else "new"
        assert step["terminated"] and not step["success"] and step["reward"] == pytest.approx(-0.02)
        assert labels["goal"][0] == (goal if outcome == "listed" else "")
        if outcome == "listed":
            rewards = np.array(relabelled_rewards)[:, labels["target"][0]]
            assert labels["mission"][0] == FETCH.targets[goal] and rewards[rewards > 2] == pytest.approx([4.98, 9.98])
        outcomes.add(outcome)
    assert outcomes == {"source", "listed", "new"}


def test_real_miniworld_gives_the_same_poses_rewards_and_close_pixels_while_carrying():
    task, errors, depth_errors, rng = FetchTask(depth=True), [], [], np.random.default_rng(0)
    simulator = task.simulator(1)
    with closing(task.replace(backend="miniworld").simulator(1)) as reference:
        for seed in range(2):
            simulator.reset(ENV_0, ENV_0 + seed), reference.reset(ENV_0, ENV_0 + seed)
            step = {"terminated": False}
            while not step["terminated"]:
                action = simulator.expert_action(ENV_0)[0] if rng.random() < 0.9 else FORWARD
                step, reference_step = take_step(simulator, action), take_step(reference, action)
                assert step["reward"] == pytest.approx(reference_step["reward"]) and not step["truncated"]
                np.testing.assert_allclose(simulator.state.pose, reference.state.pose, atol=1e-9)
                errors.append(abs(step["image"].astype(int) - reference_step["image"]))
                depth_errors.append(abs(step["depth"] / reference_step["depth"] - 1))
            assert step["success"] and reference_step["success"]
            np.testing.assert_allclose(simulator.state.object_poses, reference.state.object_poses, atol=1e-9)
    assert np.mean(errors) < 3 and np.mean(np.max(errors, axis=-1) > 32) < 0.02
    assert np.array(errors)[:, 20:, 30:].mean() < 3  # where the held object is
    assert (np.array(depth_errors)[:, 20:, 30:] > 0.05).mean() < 0.02


def test_a_copy_of_an_environment_that_holds_an_object_continues_identically():
    env = gymnasium.make("lgrl/Fetch-v0", image_size=IMAGE_SIZE).unwrapped
    env.reset(seed=0, options={"goal": "Book to Armchair"})
    while env.get_world_state().held_object is None:
        env.step(env.get_expert_action())
    copied_env, info = copy.deepcopy(env), {}
    while not info:
        action = env.get_expert_action()
        np.testing.assert_equal(copied_env.step(action), step := env.step(action))
        info = step[-1]
    assert info == {"is_success": True, "reached": "book to armchair"}


def test_a_users_sampler_can_move_two_objects_and_then_stop():
    def create_subgoals(world):
        if len(world.portable_objects) < 2:
            return None
        first, second = ([Subgoal("pick_up", [index])] for index in world.portable_objects[:2])
        put_on = [Subgoal("put_on", world.receptacles[-1:])]
        return [*first, *put_on, *second, *put_on, Subgoal("stop_at", rooms=[0])]

    def check_final_world(time_step):
        for env_index in time_step.env_indices if time_step.is_last else ():
            world = time_step.simulator.get_world_state(env_index)
            objects = world.portable_objects[:2]
            assert [world.object_parents[index] for index in objects] == world.receptacles[-1:] * 2
            assert math.dist(*world.object_positions[objects]) > 0.1

    sampler = make_sampler(create_subgoals, uses_stop=True)
    task = HomesTask(catalogue="tabletop", max_steps=800, image_size=IMAGE_SIZE, mission_sampler=sampler)
    results = EpisodeSet.from_task(task, 0, 10).play(select_expert_actions, check_final_world)
    assert task.actions[3:] == ("stop", "interact") and results.success.all()
    assert all([action for action in actions if action > FORWARD] == [4, 4, 4, 4, 3] for actions in results.actions)


def pick_up_first(world):
    return Subgoal("pick_up", world.portable_objects[:1])


@pytest.mark.parametrize(
    ("create_subgoals", "message"),
    [
        (lambda world: [Subgoal("pick_up", rooms=[0])], "Subgoal.rooms must be empty if Subgoal.action is 'pick_up'"),
        (lambda world: [Subgoal("pick_up", [0])], r"subgoals\[0\].objects has 0 .* world.portable_objects"),
        (lambda world: [Subgoal("put_on", world.receptacles)], r"subgoals\[0\].action is 'put_on', .* alternate"),
        (lambda world: [pick_up_first(world), Subgoal("pick_up", world.portable_objects[1:])], "must alternate"),
        (lambda world: [pick_up_first(world), Subgoal("put_on", world.portable_objects[1:])], "world.receptacles"),
        (lambda world: [pick_up_first(world), Subgoal("go_to", world.portable_objects)], "an earlier 'pick_up'"),
    ],
)
def test_an_impossible_sequence_of_interactions_is_reported(create_subgoals, message):
    with pytest.raises(UserError, match=message):
        reset_simulator(FETCH.replace(mission_sampler=make_sampler(create_subgoals)()), [0])


@pytest.mark.parametrize(
    ("uses_interact", "message"), [(False, "`uses_interact = True`"), (True, r"portable_objects, which is \[\]")]
)
def test_a_pick_up_needs_the_action_and_a_world_with_portable_objects(uses_interact, message):
    sampler = make_sampler(lambda world: [Subgoal("pick_up", [0])], uses_interact=uses_interact)
    with pytest.raises(UserError, match=message):
        reset_simulator(NavigationTask("v1", IMAGE_SIZE, mission_sampler=sampler), [0])


def test_a_users_catalogue_marks_portable_objects_and_receptacles(tmp_path):
    (path := tmp_path / "shed.yaml").write_text(SHED)
    task = FetchTask((2, 3), catalogue=str(path), image_size=IMAGE_SIZE)
    task.require_trainable()
    assert set(task.goals) == {"can to bench", "can to crate", "ball to bench"}
    assert task.variants()["new pairs"].goals == ("ball to crate",)
    assert EpisodeSet.from_task(task, 0, 30).play(select_expert_actions).success.all()
    path.write_text("extends: tabletop\noverrides: {Teddy Bear: {portable: true, scale: 0.6}, mug: {portable: false}}")
    catalogue = load_catalogue(serialise_catalogue(str(path)))
    assert catalogue.objects["teddy bear"].portable and "mug" not in catalogue.new_pairs and catalogue.new_pairs
    assert not load_catalogue("household").objects["mug"].portable and CATALOGUE.objects["mug"].portable


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("shed, portable", "shed, receptacle: true, portable", "objects.can: portable and receptacle cannot both"),
        ("colours: red", "surface: {size: [1, 1], at: [0, 1, 0]}", "objects.can: surface needs receptacle: true"),
        ("[shed, yard], receptacle", "yard, receptacle", "objects.can: it is portable, but its room 'shed' has no"),
        ("[0.3, 0.4, 0.3]", "[0.3, 1, 0.3]", "objects.can: it is portable, and its longest side is 1.00 m"),
        ("[0.7, 0.7, 0.7]", "[0.7, 2, 0.7]", "objects.crate: its surface is 2.00 m high"),
        ("crate: {", "crate: {surface: {size: [0.5, 0.5], at: [1, 0.7, 0]}, ", "objects.crate.surface: it extends"),
        ("CRATE", "can", "new_pairs.ball: Unknown receptacle 'can'"),
        ("Ball: CRATE", "bench: crate", "new_pairs: Unknown portable object 'bench'"),
        ("new_pairs: {Ball: CRATE}", "overrides: {bal: {usual: true}}", "overrides: Unknown object 'bal'"),
        (SHED, "extends: household", "catalogue has nothing to fetch"),
    ],
)
def test_a_catalogue_error_about_portable_objects_names_its_key(old, new, message, tmp_path):
    (path := tmp_path / "shed.yaml").write_text(SHED.replace(old, new))
    with pytest.raises(UserError, match=message):
        FetchTask(catalogue=str(path))


def test_a_goal_that_fits_no_home_is_rejected_before_training():
    with pytest.raises(UserError, match=r"No home can be drawn for the goal '.* to .*'\. Raise task\.clutter"):
        FetchTask(rooms=(2, 2), clutter=1).require_trainable()
