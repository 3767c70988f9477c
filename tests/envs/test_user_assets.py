"""User-supplied meshes and textures."""

import io
import shutil
from contextlib import closing
from importlib.resources import files

import numpy as np
import pytest
import trimesh
from PIL import Image

from lgrl.envs import user_assets
from lgrl.envs.navigation import HomesTask, NavigationTask, asset_files
from lgrl.envs.navigation.mesh_loading import load_mesh
from lgrl.envs.navigation.scene import Appearance
from lgrl.envs.navigation.scene_file import load_scene, serialise_scene
from lgrl.envs.navigation.simplify import compute_areas
from lgrl.errors import UserError

# Quads without normals: a red front, and a right side whose texture, green above and blue below, is halved by Kd.
CORNER = """mtllib corner.mtl
v 0 0 1
v 1 0 1
v 1 2 1
v 0 2 1
v 1 0 0
v 1 2 0
vt 0 0
vt 1 0
vt 1 1
vt 0 1
usemtl paint
f 1 2 3 4
usemtl paper
f 2/1 5/2 6/3 3/4
"""
MATERIALS = "newmtl paint\nKd 1 0 0\nnewmtl paper\nKd 0.5 0.5 0.5\nmap_Kd images\\paper.png\n"
ROOM = "rooms: {a: {x: [0, 5], z: [0, 4], wall: images/paper.png}}\nstart: {x: [1, 1], z: [2, 2]}\n"


@pytest.fixture
def directory(tmp_path):
    (directory := tmp_path / "my things" / "images").mkdir(parents=True)
    Image.fromarray(np.array([[[0, 255, 0]] * 30] * 20 + [[[0, 0, 255]] * 30] * 20, np.uint8)).save(
        directory / "paper.png"
    )
    for name, text in {"corner.obj": CORNER, "corner.mtl": MATERIALS}.items():
        (directory.parent / name).write_text(text)
    (directory.parent / "scene.yaml").write_text(ROOM + "objects: {corner: {at: [4, 2], mesh: corner.obj}}")
    return directory.parent


def load_triangles(path):
    return np.load(io.BytesIO(user_assets.get_content(asset_files.prepare_asset(path))))


def test_quads_materials_and_textures_become_coloured_triangles(directory):
    corners, _, _, colours, *_ = load_mesh(Appearance(mesh=str(directory / "corner.obj"), height=1))
    np.testing.assert_allclose(
        [corners.min(axis=(0, 1)), corners.max(axis=(0, 1))], [[-0.25, 0, -0.25], [0.25, 1, 0.25]]
    )
    np.testing.assert_allclose(compute_areas(corners) @ colours / 2, [0.5, 0.125, 0.125], atol=0.005)  # both sides
    assert corners[colours[:, 1] > 0.45, :, 1].min() >= 0.49
    z_up_mesh = load_mesh(Appearance(mesh=str(directory / "corner.obj"), height=1, up="Z"))
    np.testing.assert_allclose(np.ptp(z_up_mesh.corners, axis=(0, 1)), [1, 1, 2])
    np.testing.assert_allclose(z_up_mesh.corners[z_up_mesh.colours[:, 0] > 0.9, :, 1], 1)


def test_loading_ignores_bom_line_endings_and_whitespace(directory):
    expected = load_triangles(directory / "corner.obj")
    for name, text in {"corner.obj": CORNER, "corner.mtl": MATERIALS}.items():
        (directory / name).write_bytes(("\ufeff" + text.replace(" ", " \t").replace("\n", " \r\n\r\n  ")).encode())
    np.testing.assert_array_equal(load_triangles(directory / "corner.obj"), expected)


