"""Reads the triangles of a glTF file's default scene, in its default pose."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from lgrl.envs.navigation.mesh_formats.gltf_document import Document, Json
from lgrl.envs.navigation.mesh_formats.gltf_materials import apply_material
from lgrl.envs.navigation.mesh_formats.sources import SourceFiles
from lgrl.envs.navigation.mesh_formats.surface import Surface, check_triangle_count

_TRIANGLES, _TRIANGLE_FAN = 4, 6  # primitive modes. Strips are 5, and points and lines are below 4


def read_gltf(sources: SourceFiles) -> Iterator[Surface]:
    document, triangle_count = Document(sources), 0
    world_matrices = _compute_world_matrices(document)
    for node_index in _list_visible_nodes(document):
        node = document.get_entry("nodes", node_index)
        mesh = document.get_entry("meshes", node["mesh"]) if "mesh" in node else {}
        for primitive in mesh.get("primitives", []):
            if "POSITION" not in primitive["attributes"] or primitive.get("mode", _TRIANGLES) < _TRIANGLES:
                continue
            positions = _read_positions(document, primitive, node.get("weights") or mesh.get("weights") or [])
            triangles = _read_triangles(document, primitive, len(positions))
            if "skin" in node and "JOINTS_0" in primitive["attributes"]:  # joints replace the node's own transform
                matrices = [_blend_joint_matrices(document, primitive, node["skin"], world_matrices)]
            else:
                matrices = [world_matrices[node_index] @ matrix for matrix in _read_instance_matrices(document, node)]
            triangle_count += len(triangles) * len(matrices)
            check_triangle_count(triangle_count, sources.path)
            for matrix in matrices:
                points = (matrix[..., :3, :3] @ positions[..., None])[..., 0] + matrix[..., :3, 3]
                is_mirrored = np.linalg.det(matrix).mean() < 0  # which reverses the winding
                wound_triangles = triangles[:, ::-1] if is_mirrored else triangles
                yield apply_material(document, primitive, points[wound_triangles], wound_triangles)


def _compose_matrix(transform: Json) -> np.ndarray:
    if "matrix" in transform:
        return np.array(transform["matrix"], float).reshape(4, 4).T
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(transform.get("rotation", [0, 0, 0, 1])).as_matrix() * transform.get("scale", 1)
    matrix[:3, 3] = transform.get("translation", 0)
    return matrix


def _list_root_nodes(document: Document) -> list[int]:
    nodes = document.root.get("nodes", [])
    return sorted(set(range(len(nodes))) - {child for node in nodes for child in node.get("children", [])})


def _compute_world_matrices(document: Document) -> dict[int, np.ndarray]:
    """Raise `ValueError` unless the nodes form a forest."""
    matrices, stack = {}, [(index, np.eye(4)) for index in _list_root_nodes(document)]
    while stack:
        index, parent_matrix = stack.pop()
        if index in matrices:
            raise ValueError(f"nodes[{index}] has more than one parent")
        node = document.get_entry("nodes", index)
        matrices[index] = parent_matrix @ _compose_matrix(node)
        stack += [(child, matrices[index]) for child in node.get("children", [])]
    if len(matrices) < len(document.root.get("nodes", [])):
        raise ValueError("its nodes form a cycle")
    return matrices


def _list_visible_nodes(document: Document) -> list[int]:
    if document.root.get("scenes"):
        stack = list(document.get_entry("scenes", document.root.get("scene", 0)).get("nodes", []))
    else:
        stack = _list_root_nodes(document)
    indices = []
    while stack:
        node = document.get_entry("nodes", index := stack.pop())
        if node.get("extensions", {}).get("KHR_node_visibility", {}).get("visible", True):
            indices.append(index)
            stack += node.get("children", [])
    return indices


def _read_instance_matrices(document: Document, node: Json) -> list[np.ndarray]:
    attributes = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
    keys = [key for key in ("translation", "rotation", "scale") if key.upper() in attributes]
    instances = zip(*(document.read_accessor(attributes[key.upper()]) for key in keys), strict=True)
    return [_compose_matrix(dict(zip(keys, values, strict=True))) for values in instances] or [np.eye(4)]


def _read_positions(document: Document, primitive: Json, morph_weights: list[float]) -> np.ndarray:
    accessor_index = primitive["attributes"]["POSITION"]
    if "bufferView" not in document.get_entry("accessors", accessor_index):  # compressed, without a fallback
        document.check_extensions(primitive.get("extensions", {}))
    positions = document.read_accessor(accessor_index).astype(float)
    for weight, target in zip(morph_weights, primitive.get("targets", []), strict=False):
        if weight and "POSITION" in target:
            positions += weight * document.read_accessor(target["POSITION"]).astype(float)
    return positions


def _read_triangles(document: Document, primitive: Json, vertex_count: int) -> np.ndarray:
    """Return [triangle, 3] vertex indices."""
    indices = document.read_accessor(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(vertex_count)
    if (mode := primitive.get("mode", _TRIANGLES)) == _TRIANGLES:
        return indices[: len(indices) // 3 * 3].reshape(-1, 3)
    first_corners = indices[:1].repeat(len(indices[2:])) if mode == _TRIANGLE_FAN else indices[:-2]
    triangles = np.stack([first_corners, indices[1:-1], indices[2:]], axis=1)
    if mode != _TRIANGLE_FAN:  # a strip alternates its winding
        triangles[1::2] = triangles[1::2, ::-1]
    return triangles


def _blend_joint_matrices(
    document: Document, primitive: Json, skin_index: int, world_matrices: dict[int, np.ndarray]
) -> np.ndarray:
    """Return the [vertex, 4, 4] matrices of linear blend skinning."""
    skin, attributes = document.get_entry("skins", skin_index), primitive["attributes"]
    matrices = np.array([world_matrices[joint] for joint in skin["joints"]])
    if "inverseBindMatrices" in skin:
        matrices = matrices @ document.read_accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).mT[: len(matrices)]
    set_count = sum(key.startswith("JOINTS_") for key in attributes)
    joints, weights = (
        np.hstack([document.read_accessor(attributes[f"{name}_{index}"]) for index in range(set_count)])
        for name in ("JOINTS", "WEIGHTS")
    )
    weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    return np.sum([weights[:, [index], None] * matrices[joints[:, index]] for index in range(joints.shape[1])], axis=0)
