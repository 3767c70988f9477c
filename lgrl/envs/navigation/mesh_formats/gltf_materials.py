"""The base colour of a glTF primitive: the product of its material's factor, its texture and its vertex colours."""

import math

import numpy as np

from lgrl.envs.navigation.mesh_formats.gltf_document import Document, Json
from lgrl.envs.navigation.mesh_formats.surface import DEFAULT_GREY, Surface, Texture, WrapMode

_GAMMA = 2.2  # factors and vertex colours are linear, whereas textures and frames are gamma-encoded
_MIN_METAL_REFLECTANCE = 0.3
_WRAP_MODES: dict[int | None, WrapMode] = {33071: "clamp", 33648: "mirror"}


def apply_material(document: Document, primitive: Json, corners: np.ndarray, triangles: np.ndarray) -> Surface:
    """`triangles` holds the vertex indices of `corners`."""
    attributes, colours = primitive["attributes"], np.ones((len(triangles), 3))
    if "COLOR_0" in attributes:
        vertex_colours = document.read_accessor(attributes["COLOR_0"])[:, :3]
        maximum = 1 if vertex_colours.dtype.kind == "f" else np.iinfo(vertex_colours.dtype).max
        colours = (vertex_colours / maximum).astype(float).clip(0, 1)[triangles].mean(axis=1) ** (1 / _GAMMA)
    if "material" not in primitive:
        return Surface(corners, colours if "COLOR_0" in attributes else colours * DEFAULT_GREY)
    factor, texture_info = _select_colour_source(document.get_entry("materials", primitive["material"]))
    # The rounding to 8 bits is part of an asset's digest, by which a stored run identifies its scene.
    colours = colours * ((np.clip(factor[:3], 0, 1) * 255).round() / 255) ** (1 / _GAMMA)
    if texture_info is None:
        return Surface(corners, colours)
    transform = texture_info.get("extensions", {}).get("KHR_texture_transform", {})
    uv_attribute = f"TEXCOORD_{transform.get('texCoord', texture_info.get('texCoord', 0))}"
    texture = _read_texture(document, texture_info["index"])
    if texture is None or uv_attribute not in attributes:
        return Surface(corners, colours)
    uvs = document.read_accessor(attributes[uv_attribute])[:, :2]
    if transform:
        cosine, sine = math.cos(angle := transform.get("rotation", 0)), math.sin(angle)
        uvs = (uvs * transform.get("scale", [1, 1])) @ [[cosine, -sine], [sine, cosine]] + transform.get("offset", 0)
    uvs = np.stack([uvs[:, 0], 1.0 - uvs[:, 1]], axis=1)  # glTF's origin is the top left corner
    return Surface(corners, colours, texture, uvs[triangles])


def _select_colour_source(material: Json) -> tuple[list[float], Json | None]:
    """Return a factor and a texture reference. A black base colour yields to a metal's or an emissive one."""
    if (specular := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness")) is not None:
        sources = [(specular.get("diffuseFactor", [1, 1, 1]), specular.get("diffuseTexture"))]
        if max(specular.get("specularFactor", [0])) >= _MIN_METAL_REFLECTANCE:
            sources.append((specular["specularFactor"], specular.get("specularGlossinessTexture")))
    else:
        metallic = material.get("pbrMetallicRoughness", {})
        sources = [(metallic.get("baseColorFactor", [1, 1, 1]), metallic.get("baseColorTexture"))]
    sources.append((material.get("emissiveFactor", [0, 0, 0]), material.get("emissiveTexture")))
    for factor, texture_info in sources:
        if any(factor[:3]):
            return factor, texture_info
    return [0, 0, 0], None


def _read_texture(document: Document, index: int) -> Texture | None:
    texture = document.get_entry("textures", index)
    extensions = texture.get("extensions", {})
    candidates = texture, extensions.get("EXT_texture_webp", {}), extensions.get("EXT_texture_avif", {})
    image_index = next((candidate["source"] for candidate in candidates if "source" in candidate), None)
    if image_index is None:
        document.check_extensions(extensions)
        return None
    sampler = document.get_entry("samplers", texture["sampler"]) if "sampler" in texture else {}
    wrap_u, wrap_v = (_WRAP_MODES.get(sampler.get(key), "repeat") for key in ("wrapS", "wrapT"))
    return Texture(document.read_image(image_index), (wrap_u, wrap_v))