def test_a_large_gltf_scene_is_simplified_and_keeps_its_shape_and_colours(tmp_path):
    scene = trimesh.Scene()
    for index, colour in enumerate(([255, 0, 0], [0, 0, 255])):
        ball = trimesh.creation.icosphere(5 + index)
        ball.visual.vertex_colors = colour
        scene.add_geometry(ball, transform=trimesh.transformations.translation_matrix([0, 2 * index, 0]))
    scene.export(tmp_path / "balls.GLB", "glb")
    triangles = load_triangles(tmp_path / "balls.GLB")
    assert 1500 < len(triangles) <= asset_files.MAX_MESH_TRIANGLES
    np.testing.assert_allclose(compute_areas(triangles[:, :3]) @ triangles[:, 3], [np.pi / 4, 0, np.pi / 4], atol=0.05)
    assert triangles[triangles[:, 3, 0] > 0.9, :3, 1].max() < 0.52


@pytest.mark.parametrize("mesh", ["corner.obj", str(files("pybullet_data") / "duck.obj")], ids=["corner", "duck"])
def test_back_ends_match_for_user_assets(mesh, directory):
    (path := directory / "scene.yaml").write_text(
        ROOM + f"objects: {{it: {{at: [3, 2], mesh: '{mesh}', height: 1.2}}}}"
    )
    task, env_indices, errors = NavigationTask(str(path)), np.zeros(1, int), []
    batched = task.simulator(1)
    with closing(task.replace(backend="miniworld").simulator(1)) as reference:
        for seed in range(24):
            actual, expected = (
                simulator.reset(env_indices, env_indices + seed)["image"].astype(int)
                for simulator in (batched, reference)
            )
            assert abs(actual - expected).mean() < 4
            errors.extend(abs(actual - expected)[batched.render_masks(env_indices) == 0])
    assert len(errors) > 300 and np.mean(errors) < 10


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("corner.obj", None, r"looks.1.mesh: cannot read .*corner.obj: No such file"),
        ("corner.obj", b"\x00\x01 no mesh", "corner.obj is broken"),
        ("corner.obj", b"v 0 0 0\nv 1 0 0\nv 0 0 1\nf 1 2 9\n", "corner.obj is broken"),
        ("corner.obj", b"v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "has no surface"),
        ("corner.mtl", None, "needs corner.mtl, which is missing"),
        ("corner.mtl", b"newmtl paper\nmap_Kd corner.obj.png", "needs corner.obj.png"),
        ("images/paper.png", b"\x89PNG", r"rooms.a.wall: .*paper.png is broken"),
        ("scene.yaml", ROOM.encode() + b"objects: {a: {at: [4, 2], mesh: a.fbx}}", "must end in .obj or .gltf or .glb"),
    ],
)
def test_the_error_names_a_missing_or_corrupt_file(name, content, message, directory):
    (directory / name).write_bytes(content) if content else (directory / name).unlink()
    with pytest.raises(UserError, match=message):
        load_scene(directory / "scene.yaml")


@pytest.mark.parametrize(
    ("limit", "value"), [("sources.MAX_FILE_BYTES", 100), ("surface.MAX_TRIANGLES", 3), ("sources.MAX_IMAGE_SIDE", 32)]
)
def test_an_oversized_file_is_refused(limit, value, directory, monkeypatch):
    monkeypatch.setattr(f"lgrl.envs.navigation.mesh_formats.{limit}", value)
    with pytest.raises(UserError, match="over the limit"):
        asset_files.prepare_asset(directory / "corner.obj")


