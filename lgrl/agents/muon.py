"""Muon (Jordan et al., 2024) on some matrices, with Adam on all other parameters."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.7750, 2.0315  # of the quintic iteration
_ADAM_STEP_RMS = 0.2  # approximately, at a learning rate of 1 (Liu et al., 2025)
DEFAULT_MUON_SCALE = 4.0


def orthogonalise_matrix(matrix: Tensor, iterations: int = 5) -> Tensor:
    """Returns `matrix` with its singular values mapped to about 1."""
    if is_tall := matrix.shape[0] > matrix.shape[1]:
        matrix = matrix.T
    matrix, (a, b, c) = matrix / (matrix.norm() + 1e-12), _NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(iterations):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix.T if is_tall else matrix


class Muon(torch.optim.Adam):
    """Its steps are `scale` times the size of Adam's, so one learning rate serves both.

    `torch.optim.Muon` always iterates in bfloat16, which takes ten times as long on a CPU that lacks it, and it
    rejects convolution weights.
    """

    def __init__(
        self,
        matrices: Sequence[Tensor],
        adam_parameters: Sequence[Tensor],
        lr: float,
        scale: float = DEFAULT_MUON_SCALE,
        **adam_options: Any,
    ) -> None:
        super().__init__([{"params": adam_parameters}, {"params": matrices}], lr, **adam_options)
        self._step_rms = scale * _ADAM_STEP_RMS

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        group = self.param_groups[1]
        for weight in group["params"]:
            if (gradient := weight.grad) is None:
                continue
            if not (state := self.state[weight]):
                state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(weight)}  # Adam requires `step`
            nesterov = gradient.lerp_(state["momentum"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
            step_size = torch.as_tensor(group["lr"] * self._step_rms * max(nesterov.shape) ** 0.5).to(weight.dtype)
            weight.addcmul_(orthogonalise_matrix(nesterov).reshape(weight.shape), step_size.to(weight.device), value=-1)
            weight.grad = None  # so that Adam skips it
        super().step()
        return loss
