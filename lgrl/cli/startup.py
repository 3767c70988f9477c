"""Reduces the import time of commands that load Lightning."""

import atexit
import gc
import importlib
import logging
import os
import sys
from importlib.metadata import version
from importlib.util import find_spec, module_from_spec
from typing import Any

# The attributes of torchmetrics that Lightning imports.
_MODULE_BY_ATTRIBUTE = {"Metric": "metric", "MetricCollection": "collections", "__version__": "__about__"}
_SUPPORTED_VERSION_PREFIX = "1.9."  # releases whose modules load without the package's `__init__`


def _defer_torchmetrics() -> None:
    """Defers its `__init__` to first use: that imports transformers and scipy.signal, a third of the start-up time."""
    spec = find_spec("torchmetrics")
    if (
        "torchmetrics" in sys.modules
        or spec is None
        or not version("torchmetrics").startswith(_SUPPORTED_VERSION_PREFIX)
    ):
        return
    package = sys.modules["torchmetrics"] = module_from_spec(spec)
    vars(package)["_logger"] = logging.getLogger("torchmetrics")

    def get_attribute(name: str) -> Any:
        if name in _MODULE_BY_ATTRIBUTE:
            importlib.import_module("torchmetrics.utilities")  # first, as the two import each other
            return getattr(importlib.import_module(f"torchmetrics.{_MODULE_BY_ATTRIBUTE[name]}"), name)
        if name.startswith("__") and name != "__all__":  # tools probe every module for such names
            raise AttributeError(name)
        del package.__getattr__
        spec.loader.exec_module(package)  # type: ignore[union-attr]
        return getattr(package, name)

    package.__getattr__ = get_attribute  # type: ignore[method-assign]


def _silence_native_leak_report() -> None:
    """Triton, which CUDA builds of torch import, reports frozen objects as leaks after the interpreter has finalised.

    Unfreezing them would add two seconds to every exit. Python's own messages still reach standard error.
    """
    if "triton" in sys.modules and sys.stderr is sys.__stderr__ and sys.__stderr__ is not None:
        sys.__stderr__.flush()
        sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def import_training() -> None:
    """Imports with the garbage collector off, which would take two seconds during the imports and more at exit."""
    if "lightning" not in sys.modules:
        atexit.register(_silence_native_leak_report)  # before the libraries' handlers, so that it runs after them
        gc.disable()
        try:
            _defer_torchmetrics()
            importlib.import_module("lgrl.training.commands")
        finally:
            gc.freeze()
            gc.enable()
