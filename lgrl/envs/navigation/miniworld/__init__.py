"""The reference back end: real MiniWorld, through OpenGL. Nothing outside this directory imports it."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec

import pyglet

from lgrl.errors import UserError

# pyglet's headless mode is EGL, which only Linux has. Elsewhere MiniWorld draws in a hidden window.
if sys.platform == "linux":
    pyglet.options["headless"] = True
    # Mesa loads its LLVM with global symbols. Triton, which CUDA builds of torch import lazily, has an LLVM of its own
    # and segfaults if it is loaded second.
    if find_spec("triton"):
        import_module("triton")

try:
    import miniworld  # noqa: F401
except Exception as error:  # pyglet reports missing libraries and drivers with many types
    raise UserError(
        f"MiniWorld cannot start OpenGL ({error}). On Debian or Ubuntu, run: "
        "sudo apt-get install libegl1 libglu1-mesa libgl1-mesa-dri libgl1"
    ) from error

_IMPORT_PID = os.getpid()  # importing MiniWorld has made an OpenGL context


def require_unforked_process() -> None:
    if os.getpid() != _IMPORT_PID:
        raise UserError(
            "This process was forked from one that had already used MiniWorld, and OpenGL would hang in it. "
            'Start a new interpreter, as with make_vec(..., vector_kwargs={"context": "spawn"}).'
        )
