"""Reinforcement learning with augmented data (Laskin et al., 2020), by random shifts."""

import torch
from torch import Tensor

from lgrl.errors import require_not_negative
from lgrl.methods.method import Method


def apply_random_shift(image: Tensor, max_shift: int) -> Tensor:
    """Shifts each entry of [n, ..., height, width, channel] by up to `max_shift` pixels, with edge padding."""
    height, width = image.shape[-3:-1]
    rows = torch.arange(-max_shift, height + max_shift, device=image.device).clamp(0, height - 1)
    columns = torch.arange(-max_shift, width + max_shift, device=image.device).clamp(0, width - 1)
    padded = image.index_select(-3, rows).index_select(-2, columns)
    corners = torch.randint(2 * max_shift + 1, (len(image), 2)).tolist()
    return torch.stack(
        [
            frames[..., top : top + height, left : left + width, :]
            for frames, (top, left) in zip(padded, corners, strict=True)
        ]
    )


class Rad(Method):
    """Shifts the frames that the agent learns from, by one offset for each sequence.

    Args:
        shift: The maximum offset in each direction, in pixels.
    """

    def __init__(self, shift: int = 2) -> None:
        super().__init__()
        require_not_negative(shift=shift)
        self.shift = shift

    def augment(self, image: Tensor) -> Tensor:
        return apply_random_shift(image, self.shift)
