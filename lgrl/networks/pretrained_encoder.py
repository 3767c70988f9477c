"""An image encoder on a pretrained backbone."""

from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from lgrl.envs.keywords import convert_keyword
from lgrl.envs.task import validate_image_size
from lgrl.errors import UserError, require_positive
from lgrl.goals.encoder import describe_load_error
from lgrl.networks.backbones import Backbone, load_backbone
from lgrl.networks.columns import Columns
from lgrl.networks.observation import FeatureMapEncoder

DEFAULT_IMAGE_MODEL = "timm/resnet18.a1_in1k"


def _to_byte_tensor(content: bytes) -> Tensor:
    return torch.tensor(list(content), dtype=torch.uint8)


class PretrainedEncoder(FeatureMapEncoder):
    """One of a backbone's feature maps, followed by the trained column layers of the default encoder.

    Args:
        model: `timm/NAME`, or a repository on huggingface.co or a directory that transformers loads.
        frozen: Keep the backbone's weights fixed, and out of checkpoints. Those store its name and checksum.
        stage: The index of the map among timm's feature stages, or among transformers' hidden states.
        image_size: The height and width to which frames are resized for the backbone. By default they are not.
        columns: The channels of each column.
        cells: Give features for each position of the map, not for each column.
    """

    is_batch_invariant = True
    model_name: Tensor
    checksum: Tensor

    def __init__(
        self,
        space: spaces.Box,
        model: str = DEFAULT_IMAGE_MODEL,
        frozen: bool = True,
        stage: int = 2,
        image_size: tuple[int, int] | None = None,
        columns: int = 96,
        cells: bool = False,
    ) -> None:
        if space.dtype != np.uint8 or space.shape[2] != 3:
            raise UserError(f"A pretrained backbone takes single RGB frames, not {space.dtype} of shape {space.shape}.")
        # A part's settings have not been validated by the parser.
        frozen, cells = convert_keyword("frozen", frozen, bool), convert_keyword("cells", cells, bool)
        stage, columns = convert_keyword("stage", stage, int), convert_keyword("columns", columns, int)
        require_positive(columns=columns)
        image_size = convert_keyword("image_size", image_size, tuple[int, int] | None)
        backbone = load_backbone(str(model), stage, validate_image_size(image_size or space.shape[:2]))
        try:
            with torch.no_grad():
                _, height, width, channels = backbone(torch.zeros(1, *space.shape, dtype=torch.uint8)).shape
        except Exception as error:  # each model has its own checks
            raise UserError(
                f"The image model {model} has no feature map at stage {stage} for frames of this image_size. "
                f"{describe_load_error(error)}"
            ) from error
        super().__init__(height if cells else 1, width, columns)
        self._name, self._is_frozen = str(model), frozen
        self.head = nn.Sequential(nn.LayerNorm(channels), Columns(height, width, channels, columns, cells))
        self._backbones = (backbone.requires_grad_(not frozen),)  # in a tuple, a module is not registered
        if frozen:
            self.register_buffer("model_name", _to_byte_tensor(self._name.encode()))
            self.register_buffer("checksum", _to_byte_tensor(backbone.compute_checksum()))
            self.register_load_state_dict_pre_hook(PretrainedEncoder._verify_checksum)
        else:
            self.backbone: Backbone = backbone

    def _verify_checksum(self, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
        """The name may differ, as when a directory has been moved."""
        if (stored_checksum := weights.get(f"{prefix}checksum")) is None:
            return
        if not torch.equal(stored_checksum.cpu(), self.checksum.cpu()):
            stored_name = bytes(weights[f"{prefix}model_name"].tolist()).decode(errors="replace")
            expected, actual = (bytes(checksum.tolist()).hex()[:12] for checksum in (stored_checksum, self.checksum))
            raise UserError(
                f"The agent was trained on {stored_name} with the checksum {expected}, but {self._name} now has "
                f"{actual}. Restore that version's weights."
            )
        weights[f"{prefix}model_name"] = self.model_name

    def train(self, mode: bool = True) -> Self:
        """The backbone stays in eval mode, since acting and learning must use the same batch norm statistics."""
        super().train(mode)
        self._backbones[0].eval()
        return self

    def compute_feature_map(self, images: Tensor) -> Tensor:
        (backbone,) = self._backbones
        if backbone.device != images.device:  # `to` does not reach a frozen one
            backbone.to(images.device)
        return self.head(backbone(images)).view(-1, *self._expected_shape).float()
