"""Users' mission samplers, the subgoal actions, and the world state."""

import copy
import pickle
import runpy
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from numba import njit
from numba.core.errors import NumbaError
from samplers import AnyObject, FixedSubgoals, RoomThenObject

from lgrl.envs.episodes import EpisodeSet, make_random_actor, select_expert_actions
from lgrl.envs.navigation import HomesTask, Mission, MissionSampler, NavigationTask, ObjectNavTask, Subgoal
from lgrl.envs.navigation.compiling import rule
from lgrl.envs.navigation.scene_file import load_scene
from lgrl.envs.navigation.state import FORWARD, LEFT, STOP
from lgrl.envs.task import FIRST_TEST_SEED
from lgrl.errors import UserError
from lgrl.evaluation.metrics import score_results

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
EXAMPLE_PATH = DOCS_DIRECTORY / "examples/my_missions.py"
ENV_0, IMAGE_SIZE = np.zeros(1, np.int64), (16, 16)
OBJECT_NAV = ObjectNavTask(image_size=IMAGE_SIZE)


def make_sampler(function, **attributes):
    return type("Custom", (MissionSampler,), {"sample_mission": lambda self, world, rng: function(world), **attributes})


def reset_simulator(task, num_envs=1, first_seed=0):
    simulator = task.simulator(num_envs)
    return simulator, simulator.reset(np.arange(num_envs), first_seed + np.arange(num_envs))


def take_step(simulator, action):
    return {key: values[0] for key, values in simulator.step(ENV_0, np.array([action])).items()}


def test_the_docs_example_is_short_and_its_expert_ends_left_of_the_landmark():
    source = EXAMPLE_PATH.read_text()
    assert len(source.splitlines()) < 30 and source in (DOCS_DIRECTORY / "missions.md").read_text()
    task = NavigationTask("attributes", IMAGE_SIZE, mission_sampler=runpy.run_path(EXAMPLE_PATH)["LeftOfCone"])
    cross_products = []

    def check_final_position(time_step):
        for env_index, text in (
            zip(time_step.env_indices, time_step.observation["mission"], strict=True) if time_step.is_last else ()
        ):
            world = time_step.simulator.get_world_state(env_index)
            (landmark,) = (index for index, name in enumerate(world.object_names) if name.endswith(text.split()[-1]))
            reached = np.linalg.norm(world.object_positions - world.agent_position, axis=1).argmin()
            (x, z), (reached_x, reached_z) = world.object_positions[[landmark, reached]] - 4.5  # from the start
            cross_products.append(z * reached_x - x * reached_z)

    results = EpisodeSet.from_task(task, FIRST_TEST_SEED, 300).play(select_expert_actions, check_final_position)
    assert results.success.mean() >= 0.99 and min(cross_products) > 0
    assert (
        "go to the object left of the cone" in results.per_goal and 0.7 < score_results(results)["path_efficiency"] < 1
    )


@pytest.mark.parametrize(
    "make_task",
    [
        lambda sampler: NavigationTask("apartment", IMAGE_SIZE, mission_sampler=sampler),
        lambda sampler: NavigationTask("apartment", IMAGE_SIZE, "straight", mission_sampler=sampler),
        lambda sampler: HomesTask(max_steps=400, image_size=IMAGE_SIZE, mission_sampler=sampler),
    ],
    ids=["walking", "straight", "homes"],
)
def test_the_expert_completes_a_room_and_then_an_object_in_every_kind_of_world(make_task):
    task, visited_rooms = make_task("samplers.RoomThenObject"), [set() for _ in range(20)]

    def record_rooms(time_step):
        for env_index, episode in zip(time_step.env_indices, time_step.episode_indices, strict=True):
            if time_step.simulator.missions.subgoal_index[env_index] and not visited_rooms[episode]:
                world = time_step.simulator.get_world_state(env_index)
                visited_rooms[episode].add(world.room_names[world.agent_room])

    results = EpisodeSet.from_task(task, 0, 20).play(select_expert_actions, record_rooms)
    assert results.success.all() and (results.final["achieved"] == results.goal).all()
    assert all(actions.index(STOP) == len(actions) - 1 for actions in results.actions)
    assert all(
        f"the {room}, then" in text for (room,), text in zip(visited_rooms, results.final["mission"], strict=True)
    )
    ratios = task.shortest_paths(results.episodes.seeds, results.goal) / results.final["walked"]
    assert ratios.max() < 1.25 and ratios.mean() > 0.65


