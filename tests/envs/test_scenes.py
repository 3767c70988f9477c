import re
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from probes import compute_baseline_success_rate

from lgrl.envs.navigation import NavigationTask, assets
from lgrl.envs.navigation.scene_file import list_built_in_scenes, load_scene, serialise_scene
from lgrl.errors import UserError
from lgrl.files import read_yaml

FLAT = (Path(__file__).parents[2] / "docs/examples/flat.yaml").read_text()
UNUSUAL_NAMES = FLAT.replace("sofa", "no").replace("plant", "1984").replace("  desk:", "  책상 Café:")
SHORT_RUN_OPTIONS = ["--steps", 128, "--data.validation_episodes", 3, "--data.test_episodes", 3]


def shorten_episodes(text):
    return text.replace("objects:", "rules: {max_steps: 10}\nobjects:")


@pytest.fixture
def write_scene(tmp_path):
    def write_file(text):
        (tmp_path / "flat.yaml").write_bytes(text.encode())
        return str(tmp_path / "flat.yaml")

    return write_file


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("\n", "   \n").replace("é", "e\u0301"),
        lambda text: text.replace("rooms:\n", "Rooms:\n").replace("mesh: box_red", "Mesh: Box_Red"),
        lambda text: text.replace("[hall, study]", "[Hall, ' study']") + "\nplaces:\nagent:\n",
    ],
)
def test_loading_ignores_encoding_whitespace_and_case(transform, write_scene):
    scene = load_scene(write_scene(UNUSUAL_NAMES))
    assert list(scene.objects) == ["no", "1984", "책상 Café"]
    assert load_scene(write_scene(transform(UNUSUAL_NAMES))).model_dump() == scene.model_dump()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("study: {x: [5, 10]", "study: {x: [4, 10]", "rooms.study overlaps rooms.lounge"),
        ("at: [4, 1]", "at: [5, 1]", "objects.plant: [5, 1] is in a wall"),
        ("at: [4, 1]", "at: [40, 1]", "objects.plant: [40, 1] is in a wall or outside"),
        ("at: [4, 1]", "at: [1.2, 1]", "objects.plant collides with objects.sofa"),
        ("at: [4, 1], ", "", "objects.plant: `at` is required"),
        ("  - {rooms: [hall, study], span: [6.5, 8.3]}\n", "", "objects.desk is unreachable"),
        ("at: [4, 1]", "at: [2.4, 3.6]", "objects.sofa is unreachable"),
        ("plant:", "sofa:", "'sofa' is given twice"),
        ("plant:", "Sofa:", "'Sofa' is given twice"),
        ("water_1", "watr_1", "rooms.study.wall: Unknown texture 'watr_1'. Did you mean 'water_1'?"),
        ("mesh: tree", "mesh: ../tree", "Unknown mesh"),
        ("floor: marble_1", "flor: marble_1", "rooms.study: Unknown key 'flor'. Did you mean 'floor'?"),
        ("[hall, study]", "[hall, studdy]", "doors.2: Unknown room 'studdy'"),
        ("[6.5, 8.3]", "[6.5, 7]", "doors.2: the door between hall and study must be wider"),
        ("[6.5, 8.3]", "[3.5, 8.3]", "hall and study is not on two facing walls"),
        ("z: [4, 6.5]", "z: [6.5, 4]", "rooms.hall.z: must be [min, max] with min <= max, got [6.5, 4]"),
        ("z: [4, 6.5]", "z: [4, far]", "not 'far'"),
        ("z: [4, 6.5]", "z: [4, nan]", "rooms.hall.z"),
        ("z: [4, 6.5]", "z: [4, 900]", "limit of 200 m"),
        ("objects:", "agent: {step: 2}\nobjects:", "agent.step: must be at most twice agent.radius (0.4)"),
        ("objects:", "start: {x: [0, 10], z: [5, 5]}\nobjects:", "start: must lie in one room"),
        (
            "objects:",
            "scatter: {x: [1, 2], z: [5, 6], from_start: 9}\nobjects:\n  cat: {mesh: cone}",
            "scatter: the area is too small",
        ),
        ("objects:", "objects:\n" + "".join(f"  o{n}: {{mesh: cone}}\n" for n in range(200)), "at most 200"),
    ],
)
def test_the_error_names_the_invalid_entry(old, new, message, write_scene):
    assert old in FLAT
    with pytest.raises(UserError, match=re.escape(message)):
        load_scene(write_scene(FLAT.replace(old, new)))


def test_an_object_cannot_be_reached_through_a_wall(write_scene):
    closed = FLAT.replace("  - {rooms: [hall, study], span: [6.5, 8.3]}\n", "").replace("[8.6, 1.2]", "[8, 3.6]")
    with pytest.raises(UserError, match="desk is unreachable"):
        load_scene(write_scene(closed))


@pytest.mark.parametrize("name", [*list_built_in_scenes(), "flat"])
def test_serialisation_round_trips(name, write_scene):
    path = str(list_built_in_scenes()[name]) if name != "flat" else write_scene(UNUSUAL_NAMES)
    assert load_scene(serialise_scene(path)).model_dump() == load_scene(path).model_dump()


def test_serialisation_omits_unused_entries(write_scene):
    """Otherwise the config of a run from an earlier release would differ from its command's, and could not resume."""
    stored = serialise_scene(write_scene(FLAT))
    assert stored["objects"]["sofa"]["looks"] == [{"mesh": "box_red", "height": 0.8}]
    assert not {"draw", "missions"} & set(stored)


