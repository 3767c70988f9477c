"""The message for a GPU that has run out of memory."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from lgrl.errors import UserError


@contextmanager
def explain_memory_errors(settings: str) -> Iterator[None]:
    """Turn torch's error for a full device into a `UserError` that names the `settings` to lower."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise UserError(f"The GPU has run out of memory. Lower {settings}.") from error
