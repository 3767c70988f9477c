"""OBJ, MTL and glTF files yield the geometry and colours that their specifications define."""

import base64
import io
import json
import os
import struct
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from lgrl.envs import user_assets
from lgrl.envs.navigation import asset_files
from lgrl.envs.navigation.simplify import compute_areas
from lgrl.errors import UserError

RED, GREEN, BLUE, WHITE = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)
VERTICES = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
PANEL_OBJ = f"mtllib panel.mtl\n{VERTICES}vt 0.25 0.75\nusemtl paint\nf 1/1 2/1 3/1\nf 1/1 3/1 4/1\n"
PANEL = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 0, 0], [1, 1, 0], [0, 1, 0]], "f4")
RED_UV, BLUE_UV = [[0.25, 0.25]] * 6, [[0.75, 0.25]] * 6  # in glTF, whose origin is the top left corner
SPECULAR_GLOSSINESS = "KHR_materials_pbrSpecularGlossiness"
COMPONENT_TYPES = {"uint8": 5121, "int16": 5122, "uint16": 5123, "float32": 5126}


def write_texture(path, top_left=RED):
    """Write four quadrants: `top_left` and blue above, green and white below."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(255 * np.array([[top_left, BLUE], [GREEN, WHITE]], "u1")).save(path, "PNG")


def write_obj(directory, material="map_Kd paint.png", text=PANEL_OBJ):
    write_texture(directory / "paint.png")
    (directory / "panel.mtl").write_text(f"newmtl paint\n{material}\n", "utf-8")
    (directory / "panel.obj").write_text(text, "utf-8")
    return directory / "panel.obj"


def add_accessor(document, values, **entries):
    """Append `values` with a buffer of its own, and return the accessor's index."""
    array, index = values if isinstance(values, np.ndarray) else np.array(values, "f4"), len(document["accessors"])
    uri = f"data:application/octet-stream;base64,{base64.b64encode(array.tobytes()).decode()}"
    document["buffers"].append({"uri": uri, "byteLength": array.nbytes})
    document["bufferViews"].append({"buffer": index, "byteLength": array.nbytes})
    accessor = {"bufferView": index, "componentType": COMPONENT_TYPES[array.dtype.name], "count": len(array)}
    accessor["type"] = {1: "SCALAR", 16: "MAT4"}.get(array.shape[1], f"VEC{array.shape[1]}")
    document["accessors"].append(accessor | entries)
    return index


def make_gltf(material=None, **attributes):
    document = {"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}]}
    document |= {"images": [{"uri": "paint.png"}], "textures": [{"source": 0}]}
    document |= {"buffers": [], "bufferViews": [], "accessors": [], "materials": [material or {}]}
    indices = {name: add_accessor(document, values) for name, values in ({"POSITION": PANEL} | attributes).items()}
    primitive = {"attributes": indices} | ({} if material is None else {"material": 0})
    return document | {"meshes": [{"primitives": [primitive]}]}


def make_textured_material(**texture_info):
    return {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0, **texture_info}}}


def make_transformed_material(**transform):
    return make_textured_material(extensions={"KHR_texture_transform": transform})


def get_primitive(document):
    return document["meshes"][0]["primitives"][0]


def write_gltf(directory, document):
    write_texture(directory / "paint.png")
    (directory / "panel.gltf").write_text(json.dumps(document))
    return directory / "panel.gltf"


def load_triangles(path):
    return np.load(io.BytesIO(user_assets.get_content(asset_files.prepare_asset(path))))


def assert_unit_panel(path, expected_colour, tolerance=1e-6):
    triangles = load_triangles(path)
    assert compute_areas(triangles[:, :3]).sum() == pytest.approx(1)
    np.testing.assert_allclose(triangles[:, 3], np.tile(expected_colour, (len(triangles), 1)), atol=tolerance)


def assert_extent(path, expected_extent):
    extent = np.ptp(load_triangles(path)[:, :3], axis=(0, 1))
    np.testing.assert_allclose(extent, np.divide(expected_extent, max(expected_extent)), atol=1e-6)


