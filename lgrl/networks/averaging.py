"""Averages of a network's weights over time."""

from typing import Any

import torch
from torch import nn


@torch.no_grad()
def soft_update_params(target: nn.Module, source: nn.Module, rate: float) -> None:
    """Moves each parameter of `target` the fraction `rate` towards the same parameter of `source`."""
    source_parameters = dict(source.named_parameters())
    names, parameters = zip(*target.named_parameters(), strict=True)
    torch._foreach_lerp_(list(parameters), [source_parameters[name] for name in names], rate)


class WeightAverage:
    """The running mean of a module's trainable weights, sampled at each call to `add`."""

    def __init__(self, module: nn.Module) -> None:
        self._weights = [weight for weight in module.parameters() if weight.requires_grad]
        self._means: list[torch.Tensor] = []
        self._count = 0

    @torch.no_grad()
    def add(self) -> None:
        self._count += 1
        pairs = zip(self._means or self._weights, self._weights, strict=True)
        self._means = [mean.to(weight).lerp(weight, 1 / self._count) for mean, weight in pairs]

    @torch.no_grad()
    def apply(self) -> None:
        """Copies the mean into the module's weights, and resets it."""
        for weight, mean in zip(self._weights, self._means, strict=False):
            weight.copy_(mean)
        self._means, self._count = [], 0

    def state_dict(self) -> dict[str, Any]:
        return {"means": self._means, "count": self._count}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._means, self._count = state["means"], state["count"]
