"""Installs the tests' other dependencies: headless OpenGL, a virtual display and the pretrained models.

A second process downloads the image model and compiles the simulator.
"""

import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

SPACY_MODEL = "en_core_web_lg"
IMAGE_MODEL_FILE = "timm/resnet18.a1_in1k", "model.safetensors"
SYSTEM_PACKAGES = {
    "apt-get": ["libegl1", "libglu1-mesa", "libgl1-mesa-dri", "libgl1", "xvfb", "xdotool"],
    "dnf": ["mesa-libEGL", "mesa-libGLU", "mesa-dri-drivers", "mesa-libGL", "xorg-x11-server-Xvfb", "xdotool"],
}


def try_command(*command: str, quiet: bool = True) -> bool:
    return subprocess.run(command, capture_output=quiet, check=False).returncode == 0


def install_system_packages() -> None:
    probe_command = (sys.executable, "-c", "import lgrl.envs.navigation.miniworld")
    if (sys.platform != "linux" or (shutil.which("Xvfb") and shutil.which("xdotool"))) and try_command(*probe_command):
        return
    package_manager = next(filter(shutil.which, SYSTEM_PACKAGES), None)
    if package_manager is None:
        sys.exit("Install Mesa's EGL, GL and GLU libraries, Xvfb and xdotool, then try again.")
    commands = [[package_manager, "install", "-y", *SYSTEM_PACKAGES[package_manager]]]
    if package_manager == "apt-get":
        commands = [[package_manager, "update"], [*commands[0], "--no-install-recommends"]]
    if os.geteuid() != 0:
        script = " && ".join(map(shlex.join, commands))
        sys.exit(f"The tests need some system packages. Run this, then try again:\n  sudo sh -c {shlex.quote(script)}")
    if not (
        all(try_command(*command, quiet=False) for command in commands) and try_command(*probe_command, quiet=False)
    ):
        sys.exit("Headless OpenGL and the virtual display could not be installed.")


def install_spacy_model() -> None:
    if importlib.util.find_spec(SPACY_MODEL):
        return
    print(f"Downloading spaCy's {SPACY_MODEL}, about 400 MB.", flush=True)
    download_command = (sys.executable, "-m", "spacy", "download", SPACY_MODEL)
    if try_command(*download_command):
        return
    # spaCy's own download needs GitHub, which some networks lack. conda-forge has the same model.
    if shutil.which("micromamba"):
        with tempfile.TemporaryDirectory() as temporary_directory:
            prefix = Path(temporary_directory, "model")
            package = f"spacy-model-{SPACY_MODEL}"
            if try_command("micromamba", "create", "-y", "-p", str(prefix), "-c", "conda-forge", "--no-deps", package):
                for directory in prefix.glob(f"{SPACY_MODEL}*"):
                    shutil.move(directory, sysconfig.get_path("purelib"))
                return
    sys.exit(f"The model could not be downloaded. Run this, then try again:\n  {shlex.join(download_command)}")


def download_sentence_model() -> None:
    from lgrl.errors import UserError
    from lgrl.goals import SentenceEncoder

    try:
        SentenceEncoder().encode(["Get the tree"])
    except UserError as error:
        sys.exit(str(error))


def download_image_model() -> None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if not try_to_load_from_cache(*IMAGE_MODEL_FILE):
        hf_hub_download(*IMAGE_MODEL_FILE)


def compile_simulator() -> None:
    """Fill the compilation cache once, instead of in each pytest worker."""
    from lgrl.envs.episodes import EpisodeSet, select_expert_actions
    from lgrl.envs.navigation import HomesTask, NavigationTask

    for task in (NavigationTask("mixed"), HomesTask()):
        EpisodeSet.from_task(task, 0, 1).play(select_expert_actions)


if __name__ == "__main__":
    with ProcessPoolExecutor(1) as pool:
        jobs = [pool.submit(download_image_model), pool.submit(compile_simulator)]
        install_system_packages()
        install_spacy_model()
        download_sentence_model()
        importlib.import_module("lgrl.training.commands")  # compiles its bytecode once, instead of in each worker
        for job in jobs:
            job.result()
