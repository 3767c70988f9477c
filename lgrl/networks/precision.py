"""bfloat16 for training passes. Weights, heads, losses and acting stay float32."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor


@cache
def has_bfloat16(device: str) -> bool:
    """Returns True if `device` supports it natively. Emulation is several times slower than float32."""
    return device == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def autocast_bfloat16(is_requested: bool, tensor: Tensor) -> AbstractContextManager[Any]:
    # The cache is off, as it would return stale weights inside a Trainer's own autocast.
    is_enabled = is_requested and has_bfloat16(tensor.device.type)
    return torch.autocast(tensor.device.type, torch.bfloat16, cache_enabled=False) if is_enabled else nullcontext()


def disable_unsupported_autocast(tensor: Tensor) -> AbstractContextManager[Any]:
    """For the fused LSTM, which oneDNN rejects in bfloat16 on a CPU without native support."""
    is_unsupported = tensor.device.type == "cpu" and not torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cpu", enabled=False) if is_unsupported else nullcontext()


def to_double(values: Tensor) -> Tensor:
    """For sums and schedules. Apple's MPS backend has no float64, so it gets float32."""
    return values.float() if values.is_mps else values.double()