@pytest.mark.parametrize(
    ("material", "expected_colour"),
    [
        ("Kd 1 0 0 # red", RED),
        ("Kd 0.5 # grey", (0.5, 0.5, 0.5)),
        ("map_Kd paint.png # red", RED),
        ('map_Kd "paint.png"', RED),
        ("map_Kd PAINT.PNG", RED),
        ("map_Kd -s 1 1 1 paint.png", RED),
        ("map_Kd -blendu on -bm 0.5 -s 3 1 paint.png", BLUE),
        ("map_Kd -o 0 -0.5 0 paint.png", GREEN),
        ("map_Kd -o 1 paint.png", RED),
        ("map_Kd -o 1 -clamp on paint.png", BLUE),
        ("Kd 1 0.5 0\nmap_Kd -o 0.5 -0.5 paint.png", (1, 0.5, 0)),
        ("Kd 0 0 0\nmap_Kd paint.png", RED),
        ("map_Kd C:\\Users\\artist\\paint.png", RED),
        ("Kd 1 0 0\nnewmtl unused\nmap_Kd absent.png", RED),
    ],
)
def test_mtl_statements_yield_the_diffuse_colour(material, expected_colour, tmp_path):
    assert_unit_panel(write_obj(tmp_path, material), expected_colour)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("mtllib panel.mtl", "mtllib other.mtl\nmtllib panel.mtl"),
        ("mtllib panel.mtl", "mtllib other.mtl panel.mtl"),
        ("mtllib panel.mtl", "# The mtllib follows.\nmtllib Panel.MTL # materials"),
        ("usemtl paint", "usemtl Paint # red"),
        ("f 1/1 3/1 4/1", "f 1 3 4"),
        ("f 1/1 3/1 4/1", "f 1/1 3/1 4/1 # second half"),
        ("f 1/1 3/1 4/1", "f 1/1 \\\n3/1 4/1"),
        ("v 1 0 0", "v 1 0 0 # corner"),
    ],
)
def test_obj_syntax_variants_yield_a_red_panel(old, new, tmp_path):
    (tmp_path / "other.mtl").write_text("newmtl unused\nKd 0 1 0\n")
    assert_unit_panel(write_obj(tmp_path, "Kd 1 0 0\nmap_Kd paint.png", PANEL_OBJ.replace(old, new)), RED)


def test_material_names_may_contain_the_comment_character(tmp_path):
    materials = "newmtl Material #1\nKd 0 1 0\nnewmtl Material #2\nKd 1 0 0 # red\nnewmtl Material #3\nKd 0 0 1"
    assert_unit_panel(write_obj(tmp_path, materials, PANEL_OBJ.replace("paint", "Material #2")), RED)


def test_texture_paths_are_relative_to_the_mtl_file(tmp_path):
    path = write_obj(tmp_path / "model", text=PANEL_OBJ.replace("panel.mtl", "materials/my library.mtl"))
    (tmp_path / "model/materials").mkdir()
    (tmp_path / "model/materials/my library.mtl").write_text("newmtl paint\nmap_Kd ..\\..\\SHARED\\my paint.png")
    write_texture(tmp_path / "shared/my paint.png", GREEN)
    assert_unit_panel(path, GREEN)


def test_obj_vertex_colours_multiply_the_diffuse_colour(tmp_path):
    text = PANEL_OBJ.replace(VERTICES, VERTICES.replace("\n", " 1 0 1\n"))
    assert_unit_panel(write_obj(tmp_path, "Kd 1 1 0", text), RED)


def test_negative_indices_are_relative_to_the_preceding_vertices(tmp_path):
    text = "mtllib panel.mtl\nusemtl paint\n"
    text += "v 0 0 0\nv 1 0 0\nv 1 1 0\nvt 0.25 0.75\nf -3/-1 -2/-1 -1/-1\n"
    text += "v 0 0 1\nv 1 0 1\nv 1 0.5 1\nvt 0.75 0.75\nf -3/-1 -2/-1 -1/-1\n"
    triangles = load_triangles(write_obj(tmp_path, text=text))
    np.testing.assert_allclose(compute_areas(triangles[:, :3]) @ triangles[:, 3], [0.5, 0, 0.25], atol=1e-4)


