"""Loads a pretrained image model from timm or transformers, as a module that returns one of its feature maps."""

import hashlib
import inspect
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn

from lgrl.errors import UserError
from lgrl.goals.encoder import describe_load_error
from lgrl.goals.sentence_model import hide_progress_bars

_TIMM_PREFIX = "timm/"


class Backbone(nn.Module):
    """Maps uint8 frames, [frame, height, width, 3], to maps, [frame, height, width, channel]."""

    _mean: Tensor
    _std: Tensor

    def __init__(self, model: nn.Module, mean: Any, std: Any, image_size: tuple[int, int]) -> None:
        super().__init__()
        self.model, self._image_size = model.to(memory_format=torch.channels_last), image_size
        self.register_buffer("_mean", 255 * torch.tensor(mean), persistent=False)
        self.register_buffer("_std", 255 * torch.tensor(std), persistent=False)

    @property
    def device(self) -> torch.device:
        return self._mean.device

    def _extract_map(self, pixels: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        pixels = ((images - self._mean) / self._std).permute(0, 3, 1, 2)
        if pixels.shape[2:] != self._image_size:
            pixels = nn.functional.interpolate(pixels, self._image_size, mode="bilinear")
        return self._extract_map(pixels)

    def compute_checksum(self) -> bytes:
        """Returns the SHA-256 of the weights. Their names are left out, as a library may rename them."""
        digests = (hashlib.sha256(tensor.contiguous().numpy()).digest() for tensor in self.model.state_dict().values())
        return hashlib.sha256(b"".join(sorted(digests))).digest()


class _TimmBackbone(Backbone):
    def __init__(self, name: str, stage: int, image_size: tuple[int, int]) -> None:
        import timm
        from huggingface_hub import try_to_load_from_cache

        has_fixed_size = getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False)
        options: dict[str, Any] = {"img_size": image_size} if has_fixed_size else {}
        # A hub request for a model that is already cached costs seconds, or minutes when offline.
        if isinstance(path := try_to_load_from_cache(_TIMM_PREFIX + name, "model.safetensors"), str):
            options["pretrained_cfg_overlay"] = {"file": path}
        # timm removes the layers after `stage`.
        model: Any = timm.create_model(name, pretrained=True, features_only=True, out_indices=(stage,), **options)
        super().__init__(model, model.pretrained_cfg["mean"], model.pretrained_cfg["std"], image_size)
        self._is_channels_last = getattr(model, "output_fmt", None) == "NHWC"

    def _extract_map(self, pixels: Tensor) -> Tensor:
        (maps,) = self.model(pixels)
        return maps if self._is_channels_last else maps.permute(0, 2, 3, 1)


class _TransformersBackbone(Backbone):
    def __init__(self, name: str, stage: int, image_size: tuple[int, int]) -> None:
        from transformers import AutoModel, ImageProcessingMixin

        def load_files(**options: Any) -> tuple[Any, dict[str, Any]]:
            preprocessing, _ = ImageProcessingMixin.get_image_processor_dict(name, **options)
            with hide_progress_bars():
                model = AutoModel.from_pretrained(name, trust_remote_code=False, dtype=torch.float32, **options)
            return model, preprocessing

        try:
            model, preprocessing = load_files(local_files_only=True)
        except OSError:  # it is not cached
            model, preprocessing = load_files()
        model = getattr(model, "vision_model", model)  # of a model of both images and text
        if getattr(model, "pooler", None) is not None and list(model.pooler.parameters()):
            model.pooler = None  # a checkpoint may lack its weights, which would then be random
        super().__init__(model, preprocessing["image_mean"], preprocessing["image_std"], image_size)
        self._stage, self._options = stage, {"output_hidden_states": True}
        if "interpolate_pos_encoding" in inspect.signature(model.forward).parameters:
            self._options["interpolate_pos_encoding"] = True

    def _extract_map(self, pixels: Tensor) -> Tensor:
        hidden = self.model(pixel_values=pixels, **self._options).hidden_states[self._stage]
        if hidden.dim() == 4:
            return hidden.permute(0, 2, 3, 1)
        height, width = (side // self.model.config.patch_size for side in self._image_size)  # type: ignore[union-attr,operator]
        return hidden[:, -height * width :].unflatten(1, (height, width))  # the class tokens come first


def load_backbone(name: str, stage: int, image_size: tuple[int, int]) -> Backbone:
    """`name` is `timm/MODEL`, or a repository or directory that transformers loads."""
    is_timm = name.startswith(_TIMM_PREFIX)
    if is_timm and find_spec("timm") is None:
        raise UserError(f"The image model {name} needs timm. Run: pip install 'lgrl[timm]'")
    try:
        # Layers are initialised before their weights are loaded, which must not change the run's random stream.
        with torch.random.fork_rng([]):
            backbone_class = _TimmBackbone if is_timm else _TransformersBackbone
            return backbone_class(name.removeprefix(_TIMM_PREFIX), stage, image_size).eval()
    except Exception as error:  # each library and file format has its own exception types
        raise UserError(
            f"The image model {name} cannot be loaded at stage {stage}. {describe_load_error(error)}"
        ) from error
