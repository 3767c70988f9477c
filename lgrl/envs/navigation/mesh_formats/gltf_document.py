"""The container level of glTF 2.0: the JSON, buffers, accessors and images of a `.gltf` or `.glb` file."""

import base64
import json
import struct
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

import numpy as np

from lgrl.envs.navigation.mesh_formats.sources import MAX_FILE_BYTES, SourceFiles
from lgrl.errors import UserError

Json = dict[str, Any]
_COMPONENT_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_COMPONENT_COUNTS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_SUPPORTED_EXTENSIONS = {
    *("KHR_mesh_quantization", "KHR_texture_transform", "KHR_materials_pbrSpecularGlossiness", "KHR_node_visibility"),
    *("EXT_mesh_gpu_instancing", "EXT_texture_webp", "EXT_texture_avif"),
    # These change neither the geometry nor the default base colour.
    *("KHR_lights_punctual", "KHR_materials_anisotropy", "KHR_materials_clearcoat", "KHR_materials_dispersion"),
    *("KHR_materials_emissive_strength", "KHR_materials_ior", "KHR_materials_iridescence", "KHR_materials_sheen"),
    *("KHR_materials_specular", "KHR_materials_transmission", "KHR_materials_unlit", "KHR_materials_variants"),
    "KHR_materials_volume",
}
_COMPRESSION_NAMES = {
    "KHR_draco_mesh_compression": "Draco compression",
    "EXT_meshopt_compression": "meshopt compression",
    "KHR_meshopt_compression": "meshopt compression",
    "KHR_texture_basisu": "KTX2 textures",
}


class Document:
    """Buffers and images are read on first use, so unused ones may be absent."""

    def __init__(self, sources: SourceFiles) -> None:
        self.sources, content = sources, sources.read_bytes(sources.path)
        text, self._binary_chunk = _split_glb(content) if content.startswith(b"glTF") else (content, b"")
        self.root: Json = json.loads(text, parse_float=_parse_number)
        self._buffers: dict[int, bytes] = {}
        self._images: dict[int, np.ndarray] = {}
        if not (version := str(self.root.get("asset", {}).get("version", "2.0"))).startswith("2"):
            raise UserError(f"{sources.path} is glTF {version}, which is unsupported. Export it as glTF 2.0")
        self.check_extensions(self.root.get("extensionsRequired", []))

    def check_extensions(self, required_names: Iterable[str]) -> None:
        for name in required_names:
            if name not in _SUPPORTED_EXTENSIONS:
                feature = f"{_COMPRESSION_NAMES[name]} ({name})" if name in _COMPRESSION_NAMES else name
                raise UserError(f"{self.sources.path} requires {feature}, which is unsupported. Export it without that")

    def get_entry(self, collection: str, index: int) -> Json:
        if not 0 <= index < len(entries := self.root.get(collection, [])):
            raise ValueError(f"{collection}[{index}] does not exist")
        return entries[index]

    def read_accessor(self, index: int) -> np.ndarray:
        """Return [element, component], with normalized integers converted to floats."""
        accessor = self.get_entry("accessors", index)
        dtype = np.dtype(_COMPONENT_TYPES[accessor["componentType"]])
        shape = accessor["count"], _COMPONENT_COUNTS[accessor["type"]]
        if shape[0] * shape[1] * dtype.itemsize > MAX_FILE_BYTES:
            raise ValueError(f"accessors[{index}] is over the limit of {MAX_FILE_BYTES >> 20} MB")
        values = self._read_array(accessor, shape, dtype) if "bufferView" in accessor else np.zeros(shape, dtype)
        if sparse := accessor.get("sparse"):
            index_dtype = np.dtype(_COMPONENT_TYPES[sparse["indices"]["componentType"]])
            indices = self._read_array(sparse["indices"], (sparse["count"], 1), index_dtype)[:, 0]
            values[indices] = self._read_array(sparse["values"], (sparse["count"], shape[1]), dtype)
        if accessor.get("normalized") and dtype.kind != "f":
            return np.maximum(values / np.iinfo(dtype).max, -1)
        return values

    def read_image(self, index: int) -> np.ndarray:
        if index not in self._images:
            image = self.get_entry("images", index)
            uri = image.get("uri", "")
            content = self._read_uri(uri) if uri else bytes(self._read_view(image["bufferView"]))
            name = uri if uri and not uri.startswith("data:") else f"images[{index}]"
            self._images[index] = self.sources.decode_texture(content, name)
        return self._images[index]

    def _read_array(self, location: Json, shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
        stride = self.get_entry("bufferViews", location["bufferView"]).get("byteStride") or shape[1] * dtype.itemsize
        view = self._read_view(location["bufferView"])
        return np.ndarray(shape, dtype, view, location.get("byteOffset", 0), (stride, dtype.itemsize)).copy()

    def _read_view(self, index: int) -> memoryview:
        view = self.get_entry("bufferViews", index)
        buffer = self.get_entry("buffers", buffer_index := view["buffer"])
        if "uri" not in buffer and (buffer_index or not self._binary_chunk):  # a compressed view without a fallback
            self.check_extensions(view.get("extensions", {}))
            raise ValueError(f"buffers[{buffer_index}] has no uri")
        if buffer_index not in self._buffers:
            self._buffers[buffer_index] = self._read_uri(buffer["uri"]) if "uri" in buffer else self._binary_chunk
        content = memoryview(self._buffers[buffer_index])[view.get("byteOffset", 0) :][: view["byteLength"]]
        if len(content) < view["byteLength"]:
            raise ValueError(f"buffers[{buffer_index}] is too short for bufferViews[{index}]")
        return content

    def _read_uri(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            header, _, payload = uri.partition(",")
            return base64.b64decode(unquote(payload)) if header.endswith(";base64") else unquote_to_bytes(payload)
        directory = self.sources.path.parent
        # Some exporters omit the percent-encoding, even of `%` itself.
        path = self.sources.find_file(unquote(uri), directory) or self.sources.require_file(uri, directory)
        return self.sources.read_bytes(path)


def _parse_number(text: str) -> float:
    """glTF allows an integer, such as an index, to be written as `1.0`."""
    return int(value) if (value := float(text)).is_integer() and abs(value) < 2**31 else value


def _split_glb(content: bytes) -> tuple[bytes, bytes]:
    """Return the JSON chunk and the binary chunk. Version 1 has its JSON at the same offset."""
    (json_length,) = struct.unpack_from("<I", content, 12)
    return content[20 : 20 + json_length].rstrip(b"\0"), content[28 + json_length :]