@pytest.mark.parametrize(
    ("outline", "expected_area"),
    [
        ([(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)], 7),
        ([(0, 0), (1, 0), (3, 0), (3, 1), (1, 1), (1, 3), (0, 3)], 5),
        ([(0, 0), (3, 0), (1, 1), (0, 3)], 3),
    ],
)
def test_concave_polygons_keep_their_area(outline, expected_area, tmp_path):
    """In each plane and winding, and from each first corner."""
    for shift in range(len(outline)):
        for axis in range(3):
            points = np.insert(np.roll(outline, shift, axis=0)[:: (-1) ** axis], axis, 0, axis=1)
            text = "".join(f"v {x} {y} {z}\n" for x, y, z in points)
            path = tmp_path / f"concave_{shift}_{axis}.obj"
            path.write_text(f"{text}f {' '.join(str(index + 1) for index in range(len(points)))}")
            assert 9 * compute_areas(load_triangles(path)[:, :3]).sum() == pytest.approx(expected_area)


@pytest.mark.parametrize(
    ("material", "attributes", "expected_colour"),
    [
        (make_textured_material(), {"TEXCOORD_0": RED_UV}, RED),
        (make_textured_material(texCoord=1), {"TEXCOORD_0": BLUE_UV, "TEXCOORD_1": RED_UV}, RED),
        (make_transformed_material(texCoord=1), {"TEXCOORD_0": BLUE_UV, "TEXCOORD_1": RED_UV}, RED),
        (make_transformed_material(offset=[-0.5, 0]), {"TEXCOORD_0": BLUE_UV}, RED),
        (make_transformed_material(scale=[1, 3]), {"TEXCOORD_0": RED_UV}, GREEN),
        (make_transformed_material(rotation=np.pi / 2), {"TEXCOORD_0": RED_UV}, GREEN),
        ({"pbrMetallicRoughness": {"metallicFactor": 0}}, {"COLOR_0": [RED] * 6}, RED),
        (make_textured_material(), {"TEXCOORD_0": [[0.75, 0.75]] * 6, "COLOR_0": [RED] * 6}, RED),
        (None, {"COLOR_0": [[0.5, 0.214, 0, 1]] * 6}, (0.735, 0.5, 0)),  # the sRGB encoding of the linear values
        (
            {"pbrMetallicRoughness": {"baseColorFactor": [0.5, 1, 0, 1]}},
            {"COLOR_0": [[1, 0.5, 1]] * 6},
            (0.735, 0.735, 0),
        ),
        ({"extensions": {SPECULAR_GLOSSINESS: {"diffuseFactor": [1, 0, 0, 1]}}}, {}, RED),
        ({"extensions": {SPECULAR_GLOSSINESS: {"diffuseTexture": {"index": 0}}}}, {"TEXCOORD_0": RED_UV}, RED),
        ({"extensions": {SPECULAR_GLOSSINESS: {"diffuseFactor": [0, 0, 0, 1], "specularFactor": RED}}}, {}, RED),
        ({"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1]}, "emissiveFactor": RED}, {}, RED),
    ],
)
def test_gltf_materials_yield_the_base_colour(material, attributes, expected_colour, tmp_path):
    assert_unit_panel(write_gltf(tmp_path, make_gltf(material, **attributes)), expected_colour, tolerance=0.006)


@pytest.mark.parametrize(("wrap_mode", "u", "expected_colour"), [(33071, 2.25, BLUE), (33648, 1.75, RED)])
def test_gltf_samplers_clamp_and_mirror(wrap_mode, u, expected_colour, tmp_path):
    document = make_gltf(make_textured_material(), TEXCOORD_0=[[u, 0.25]] * 6)
    document |= {"samplers": [{"wrapS": wrap_mode}], "textures": [{"source": 0, "sampler": 0}]}
    assert_unit_panel(write_gltf(tmp_path, document), expected_colour)


@pytest.mark.parametrize(("uri", "name"), [("my%20paint.png", "my paint.png"), ("a%20b.png", "a%20b.png")])
def test_gltf_uris_are_percent_decoded(uri, name, tmp_path):
    write_texture(tmp_path / name, GREEN)
    document = make_gltf(make_textured_material(), TEXCOORD_0=RED_UV) | {"images": [{"uri": uri}]}
    assert_unit_panel(write_gltf(tmp_path, document), GREEN)


def test_glb_with_interleaved_quantized_attributes_and_an_embedded_image(tmp_path):
    write_texture(tmp_path / "paint.png")
    vertices = np.hstack([PANEL * 100, np.zeros((6, 1)), np.full((6, 2), 16384)]).astype("<u2").tobytes()
    image = (tmp_path / "paint.png").read_bytes()
    binary = vertices + image + b"\0" * (-len(image) % 4)
    document = make_gltf(make_textured_material(texCoord=1), TEXCOORD_1=RED_UV)
    document |= {"buffers": [{"byteLength": len(binary)}], "images": [{"bufferView": 1, "mimeType": "image/png"}]}
    document["extensionsRequired"] = ["KHR_mesh_quantization"]
    document["bufferViews"] = [
        {"buffer": 0, "byteLength": len(vertices), "byteStride": 12},
        {"buffer": 0, "byteLength": len(image), "byteOffset": len(vertices)},
    ]
    document["accessors"][0] |= {"componentType": 5123}
    document["accessors"][1] |= {"componentType": 5123, "bufferView": 0, "byteOffset": 8, "normalized": True}
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(binary), b"BIN") + binary
    (tmp_path / "panel.glb").write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
    assert_unit_panel(tmp_path / "panel.glb", RED)


@pytest.mark.parametrize(("mode", "indices"), [(5, [0, 1, 5, 2]), (6, [0, 1, 2, 5])], ids=["strip", "fan"])
def test_gltf_strips_and_fans_cover_the_panel(mode, indices, tmp_path):
    document = make_gltf({})
    get_primitive(document).update(mode=mode, indices=add_accessor(document, np.array(indices, "u1")[:, None]))
    path = write_gltf(tmp_path, document)
    assert_unit_panel(path, WHITE)
    np.testing.assert_allclose(load_triangles(path)[:, :3].mean(axis=(0, 1)), [0.5, 0.5, 0])


def test_gltf_sparse_accessors_replace_values(tmp_path):
    document = make_gltf()
    indices = {"bufferView": add_accessor(document, np.array([[5]], "u2")), "componentType": 5123}
    values = {"bufferView": add_accessor(document, [[0, 4, 0]])}
    document["accessors"][0]["sparse"] = {"count": 1, "indices": indices, "values": values}
    assert_extent(write_gltf(tmp_path, document), [1, 4, 0])


def test_gltf_default_morph_weights_apply(tmp_path):
    document = make_gltf()
    get_primitive(document)["targets"] = [{"POSITION": add_accessor(document, PANEL * np.float32([2, 0, 0]))}]
    document["meshes"][0]["weights"] = [0.5]
    assert_extent(write_gltf(tmp_path, document), [2, 1, 0])


def test_gltf_node_transforms_compose_below_a_camera_node(tmp_path):
    parent = {"children": [1], "rotation": [0, 0.5**0.5, 0, 0.5**0.5], "camera": 0}
    document = make_gltf() | {"nodes": [parent, {"mesh": 0, "scale": [3, 1, 1]}, {"mesh": 0}]}
    document["cameras"] = [{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1, "aspectRatio": 1}}]
    assert_extent(write_gltf(tmp_path, document), [0, 1, 3])


