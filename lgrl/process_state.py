"""Restores the process-wide state that Lightning, TorchRL and training change, so that library calls leave none."""

import logging
import multiprocessing
import os
import random
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

from lgrl.resumable import State

_LIGHTNING_LOGGERS = ("lightning.pytorch", "lightning.fabric")


@contextmanager
def preserve_start_method() -> Iterator[None]:
    """Wrap imports of TorchRL in this. They set the start method to spawn, or warn if another is set."""
    start_method = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method(None, force=True)
    try:
        yield
    finally:
        multiprocessing.set_start_method(start_method, force=True)


def get_random_state(device: torch.device) -> State:
    """Returns the states of the global generators that code on `device` uses, as tensors and plain data."""
    algorithm, keys, *cached_values = np.random.get_state()
    numpy_state = algorithm, list(map(int, keys)), *cached_values
    state = {"torch": torch.get_rng_state(), "python": random.getstate(), "numpy": numpy_state}
    if device.type != "cpu":
        state[device.type] = torch.get_device_module(device).get_rng_state(device)
    return state


def set_random_state(state: State, device: torch.device) -> None:
    """Restores the result of `get_random_state`, which may be from another type of device."""
    torch.set_rng_state(state["torch"])
    random.setstate(state["python"])
    np.random.set_state(state["numpy"])
    if device.type in state:
        torch.get_device_module(device).set_rng_state(state[device.type], device)


@contextmanager
def preserve_random_state() -> Iterator[None]:
    """Restores the global generators of Python, NumPy and torch, and those of CUDA if it is initialised."""
    cuda_device_count = torch.cuda.device_count() if torch.cuda.is_initialized() else 0
    devices = [torch.device("cuda", index) for index in range(cuda_device_count)] or [torch.device("cpu")]
    with ExitStack() as stack:
        for device in devices:
            stack.callback(set_random_state, get_random_state(device), device)
        yield


@contextmanager
def preserve_process_state() -> Iterator[None]:
    """Also restores the start method, `os.environ`, `sys.path`, warning filters, log levels and torch's flags."""
    cudnn = torch.backends.cudnn
    with ExitStack() as stack:
        stack.enter_context(preserve_random_state())
        # Creating any lock or queue fixes the default start method, after which the caller could not set one.
        stack.callback(multiprocessing.set_start_method, multiprocessing.get_start_method(allow_none=True), force=True)
        stack.enter_context(warnings.catch_warnings())
        stack.callback(_restore_environment, dict(os.environ))
        stack.callback(sys.path.__setitem__, slice(None), list(sys.path))
        for logger in map(logging.getLogger, _LIGHTNING_LOGGERS):
            stack.callback(logger.setLevel, logger.level)
        stack.callback(setattr, cudnn, "benchmark", cudnn.benchmark)
        stack.callback(
            _restore_determinism,
            torch.are_deterministic_algorithms_enabled(),
            torch.is_deterministic_algorithms_warn_only_enabled(),
        )
        yield


def _restore_environment(variables: dict[str, str]) -> None:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return  # DDP has made this process a rank, and a later run finds the other ranks through these variables
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


def _restore_determinism(enabled: bool, warn_only: bool) -> None:
    # The setter imports torch's compiler, which takes a second, so it is called only after a change.
    current = torch.are_deterministic_algorithms_enabled(), torch.is_deterministic_algorithms_warn_only_enabled()
    if current != (enabled, warn_only):
        torch.use_deterministic_algorithms(enabled, warn_only=warn_only)