def test_a_shortest_path_continues_from_the_end_of_the_previous_subgoal():
    scene = {"rooms": {"hall": {"x": [0, 20], "z": [0, 4]}}, "start": {"x": [6, 6], "z": [2, 2]}, "rules": {"reach": 1}}
    scene["objects"] = {name: {"mesh": "cone", "at": [x, 2]} for name, x in (("west", 2), ("east", 18), ("far", 19))}
    sampler = FixedSubgoals(Subgoal("go_to", [0]), Subgoal("go_to", [1, 2]))
    simulator, _ = reset_simulator(NavigationTask(scene, IMAGE_SIZE, mission_sampler=sampler))
    assert simulator.compute_shortest_path(0) == pytest.approx(3 + 14, abs=0.11)


def test_masks_cover_200_objects():
    positions = [[2 + 2 * (index % 20), 4 + 2 * (index // 20)] for index in range(200)]
    scene = {
        "rooms": {"hall": {"x": [0, 42], "z": [0, 24]}},
        "start": {"x": [1, 1], "z": [1, 1]},
        "rules": {"reach": 0.5, "solid": 0},
    }
    scene["objects"] = {f"cone {index}": {"mesh": "box_red", "at": at} for index, at in enumerate(positions)}
    targets = [63, 64, 127, 199]
    task = NavigationTask(scene, IMAGE_SIZE, "straight", mission_sampler=FixedSubgoals(Subgoal("go_to", targets)))
    (simulator, _), successful = reset_simulator(task), []
    for index, position in enumerate(positions):
        simulator.state.pose[0, :2] = position
        successful += [index] * take_step(simulator, LEFT)["success"].item()
    assert successful == targets == simulator.get_target_slots(0)


@pytest.mark.parametrize("task_class", [HomesTask, NavigationTask])
def test_indices_count_only_the_objects_that_are_present(task_class):
    settings = {"scene": load_scene("v1").model_dump() | {"draw": 2}} if task_class is NavigationTask else {}
    task = task_class(image_size=IMAGE_SIZE, mission_sampler=AnyObject, **settings)
    simulator, first = reset_simulator(task, 30)
    worlds = list(map(simulator.get_world_state, range(30)))
    assert min(len(world.object_names) for world in worlds) < simulator.state.mesh_ids.shape[1]
    for env_index, world in enumerate(worlds):
        (slot,), (index,) = simulator.get_target_slots(env_index), simulator.get_mission(env_index).subgoals[0].objects
        assert first["mission"][env_index] == f"find the {simulator.get_slot_names(env_index)[slot]}"
        np.testing.assert_array_equal(world.object_positions[index], simulator.state.object_poses[env_index, slot, :2])


def test_an_episode_depends_only_on_its_seed_when_worlds_are_rejected():
    task = HomesTask(image_size=IMAGE_SIZE, mission_sampler=RoomThenObject)
    simulator, batch = reset_simulator(task, 12)
    for seed in range(12):
        single = simulator.reset(ENV_0 + 5, ENV_0 + seed)
        assert single["mission"][0] == batch["mission"][seed] and (single["image"][0] == batch["image"][seed]).all()


def test_overriding_relabel_mission_enables_hindsight():
    assert "hindsight" not in HomesTask(mission_sampler=RoomThenObject).privileged
    task = NavigationTask("v1", IMAGE_SIZE, mission_sampler=AnyObject)
    (simulator, _), env_indices, relabelled_count = reset_simulator(task, 60), np.arange(60), 0
    for _ in range(8):
        step = simulator.step(env_indices, np.full(len(env_indices), FORWARD))
        labels, is_wrong = simulator.hindsight(env_indices, step["reward"]), step["terminated"] & ~step["success"]
        assert ((labels["target"] >= 0) == is_wrong).all() and "hindsight" in task.privileged
        assert (labels["mission"] == "find the " + simulator.achieved(env_indices))[is_wrong].all()
        env_indices, relabelled_count = env_indices[~step["terminated"]], relabelled_count + is_wrong.sum()
    assert relabelled_count >= 10


def test_objectnav_with_the_homes_catalogue_has_their_episodes_and_succeeds_only_by_stopping():
    homes = EpisodeSet.from_task(HomesTask(image_size=IMAGE_SIZE), 0, 100).play(select_expert_actions)
    episodes = EpisodeSet.from_task(ObjectNavTask(catalogue="household", image_size=IMAGE_SIZE), 0, 100)
    results = episodes.play(select_expert_actions)
    assert OBJECT_NAV.actions == ("left", "right", "forward", "stop") and results.success.mean() >= 0.99
    solved = np.flatnonzero(homes.success)  # for `stop_at`, the expert also recovers from the cycles of the others
    assert len(solved) >= 99 and all(results.actions[index] == [*homes.actions[index], STOP] for index in solved)
    np.testing.assert_allclose(results.reward[solved], homes.reward[solved] - 0.02)
    never_stops = episodes.play(
        lambda time_step: np.where((actions := select_expert_actions(time_step)) == STOP, LEFT, actions)
    )
    assert never_stops.final["truncated"].all() and episodes.play(make_random_actor(OBJECT_NAV)).success.mean() < 0.02


def test_a_wrong_stop_fails_and_is_relabelled_as_a_success_for_the_object_there():
    guide, first = reset_simulator(OBJECT_NAV, first_seed=1)
    other_index = next(
        index for index, name in enumerate(guide.get_world_state(0).object_names) if name != first["goal"][0]
    )
    guide_task = ObjectNavTask(image_size=IMAGE_SIZE, mission_sampler=FixedSubgoals(Subgoal("stop_at", [other_index])))
    route, (simulator, _) = (
        EpisodeSet.from_task(guide_task, 1, 1).play(select_expert_actions),
        reset_simulator(OBJECT_NAV, first_seed=1),
    )
    for action in route.actions[0]:
        step = take_step(simulator, action)
        labels = simulator.hindsight(ENV_0, step["reward"][None])
        assert step["terminated"] == (action == STOP) == (labels["target"][0] >= 0) and not step["success"]
    assert action == STOP and labels["goal"][0] == simulator.achieved(ENV_0)[0] == route.final["achieved"][0]
    assert (step["reward"], labels["rewards"][0, labels["target"][0]]) == pytest.approx((-0.02, 9.98))


def test_passing_a_wrong_object_does_not_end_a_stop_at_in_a_scene():
    simulator, _ = reset_simulator(NavigationTask("v1", mission_sampler=FixedSubgoals(Subgoal("stop_at", [0]))))
    simulator.state.pose[0, :2] = simulator.state.object_poses[0, 1, :2]
    assert not take_step(simulator, LEFT)["terminated"]
    step = take_step(simulator, STOP)
    assert (step["terminated"], step["success"], step["reward"]) == (True, False, pytest.approx(-1.01))


def test_miniworld_gives_the_same_poses_and_rewards_with_stop():
    task = NavigationTask("apartment", IMAGE_SIZE, mission_sampler=RoomThenObject)
    with closing(task.replace(backend="miniworld").simulator(1)) as reference:
        reference.reset(ENV_0, ENV_0)
        simulator, step = reset_simulator(task)[0], {"terminated": False}
        while not step["terminated"]:
            step = take_step(simulator, action := simulator.expert_action(ENV_0)[0])
            assert take_step(reference, action)["reward"] == pytest.approx(step["reward"])
            np.testing.assert_allclose(reference.get_poses(ENV_0), simulator.get_poses(ENV_0), atol=1e-5)
    assert action == STOP and step["success"]


GO_TO_0 = Subgoal("go_to", [0])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda world: "go", "Custom.sample_mission: The return value must be a Mission or None, got 'go'"),
        (lambda world: Mission(3, [GO_TO_0]), "Custom.sample_mission: Mission.text must be a string"),
        (lambda world: Mission(" ", [GO_TO_0]), "Mission.text"),
        (lambda world: Mission("go", GO_TO_0), "Mission.subgoals must be a list"),
        (lambda world: Mission("go", []), "Mission.subgoals must be a list of 1 to 8"),
        (lambda world: Mission("go", [GO_TO_0] * 9), "Mission.subgoals must be a list of 1 to 8"),
        (lambda world: Mission("go", [GO_TO_0, 1]), r"Mission.subgoals\[1\] must be a Subgoal"),
        (lambda world: Mission("go", [GO_TO_0], goal=1), "Mission.goal"),
        (lambda world: Mission("go", [GO_TO_0], kind="easy"), "Mission.kind"),
        (
            lambda world: Mission("go", [Subgoal("goto", [0])]),
            "Subgoal.action must be one of 'go_to', 'stop_at', 'pick_up', 'put_on'",
        ),
        (lambda world: Mission("go", [Subgoal("stop_at", [0])]), "Subgoal.action .* `uses_stop = True`"),
        (lambda world: Mission("go", [Subgoal("go_to", 0)]), "Subgoal.objects must be a list of integer indices"),
        (lambda world: Mission("go", [Subgoal("go_to", ["tree"])]), "Subgoal.objects must be"),
        (lambda world: Mission("go", [Subgoal("go_to", [-1])]), "Subgoal.objects must be"),
        (lambda world: Mission("go", [Subgoal("go_to", world.object_rooms == 0)]), "Subgoal.objects must be"),
        (
            lambda world: Mission("go", [Subgoal("go_to", [4])]),
            r"Subgoal.objects is \[4\], but the world has 4 objects",
        ),
        (lambda world: Mission("go", [Subgoal("go_to", rooms=[1])]), r"Subgoal.rooms is \[1\], but the world has 1"),
        (lambda world: Mission("go", [Subgoal("go_to")]), "Subgoal.objects and Subgoal.rooms are both empty"),
        (lambda world: None, "Custom.sample_mission returned None, .* for 10,000 worlds"),
    ],
)
def test_an_invalid_return_value_is_reported_with_its_field(function, message):
    with pytest.raises(UserError, match=message):
        reset_simulator(NavigationTask("v1", IMAGE_SIZE, mission_sampler=make_sampler(function)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mission_sampler": "samplers.Missing"}, "Cannot import samplers.Missing"),
        ({"mission_sampler": "pathlib.Path"}, "must be a MissionSampler"),
        ({"mission_sampler": 3}, "mission_sampler must be a MissionSampler or its class path"),
        ({"mission_sampler": MissionSampler}, "must define sample_mission"),
        ({"mission_sampler": make_sampler(None, __init__=lambda self, radius: None)}, "missing .* 'radius'"),
        ({"mission_sampler": AnyObject, "goals": ["tree"]}, "--goals does not apply"),
    ],
)
def test_an_invalid_sampler_setting_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        gymnasium.make("lgrl/NavV1-v0", **settings)