def test_gltf_instances_are_all_included(tmp_path):
    document = make_gltf()
    attributes = {"TRANSLATION": add_accessor(document, [[0, 0, 0], [3, 0, 2]])}
    document["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    assert_extent(write_gltf(tmp_path, document), [4, 1, 2])


def test_gltf_joints_replace_the_transform_of_a_skinned_node(tmp_path):
    document = make_gltf(JOINTS_0=np.zeros((6, 4), "u1"), WEIGHTS_0=[[1, 0, 0, 0]] * 6)
    inverse_bind_matrices = add_accessor(document, [np.diag([1, 0.5, 1, 1]).ravel()])
    document["nodes"] = [{"mesh": 0, "skin": 0, "scale": [9, 1, 1]}, {"scale": [1, 6, 1]}]
    document["skins"] = [{"joints": [1], "inverseBindMatrices": inverse_bind_matrices}]
    assert_extent(write_gltf(tmp_path, document | {"scenes": [{"nodes": [0, 1]}]}), [1, 3, 0])


@pytest.mark.parametrize(
    ("extension", "message"),
    [
        ("KHR_draco_mesh_compression", "Draco"),
        ("EXT_meshopt_compression", "meshopt"),
        ("KHR_texture_basisu", "KTX2"),
        ("ACME_voxels", "ACME_voxels"),
    ],
)
def test_unsupported_extensions_are_refused_only_if_required(extension, message, tmp_path):
    document = make_gltf({}) | {"extensionsUsed": [extension]}
    assert_unit_panel(write_gltf(tmp_path, document), WHITE)
    with pytest.raises(UserError, match=f"requires {message}.*unsupported"):
        asset_files.prepare_asset(write_gltf(tmp_path, document | {"extensionsRequired": [extension]}))


def test_compression_without_a_fallback_is_refused_even_if_undeclared(tmp_path):
    draco, meshopt, basis = (make_gltf(make_textured_material(), TEXCOORD_0=RED_UV) for _ in range(3))
    del draco["accessors"][0]["bufferView"], meshopt["buffers"][0]["uri"]
    get_primitive(draco)["extensions"] = {"KHR_draco_mesh_compression": {"bufferView": 0, "attributes": {}}}
    meshopt["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": {}}
    basis["textures"] = [{"extensions": {"KHR_texture_basisu": {"source": 0}}}]
    for document, message in ((draco, "Draco"), (meshopt, "meshopt"), (basis, "KTX2")):
        with pytest.raises(UserError, match=f"requires {message}"):
            asset_files.prepare_asset(write_gltf(tmp_path, document))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"asset": {"version": "1.0"}}, "is glTF 1.0"),
        ({"nodes": [{"mesh": 0, "children": [0]}]}, "cycle"),
        ({"nodes": [{"mesh": 3}]}, r"meshes\[3\] does not exist"),
        ({"bufferViews": [{"buffer": 0, "byteLength": 1000}]}, r"buffers\[0\] is too short"),
    ],
)
def test_malformed_gltf_is_refused_with_its_cause(entries, message, tmp_path):
    with pytest.raises(UserError, match=message):
        asset_files.prepare_asset(write_gltf(tmp_path, make_gltf() | entries))