@pytest.mark.parametrize("kind", ["scene", "catalogue"])
def test_a_run_stores_its_assets_and_can_be_moved(
    kind, directory, run_lgrl, run_expecting_error, monkeypatch, tmp_path
):
    objects = "objects: {box: {rooms: kitchen, mesh: corner.obj}}"
    (directory / "catalogue.yaml").write_text("rooms: {kitchen: {floors: images/paper.png}}\n" + objects)
    (directory / "scene.yaml").write_text(
        ROOM + "objects: {box: {at: [4, 2], mesh: corner.obj}}\nrules: {max_steps: 9}"
    )
    task = ["-c", "task/v1"] if kind == "scene" else ["-c", "task/homes", "--task.max_steps", 9]
    short_run_options = [
        "--steps",
        64,
        "--data.num_envs",
        4,
        "--data.validation_episodes",
        4,
        "--data.test_episodes",
        4,
    ]
    run_lgrl(
        "fit", *task, f"--task.{kind}", directory / f"{kind}.yaml", *short_run_options, "--run_dir", tmp_path / "run"
    )
    expected_score = run_lgrl("test", "--run_dir", tmp_path / "run", "--json").json
    shutil.rmtree(directory)
    moved_directory = (tmp_path / "run").rename(tmp_path / "moved")
    monkeypatch.setattr(user_assets, "_contents", {})
    assert run_lgrl("test", "--run_dir", moved_directory, "--json").json == expected_score
    run_lgrl("fit", "-c", moved_directory / "config.yaml", "--run_dir", tmp_path / "again")
    assert len(list((tmp_path / "again/assets").iterdir())) == 2
    monkeypatch.setattr(user_assets, "_contents", {})
    next(moved_directory.glob("assets/*.npy")).write_bytes(b"cut")
    assert "is missing from the run's assets directory, or damaged" in run_expecting_error(
        "test", "--run_dir", moved_directory
    )


def test_a_catalogue_scales_a_mesh_to_its_height(directory):
    text = "extends: household\nobjects: {corner: {rooms: kitchen, mesh: corner.obj, height: 0.5, on_stand: true}}"
    (directory / "mine.yaml").write_text(text)
    np.testing.assert_allclose(
        HomesTask(catalogue=str(directory / "mine.yaml")).world.home_params.sizes[-1], [0.37, 1.1, 0.37]
    )


RUG = "v 0 0 0\nv 2 0 0\nv 2 0.01 1\nv 0 0.01 1\nf 1 2 3 4\n"


@pytest.mark.parametrize(
    ("position", "placement"),
    [("at: [4, 2], ", ""), ("", "places: [[4, 2]]"), ("", "scatter: {x: [3, 4], z: [1, 3], from_start: 2}")],
)
def test_a_flat_mesh_scaled_beyond_its_room_is_refused(position, placement, directory):
    (directory / "rug.obj").write_text(RUG)
    text = ROOM + f"objects: {{rug: {{{position}mesh: rug.obj, height: 0.8}}}}\n{placement}"
    (path := directory / "scene.yaml").write_text(text)
    with pytest.raises(UserError, match=r"objects.rug: height 0.8 scales its mesh to 16.0 × 8.0 m, .* rooms.a"):
        load_scene(path)
    path.write_text(text.replace("0.8", "0.1"))
    np.testing.assert_allclose(np.ptp(load_mesh(load_scene(path).appearances[0]).corners, axis=(0, 1)), [2, 0.01, 1])


def test_a_stored_scene_with_an_oversized_mesh_still_loads(directory):
    (directory / "rug.obj").write_text(RUG)
    (directory / "scene.yaml").write_text(ROOM + "objects: {rug: {at: [4, 2], mesh: rug.obj, height: 0.1}}")
    stored = serialise_scene(str(directory / "scene.yaml"))
    stored["objects"]["rug"]["looks"][0]["height"] = 0.8
    assert serialise_scene(stored) == stored
    assert np.ptp(NavigationTask(stored).world.meshes[0].corners[..., 0]) == pytest.approx(16)


def test_a_flat_mesh_in_a_catalogue_is_refused_with_its_footprint(directory):
    (directory / "rug.obj").write_text(RUG)
    (path := directory / "mine.yaml").write_text("rooms: {hall: }\nobjects: {rug: {rooms: hall, mesh: rug.obj}}")
    with pytest.raises(UserError, match=r"objects.rug is 16.0 × 8.0 m. Lower its height \(0.8\)"):
        HomesTask(catalogue=str(path)).require_trainable()