def test_a_sampler_with_its_own_randomness_is_refused_for_training():
    rng = np.random.default_rng(0)
    sampler = make_sampler(lambda world: Mission(f"go {rng.integers(9)}", [GO_TO_0]))
    with pytest.raises(UserError, match="different missions for the same seed"):
        NavigationTask(mission_sampler=sampler).require_trainable()


def test_a_rare_word_needs_list_texts_only_for_tokens():
    def create_mission(world):
        return Mission("go to the Zebra!" if world.seed == 7 else "go to the tree", [GO_TO_0])

    def reset_env(mission_form, **attributes):
        env = gymnasium.make(
            "lgrl/NavV1-v0", mission=mission_form, mission_sampler=make_sampler(create_mission, **attributes)
        )
        assert env.reset(options={"episode": 7})[0] in env.observation_space

    reset_env("text")
    reset_env("tokens", list_texts=lambda self: ["zebra"])
    with pytest.raises(UserError, match="list_texts"):
        reset_env("tokens")


@pytest.mark.parametrize("name", ["Apartment", "Mixed", "ObjectNav"])
def test_a_gymnasium_env_offers_a_detached_world_state_and_the_experts_action(name):
    env = gymnasium.make(f"lgrl/{name}-v0", image_size=IMAGE_SIZE).unwrapped
    for method in (env.get_world_state, env.get_expert_action):
        with pytest.raises(ResetNeeded):
            method()
    env.reset(seed=0)
    world, info = env.get_world_state(), {}
    while not info:
        before, action = env.get_world_state(), env.get_expert_action()
        *_, info = env.step(action)
        if env.action_names[action] == "forward":
            direction = np.cos(before.agent_heading), -np.sin(before.agent_heading)
            offset = env.get_world_state().agent_position - before.agent_position
            np.testing.assert_allclose(offset / np.linalg.norm(offset), direction, atol=1e-9)
    assert info["is_success"] and (world.agent_position != env.get_world_state().agent_position).any()
    world = pickle.loads(pickle.dumps(world))
    assert len(world.object_names) == len(world.object_positions) == len(world.object_attributes) > 0
    bounds = world.room_bounds[world.object_rooms]
    assert ((bounds[:, ::2] < world.object_positions) & (world.object_positions < bounds[:, 1::2])).all()
    if name == "Mixed":
        assert ["{size} {colour} {shape}".format(**entry) for entry in world.object_attributes] == world.object_names
    if name == "ObjectNav":
        for object_name, attributes, room in zip(
            world.object_names, world.object_attributes, world.object_rooms, strict=True
        ):
            kind = env.task.world.catalogue.objects[object_name]
            assert world.room_names[room] in kind.rooms and attributes.get("colour", kind.colours[0]) in kind.colours


