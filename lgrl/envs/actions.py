"""Validates the actions that a caller's policy returns."""

import reprlib
from typing import Any

import numpy as np

from lgrl.envs.task import Task
from lgrl.errors import UserError


def validate_actions(task: Task, actions: Any, count: int) -> np.ndarray:
    """Return a copy of `actions`, which has one action for each of `count` environments, or raise `UserError`."""
    names = task.actions
    try:
        array = np.asarray(actions)
    except ValueError:  # it is ragged, as the pair that Stable-Baselines3's `predict` returns
        array = np.array(None)
    if task.continuous:
        if array.shape == (count, len(names)) and array.dtype.kind in "biuf" and np.isfinite(array).all():
            return array.astype(float)
        expected = f"{len(names)} numbers from -1 to 1"
    else:
        if array.shape == (count,) and array.dtype.kind in "iu":
            array = array.astype(np.int64)
            if array.view(np.uint64).max() < len(names):  # as unsigned, a negative action is too large
                return array
        expected = f"one of {', '.join(f'{index} ({name})' for index, name in enumerate(names))}"
    subject = "The action" if count == 1 else f"The action of each of the {count} environments"
    received = array.tolist() if array.ndim else actions
    if count == 1 and isinstance(received, list) and len(received) == 1:
        (received,) = received
    raise UserError(f"{subject} must be {expected}, got {reprlib.repr(received)}.")
