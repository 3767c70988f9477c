"""The training stack can be imported after OpenGL is initialised."""

import subprocess
import sys

PROGRAM = """
import importlib.util
import lgrl.envs.navigation.miniworld
if importlib.util.find_spec("triton"):  # as CUDA builds of torch do
    import triton
"""


def test_importing_triton_after_opengl_does_not_segfault():
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