def test_the_arm_has_an_expert_and_no_world_state():
    with gymnasium.make("lgrl/ArmR1-v0", image_size=IMAGE_SIZE) as env:
        env.reset(seed=0)
        assert env.unwrapped.get_expert_action().shape == (len(env.unwrapped.action_names),)
        with pytest.raises(UserError, match="Only navigation tasks"):
            env.unwrapped.get_world_state()


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"]
)
def test_a_copy_of_a_vector_env_with_a_sampler_continues_identically(duplicate):
    envs = gymnasium.make_vec("lgrl/Homes-v0", 4, image_size=IMAGE_SIZE, mission_sampler="samplers.RoomThenObject")
    envs.reset(seed=0)
    for _ in range(20):
        envs.step(envs.get_expert_actions())
    copied_envs, success_count = duplicate(envs), 0
    for _ in range(80):
        actions = envs.get_expert_actions()
        np.testing.assert_equal(copied_envs.step(actions), step := envs.step(actions))
        success_count += np.sum(step[-1].get("is_success", 0))
    assert success_count >= 2 and len(copied_envs.get_world_states()) == 4


def test_poses_are_float32_with_a_wrapped_heading():
    simulator, _ = reset_simulator(task := NavigationTask("v1", IMAGE_SIZE), 3)
    env_indices = np.array([2, 0])
    for _ in range(20):
        simulator.step(env_indices, np.full(2, LEFT))
    poses, expected = simulator.get_poses(env_indices), simulator.state.pose[env_indices]
    assert "pose" in task.privileged and poses.dtype == np.float32 and (abs(poses[:, 2]) <= np.pi).all()
    np.testing.assert_allclose(poses[:, :2], expected[:, :2])
    np.testing.assert_allclose(np.exp(1j * poses[:, 2]), np.exp(1j * expected[:, 2]), atol=1e-6)


def test_a_rule_that_allocates_does_not_compile():
    allocate = rule(lambda count: np.zeros(count)[0])
    with pytest.raises((NumbaError, RuntimeError), match="NRT"):
        njit(lambda: allocate(3))()
