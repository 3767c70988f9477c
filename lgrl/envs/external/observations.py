"""Converts an external environment's observation to the policy's input arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from lgrl.envs.task import IMAGE_SIDES, validate_instruction
from lgrl.errors import UserError


@dataclass(frozen=True)
class ObservationConverter:
    """The fields are the settings of `GymnasiumTask` with the same names."""

    env: str
    image_key: str
    mission_key: str | None
    extra_keys: tuple[str, ...]
    image_size: tuple[int, int] | None
    channels: int | None

    def __call__(self, observation: Any) -> dict[str, Any]:
        """Return `image`, `extra_keys`, and `mission` and `state` if present. The arrays are copies."""
        if not isinstance(observation, Mapping):
            observation = {self.image_key: observation}
        arrays: dict[str, Any] = {"image": self._read_image(self._get_entry(observation, self.image_key, "image_key"))}
        if np.size(observation.get("state", ())):
            arrays["state"] = self._read_vector("state", np.ravel(observation["state"]))
        for key in self.extra_keys:
            values = np.asarray(self._get_entry(observation, key, "extra_keys"))
            is_image = sum(side >= IMAGE_SIDES[0] for side in values.shape) >= 2
            values = self._resize_image(_to_channels_last(values)) if is_image else values.ravel()
            arrays[key] = values.copy() if is_image and values.dtype == np.uint8 else self._read_vector(key, values)
        if (mission := self._read_mission(observation)) is not None:
            arrays["mission"] = validate_instruction(mission)
        return arrays

    def _get_entry(self, observation: Mapping[str, Any], key: str, setting: str) -> Any:
        if key not in observation:
            available_keys = ", ".join(map(str, observation))
            raise UserError(
                f"The observations of {self.env} have no {key!r}. They have {available_keys}: set --task.{setting}."
            )
        return observation[key]

    def _read_mission(self, observation: Mapping[str, Any]) -> str | None:
        if self.mission_key is None:
            return None
        # Text under another name is probably the mission, and ignoring it would be a silent error.
        is_unset = self.mission_key == "mission" and "mission" not in observation
        if is_unset and not any(isinstance(_get_latest_mission(value), str) for value in observation.values()):
            return None
        mission = _get_latest_mission(self._get_entry(observation, self.mission_key, "mission_key"))
        if not isinstance(mission, str):
            raise UserError(f"The mission of {self.env} must be a string, got {type(mission).__name__}.")
        return str(mission)

    def _read_image(self, value: Any) -> np.ndarray:
        image = np.asarray(value)
        if image.dtype != np.uint8 or not 2 <= image.ndim <= 4:
            raise UserError(
                f"The image of {self.env} must be a 2-D to 4-D uint8 array, got {image.dtype} {image.shape}."
            )
        image = _to_channels_last(image)
        image = image.repeat(3, axis=2) if image.shape[2] == 1 else image
        return self._resize_image(image[..., : self.channels]).copy()  # the environment may reuse its buffer

    def _resize_image(self, image: np.ndarray) -> np.ndarray:
        if not self.image_size or image.shape[:2] == self.image_size:
            return image
        image = image if image.dtype == np.uint8 else image.astype(np.float32)
        is_rgb = image.shape[2] == 3 and image.dtype == np.uint8
        planes = [image] if is_rgb else np.moveaxis(image, 2, 0)
        resized_planes = (
            Image.fromarray(plane).resize(self.image_size[::-1], Image.Resampling.BOX) for plane in planes
        )
        return np.dstack(list(map(np.asarray, resized_planes)))

    def _read_vector(self, key: str, values: np.ndarray) -> np.ndarray:
        if values.dtype.kind not in "biuf" or not np.isfinite(values := values.astype(np.float32)).all():
            raise UserError(f"The {key} of {self.env} must contain finite numbers.")
        return values


def _get_latest_mission(value: Any) -> Any:
    """Return the last entry of `value` if a frame-stacking wrapper has made it a tuple."""
    return value[-1] if isinstance(value, tuple) and value else value


def _to_channels_last(image: np.ndarray) -> np.ndarray:
    """Return `image` as [height, width, channel]. Stacked frames are concatenated along the channel axis."""
    if image.ndim == 4:
        return np.concatenate(list(map(_to_channels_last, image)), axis=2)
    if image.ndim == 3 and image.shape[0] < min(image.shape[1:]):
        return image.transpose(1, 2, 0)
    return np.atleast_3d(image)
