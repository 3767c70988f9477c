"""The trained agents that ship with the package. Each subdirectory is a run directory, named `pretrained/NAME`."""

from pathlib import Path

PREFIX = "pretrained"
_DIRECTORY = Path(__file__).parent


def list_pretrained_names() -> list[str]:
    return sorted(f"{PREFIX}/{config.parent.name}" for config in _DIRECTORY.glob("*/config.yaml"))


def resolve_run_path(name: str | Path) -> Path:
    """Return the directory of the run `name`. A run of the user's own takes precedence over a shipped one."""
    path = Path(name).expanduser()
    is_shipped = path.as_posix().lower() in list_pretrained_names() and not (path / "config.yaml").exists()
    return _DIRECTORY / path.name.lower() if is_shipped else path


def is_pretrained(path: Path) -> bool:
    return path.resolve().is_relative_to(_DIRECTORY.resolve())


def get_default_output_path(run_dir: str | Path, file_name: str) -> Path:
    """Return `file_name` in the run's directory, or for a shipped agent in the working directory."""
    path = resolve_run_path(run_dir)
    return Path(file_name) if is_pretrained(path) else path / file_name
