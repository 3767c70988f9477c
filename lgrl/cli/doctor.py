"""`lgrl doctor`."""

import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from lgrl.cli.arguments import CommandParser
from lgrl.cores import count_machine_cores, get_available_memory
from lgrl.errors import UserError

# Each check runs in a subprocess, because a faulty driver can crash the process.
_CHECK_SCRIPT = "from lgrl.training import diagnostics; diagnostics.run_check({!r})"
_CHECK_TIMEOUT_SECONDS = 600  # the first check of a simulator compiles it
_CHECKS = {  # label: (the name after `check_` in diagnostics, whether the base install requires it)
    "OpenGL": ("opengl", True),
    "spaCy model": ("spacy_model", True),
    "sentence model": ("sentence_model", True),
    "devices": ("devices", True),
    "backend cuda": ("cuda_backend", False),
    "PyBullet": ("pybullet", False),
    "MiniGrid": ("minigrid", False),
    "Ray": ("ray", False),
    "ViZDoom": ("vizdoom", False),
    "ONNX": ("onnx", False),
    "Minari": ("minari", False),
    "timm": ("timm", False),
}


def main(arguments: Sequence[str]) -> None:
    CommandParser(prog="lgrl doctor", description="Check OpenGL, the language models and the devices.").parse_args(
        arguments
    )
    print(
        f"{'machine':<15}{'ok':<8}{count_machine_cores()} cores, {get_available_memory() / 1e9:.1f} GB of free memory",
        flush=True,
    )
    failed_checks = []
    with ThreadPoolExecutor(count_machine_cores()) as pool:
        results = pool.map(_run_check, (check for check, _ in _CHECKS.values()))
        for (name, (_, is_core)), (passed, message) in zip(_CHECKS.items(), results, strict=True):
            print(f"{name:<15}{'ok' if passed else 'FAILED' if is_core else 'absent':<8}{message}", flush=True)
            failed_checks += [name] if is_core and not passed else []
    if failed_checks:
        raise UserError(f"Failed checks: {', '.join(failed_checks)}. See the fixes above.")


def _run_check(name: str) -> tuple[bool, str]:
    try:
        process = subprocess.run(
            [sys.executable, "-P", "-c", _CHECK_SCRIPT.format(name)],  # -P: no imports from the working directory
            capture_output=True,
            text=True,
            timeout=_CHECK_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return False, f"The check timed out after {_CHECK_TIMEOUT_SECONDS} s."
    lines = (process.stderr if process.returncode else process.stdout).strip().splitlines()
    return process.returncode == 0, lines[-1] if lines else f"The check crashed with exit status {process.returncode}."