def test_the_expert_reaches_every_goal_and_no_episode_starts_within_reach(write_scene):
    task = NavigationTask(write_scene(FLAT + "  hat: {at: [5, 5.2], mesh: cone}"))
    assert compute_baseline_success_rate(task, 40, use_expert=True) == 1
    state = (simulator := task.simulator(500)).state
    simulator.reset(np.arange(500), np.arange(500))
    assert np.linalg.norm(state.pose[:, :2] - [5, 5.2], axis=1).min() >= 1.2


def test_back_ends_match_for_every_built_in_mesh(write_scene):
    appearances = ", ".join(f"{{mesh: {mesh}}}" for mesh in assets.MESH_NAMES)
    env_indices = np.zeros(1, int)
    for batch in np.array_split(appearances.split(", "), 3):
        text = "rooms: {a: {x: [0, 5], z: [0, 5]}}\nstart: {x: [1, 1], z: [2, 2]}\nagent: {turn: 90}\n"
        path = write_scene(text + f"objects: {{it: {{at: [3, 2], looks: [{', '.join(batch)}]}}}}")
        batched = NavigationTask(path).simulator(1)
        with closing(NavigationTask(path, backend="miniworld").simulator(1)) as reference:
            compared_ids = set()
            for seed in range(1000):
                image = batched.reset(env_indices, env_indices + seed)["image"]
                if (
                    abs(batched.state.pose[0, 2]) < 0.4
                    and (mesh_id := batched.state.mesh_ids[0, 0]) not in compared_ids
                ):
                    compared_ids.add(mesh_id)
                    assert (
                        abs(image.astype(int) - reference.reset(env_indices, env_indices + seed)["image"]).mean() < 5
                    ), batch[mesh_id]
                if len(compared_ids) == len(batch):
                    break
        assert len(compared_ids) == len(batch)


def test_shortest_paths_avoid_walls(write_scene):
    text = FLAT.replace("objects:", "start: {x: [9, 9], z: [1, 1]}\nrules: {distance: straight, reach: 1}\nobjects:")
    task = NavigationTask(write_scene(text.replace("[8.6, 1.2]", "[6, 1]")))
    env_indices, simulator = np.arange(2), task.simulator(2)
    simulator.reset(env_indices, env_indices * 0)
    simulator.step(env_indices, np.array([0, 2]))
    shortest, walked = task.shortest_paths(env_indices * 0, ["desk", "plant"]), simulator.report(env_indices)["walked"]
    path_through_doors = np.hypot(2.5, 3) + 3.2 + np.hypot(0.7, 3)
    assert shortest == pytest.approx([3 - 1, path_through_doors - 1], rel=0.08) and walked == pytest.approx([0, 0.5])


def test_a_run_stores_its_scene_with_names_as_strings(write_scene, run_lgrl, run_expecting_error, tmp_path):
    path = write_scene(text := shorten_episodes(UNUSUAL_NAMES))
    assert "책상 Café: office_desk" in run_lgrl("scene", path, "--out", tmp_path / "map.png").out
    assert Image.open(tmp_path / "map.png").height == 480
    short_run_options = [*SHORT_RUN_OPTIONS, "--run_dir", tmp_path / "run"]
    for _ in range(2):
        run_lgrl("fit", "--scene", path, *short_run_options)
    *other_lines, last_line = text.splitlines()
    write_scene("\n".join([*other_lines[:-1], last_line, other_lines[-1]]))
    assert "the order of task.scene.objects" in run_expecting_error("fit", "--scene", path, *short_run_options)
    Path(path).unlink()
    assert "Sentence" in read_yaml(tmp_path / "run/config.yaml")["encoder"]["class_path"]
    score = run_lgrl("test", "--run_dir", tmp_path / "run", "--json").json
    assert list(score["per_goal"]) == ["no", "1984", "책상 Café"]
    assert "goal: 책상 Café" in run_lgrl("play", tmp_path / "run", "책상 Café", "--episodes", 1).out


def test_an_object_is_reached_only_from_its_own_side_of_a_wall(write_scene):
    task = NavigationTask(
        write_scene(FLAT.replace("[8.6, 1.2]", "[5.6, 3.6]").replace("objects:", "rules: {solid: 0}\nobjects:"))
    )
    simulator, env_indices, successes = task.simulator(1), np.zeros(1, int), []
    # From its own room, through the wall to the hall, through the one to the lounge, and through the open door.
    positions = (6.2, 3.0), (5.6, 4.5), (4.5, 3.5), (6.7, 4.0)
    for position in positions:
        simulator.reset(env_indices, env_indices, task.goals[2:3])
        simulator.state.pose[0, :2] = position
        successes.append(simulator.step(env_indices, np.zeros(1, int))["success"].item())
    assert successes == [True, False, False, True]


def test_the_map_of_a_large_scene_has_bounded_peak_memory(write_scene, run_lgrl, tmp_path):
    objects = "".join(f"  o{n}: {{at: [{5 + n}, 5], mesh: cone}}\n" for n in range(3))
    path = write_scene("rooms: {a: {x: [0, 100], z: [0, 100]}}\nobjects:\n" + objects)
    run_lgrl("scene", "v1", "--out", tmp_path / "map.png")  # compiles
    tracemalloc.start()
    run_lgrl("scene", path, "--out", tmp_path / "map.png")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


@pytest.mark.parametrize("goals_argument", ["red, big,desk", '"Red,big", desk'])
def test_a_goal_may_have_a_comma_in_its_name(goals_argument, write_scene, run_lgrl, tmp_path):
    path = write_scene(shorten_episodes(FLAT.replace("sofa:", "'red, big':")))
    options = ["--scene", path, "-c", "encoder/onehot", "--goals", goals_argument, *SHORT_RUN_OPTIONS]
    run_lgrl("fit", *options, "--run_dir", tmp_path / "run")
    assert list(run_lgrl("test", "--run_dir", tmp_path / "run", "--json").json["per_goal"]) == ["red, big", "desk"]
