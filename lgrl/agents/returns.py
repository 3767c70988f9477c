"""N-step returns, and statistics of value targets."""

import torch
from torch import Tensor

from lgrl.networks.precision import to_double
from lgrl.networks.shapes import select_indices


def compute_n_step_returns(
    reward: Tensor,
    next_value: Tensor,
    terminated: Tensor,
    done: Tensor,
    gamma: float,
    n_steps: int,
    next_bonus: Tensor | float = 0.0,
) -> Tensor:
    """Computes [sequence, step] returns. One that reaches its episode's or sequence's end bootstraps there.

    `next_bonus` is added for each state that a return passes through or bootstraps from, as SAC's entropy is.
    """
    is_last_step = done.clone()
    is_last_step[:, -1] = True
    discount = gamma * ~terminated
    reward = reward + discount * next_bonus
    returns = reward + discount * next_value
    for _ in range(n_steps - 1):
        returns = reward + discount * torch.where(is_last_step, next_value, returns.roll(-1, dims=1))
    return returns


def compute_masked_moments(values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the mean and the population standard deviation of `values[mask]`. Both are 0 if that is empty."""
    indices, mask = select_indices(mask)
    values, count = values.flatten()[indices] * mask, mask.sum().clamp(min=1)
    precise = to_double(values)
    variance = ((precise - precise.sum() / count) * mask).square().sum() / count
    return values.sum() / count, variance.sqrt().to(values)


def compute_explained_variance(value: Tensor, target: Tensor, mask: Tensor) -> Tensor:
    """Returns 1 if `value` equals `target` at the steps in `mask`, and 0 if it is no better than a constant."""
    (_, error_std), (_, target_std) = (compute_masked_moments(values, mask) for values in (target - value, target))
    return 1 - error_std.square() / target_std.square().clamp(min=1e-8)
