"""Captum's attributions of one of an agent's outputs to the pixels of the current frame."""

from typing import Any

import numpy as np
import torch
from captum.attr import (
    IntegratedGradients,
    LayerAttribution,
    LayerGradCam,
    LayerGradientXActivation,
    Occlusion,
    Saliency,
)
from torch import Tensor

from lgrl.agents import Agent
from lgrl.analysis.saliency.recording import PolicyInputs
from lgrl.errors import UserError
from lgrl.methods import Method
from lgrl.networks.keypoints import Keypoints
from lgrl.networks.odometry import UNPERTURBED_IMAGE
from lgrl.networks.vision import Vision

_INTEGRATION_STEPS = 128
_MAX_BATCH_PIXELS = 1_000_000
_OCCLUSION_WINDOWS_PER_SIDE = 12


class AttributionTarget:
    """One of the agent's outputs as a function of the frame, with the memory and all other inputs held fixed."""

    def __init__(self, agent: Agent, output: str) -> None:
        self.agent, self.output = agent, output
        if output == "discriminator":
            scoring_methods = [
                method
                for method in agent.method_list
                if type(method).compute_goal_score is not Method.compute_goal_score
            ]
            if not scoring_methods:
                raise UserError("it has no discriminator, as it was trained without GACE.")
            self._goal_score = scoring_methods[0].compute_goal_score

    def __call__(
        self, image: Tensor, keys: list[str], memory: Tensor, action: Tensor, target: Tensor, *tensors: Tensor
    ) -> Tensor | None:
        observation = dict(zip(keys, tensors, strict=True))
        if self.output == "discriminator":
            return self._goal_score(image, target, observation)
        output, _ = self.agent.network.step(observation | {"image": image}, memory)
        compute_output = self.agent.compute_value if self.output == "value" else self.agent.compute_action_preference
        return compute_output(output, action)


def get_context_tensors(inputs: PolicyInputs) -> tuple[Any, ...]:
    """Returns the arguments of `AttributionTarget` after `image`. Captum repeats only top-level tensors."""
    other_tensors = {key: values for key, values in inputs.observation.items() if key != "image"}
    # Otherwise odometry would take a blocked step for a move, whichever pixel is changed.
    other_tensors[UNPERTURBED_IMAGE] = inputs.observation["image"]
    return list(other_tensors), inputs.memory, inputs.action, inputs.target, *other_tensors.values()


def compute_baseline_image(image: Tensor) -> Tensor:
    """Returns each frame's mean colour. A black baseline would not be neutral."""
    return image.detach().mean(dim=(1, 2), keepdim=True).expand_as(image)


def compute_attributions(attribution_target: AttributionTarget, inputs: PolicyInputs, method: str) -> np.ndarray:
    """Returns signed attributions, [frame, height, width, channel]. Occlusion and Grad-CAM have one channel."""
    frame_count, height, width, _ = inputs.observation["image"].shape
    batch_size = max(
        _MAX_BATCH_PIXELS // (height * width * (_INTEGRATION_STEPS if method == "integrated_gradients" else 1)), 1
    )
    batches = [
        _attribute_batch(attribution_target, inputs[start : start + batch_size], method)
        for start in range(0, frame_count, batch_size)
    ]
    return torch.cat(batches).detach().numpy().astype(np.float32)


def _attribute_batch(attribution_target: AttributionTarget, inputs: PolicyInputs, method: str) -> Tensor:
    image = inputs.observation["image"].float().requires_grad_()
    context = {"additional_forward_args": get_context_tensors(inputs)}
    if method == "gradient":
        return Saliency(attribution_target).attribute(image, abs=False, **context)
    if method == "integrated_gradients":
        return IntegratedGradients(attribution_target).attribute(
            image, compute_baseline_image(image), n_steps=_INTEGRATION_STEPS, **context
        )
    if method == "occlusion":
        stride, channels = max(max(image.shape[1:3]) // _OCCLUSION_WINDOWS_PER_SIDE // 2, 1), image.shape[3]
        windows = {"sliding_window_shapes": (2 * stride, 2 * stride, channels), "strides": (stride, stride, channels)}
        return Occlusion(attribution_target).attribute(
            image.detach(), baselines=compute_baseline_image(image), **windows, **context
        )[..., :1]
    if not isinstance(vision := attribution_target.agent.network.vision, Vision):
        raise UserError("Grad-CAM needs the default convolutions, and this network has its own image encoder.")
    if isinstance(vision.pool, Keypoints):
        # A softmax's gradients sum to zero over the frame, and so would Grad-CAM's weights. So weight each position.
        maps = LayerGradientXActivation(attribution_target, vision.convolutions).attribute(image, **context)
        maps = maps.sum(dim=1, keepdim=True).relu()
    else:
        maps = LayerGradCam(attribution_target, vision.convolutions).attribute(image, relu_attributions=True, **context)
    return LayerAttribution.interpolate(maps, tuple(image.shape[1:3]), "bilinear").permute(0, 2, 3, 1)


def compute_attribution_magnitude(attributions: np.ndarray) -> np.ndarray:
    """Returns the absolute attributions summed over channels, [frame, height, width]."""
    return abs(attributions).sum(axis=-1)
