"""Copies a finished run into the package as `pretrained/NAME`. Usage: python tools/ship_agent.py RUN_DIR NAME"""

import shutil
import sys
from pathlib import Path

from lgrl import pretrained
from lgrl.runs.checkpoint import load_tensors, save_tensors
from lgrl.runs.directory import RunDirectory


def ship_agent(run_dir: str, name: str) -> None:
    source, destination = RunDirectory(run_dir), RunDirectory(Path(pretrained.__file__).with_name(name))
    if source.read_finished_summary() is None:
        sys.exit(f"{run_dir} is not a finished run.")
    checkpoint = load_tensors(source.best)
    save_tensors({key: checkpoint[key] for key in ("state_dict", "lgrl")}, destination.best)  # without the optimiser
    for path in (source.config, source.metrics, source.summary):
        shutil.copyfile(path, destination.path / path.name)


if __name__ == "__main__":
    ship_agent(*sys.argv[1:])