@pytest.mark.parametrize(
    ("material", "text", "message"),
    [
        ("Kd 0,8 0,1 0,1", PANEL_OBJ, "panel.mtl, line 2: Kd must be 1 or 3 numbers"),
        ("Kd 1 0 0", PANEL_OBJ.replace("v 1 0 0", "v 1,0 0,0 0,0"), "line 3 has invalid values"),
        ("Kd 1 0 0", PANEL_OBJ + "f 0 1 2", "line 10 has invalid values"),
        ("Kd 1 0 0", PANEL_OBJ + "cstype bspline\nsurf 0 1 0 1 1 2 3 4", "free-form"),
        ("map_Kd panel.obj", PANEL_OBJ, "needs panel.obj, which is broken or is not an image"),
    ],
)
def test_malformed_obj_is_refused_with_its_cause(material, text, message, tmp_path):
    with pytest.raises(UserError, match=message):
        asset_files.prepare_asset(write_obj(tmp_path, material, text))


def test_an_empty_library_is_refused_if_a_material_is_used(tmp_path):
    path = write_obj(tmp_path)
    (tmp_path / "panel.mtl").write_text("")
    with pytest.raises(UserError, match=r"uses the material 'paint', but panel\.mtl defines none"):
        asset_files.prepare_asset(path)
    path.write_text(PANEL_OBJ.replace("paint", "None"))
    assert_unit_panel(path, (0.8, 0.8, 0.8))


