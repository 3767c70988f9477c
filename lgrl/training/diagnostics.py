"""What `lgrl doctor` tries. Each returns what it found, or raises `UserError` with the fix."""

import os
import shutil
import sys
from contextlib import closing
from importlib.metadata import PackageNotFoundError, version

from lgrl.errors import UserError


def run_check(name: str) -> None:
    try:
        print(globals()[f"check_{name}"]())
    except UserError as error:
        sys.exit(str(error))


def check_opengl() -> str:
    from lgrl.envs.navigation import NavigationTask

    with NavigationTask(backend="miniworld").make_env() as env:
        env.reset(seed=0)
    return "MiniWorld draws."


def check_spacy_model() -> str:
    from lgrl.goals import SpacyEncoder

    SpacyEncoder().encode(["tree"])
    return SpacyEncoder().model


def check_sentence_model() -> str:
    os.environ["HF_HUB_OFFLINE"] = "1"  # a check downloads nothing
    from lgrl.goals import SentenceEncoder

    SentenceEncoder().encode(["tree"])
    return SentenceEncoder().model


def check_devices() -> str:
    import torch

    if not torch.accelerator.is_available():
        if shutil.which("nvidia-smi"):
            return "CPU. If there is an NVIDIA GPU, torch cannot use it: install its CUDA build from pytorch.org."
        return "CPU"
    device = torch.accelerator.current_accelerator()
    torch.ones(1, device=device).add(1).item()
    return f"CPU, and {torch.accelerator.device_count()} {device}, which --trainer.accelerator gpu chooses."


def check_cuda_backend() -> str:
    import gymnasium

    with closing(gymnasium.make_vec("lgrl/NavV1-v0", 1, backend="cuda")) as env:
        env.reset(seed=0)[0]["image"].cpu()
    return "--backend cuda renders."


def _get_extra_version(package: str, extra: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        raise UserError(f"Optional. Run: pip install 'lgrl[{extra}]'") from None


def check_pybullet() -> str:
    return _get_extra_version("pybullet", "arm")


def check_minigrid() -> str:
    return _get_extra_version("minigrid", "minigrid")


def check_ray() -> str:
    return _get_extra_version("ray", "ray")


def check_vizdoom() -> str:
    return _get_extra_version("vizdoom", "doom")


def check_onnx() -> str:
    return _get_extra_version("onnxscript", "export")


def check_minari() -> str:
    return _get_extra_version("minari", "minari")


def check_timm() -> str:
    return _get_extra_version("timm", "timm")