def test_gltf_integers_may_have_a_decimal_point(tmp_path):
    document = make_gltf(make_textured_material(), TEXCOORD_0=RED_UV)
    assert_unit_panel(write_gltf(tmp_path, json.loads(json.dumps(document), parse_int=float)), RED)


def test_network_references_are_refused(tmp_path):
    """A path that starts with two slashes is UNC on Windows. On POSIX this one names an existing local file."""
    write_texture(texture_path := tmp_path / "remote/texture.png")
    unc_path = "//" + texture_path.as_posix().lstrip("/")
    for reference in (unc_path, f"https:{unc_path}"):
        document = make_gltf(make_textured_material(), TEXCOORD_0=RED_UV) | {"images": [{"uri": reference}]}
        for path in (write_obj(tmp_path, f"map_Kd {reference}"), write_gltf(tmp_path, document)):
            with pytest.raises(UserError, match="which is a network location"):
                asset_files.prepare_asset(path)


def test_an_edited_dependency_is_reloaded(tmp_path):
    path = write_obj(tmp_path, "Kd 1 0 0")
    assert_unit_panel(path, RED)
    status = (library := tmp_path / "panel.mtl").stat()
    library.write_text("newmtl paint\nKd 0 1 0\n")
    os.utime(library, ns=(status.st_atime_ns, status.st_mtime_ns))  # as on a file system with coarse timestamps
    assert_unit_panel(path, GREEN)
    library.write_text("newmtl paint\nmap_Kd paint.png\n")
    assert_unit_panel(path, RED)
    write_texture(tmp_path / "paint.png", BLUE)
    assert_unit_panel(path, BLUE)
    library.unlink()
    with pytest.raises(UserError, match=r"needs panel\.mtl"):
        asset_files.prepare_asset(path)


def test_an_edited_gltf_buffer_is_reloaded(tmp_path):
    path = write_gltf(tmp_path, make_gltf() | {"buffers": [{"uri": "panel.bin", "byteLength": PANEL.nbytes}]})
    for width in (1, 2):
        (tmp_path / "panel.bin").write_bytes((PANEL * np.float32([width, 1, 1])).tobytes())
        assert_extent(path, [width, 1, 0])


def test_plain_meshes_keep_the_asset_names_that_stored_runs_use(tmp_path):
    stored_directory = Path(__file__).parents[1] / "stored/format_2"
    assert (stored_directory / "mesh/assets" / asset_files.prepare_asset(stored_directory / "pyramid.obj")).is_file()
    text = f"mtllib panel.mtl\n{VERTICES}v 0.1 0.3 0.7\nv 0.9 0.3 0.7\nf 1 2 6\nf 1 2 3 4\nusemtl paint\n"
    obj_path = write_obj(tmp_path, "Kd 0.1 0.2 0.3", f"{text}f 1 2 6 5\nf 4 3 6 5\n")
    document = make_gltf({"pbrMetallicRoughness": {"baseColorFactor": [0.1, 0.2, 0.3, 1]}})
    document["nodes"] = [{"mesh": 0, "children": [1]}, {"mesh": 0, "translation": [0.1, 0.3, 0.7]}]
    names = [asset_files.prepare_asset(path) for path in (obj_path, write_gltf(tmp_path, document))]
    assert names == ["panel-6f563bcc0c039356.npy", "panel-b94338929b9bac31.npy"]


@pytest.mark.parametrize("file_type", ["obj", "glb"])
def test_files_written_by_trimesh_keep_their_triangles(file_type, tmp_path):
    scene = trimesh.Scene()
    for index, mesh in enumerate([trimesh.creation.icosphere(1), trimesh.creation.box([1, 2, 3])]):
        scene.add_geometry(mesh, transform=trimesh.transformations.rotation_matrix(1, [1, 2, 3], [index, 4, 0]))
    scene.export(path := tmp_path / f"scene.{file_type}")
    expected = (scene.triangles - scene.bounds[0]) / scene.extents.max()
    actual = load_triangles(path)[:, :3]
    np.testing.assert_allclose(np.sort(actual.reshape(-1, 3), 0), np.sort(expected.reshape(-1, 3), 0), atol=1e-6)
