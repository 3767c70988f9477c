"""Reads and writes the files of a run directory."""

import copy
import csv
import io
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lgrl.config import FORMAT, Config, iterate_components, read_config
from lgrl.envs import user_assets
from lgrl.errors import UserError, make_unknown_name_error
from lgrl.files import TEMPORARY_PREFIX, to_yaml, write_text
from lgrl.locks import DirectoryLock
from lgrl.pretrained import PREFIX, is_pretrained, list_pretrained_names, resolve_run_path
from lgrl.runs.migration import migrate_config, migrate_summary
from lgrl.runs.trust import check_trust

MetricsRow = dict[str, float]


class RunDirectory:
    def __init__(self, path: str | Path) -> None:
        self.path = resolve_run_path(path)
        self.config = self.path / "config.yaml"
        self.metrics = self.path / "metrics.csv"
        self.curve = self.path / "curve.png"
        self.heat_map = self.path / "stages.png"
        self.summary = self.path / "summary.json"
        self.tensorboard = self.path / "tensorboard"
        self.best = self.path / "checkpoints" / "best.ckpt"
        self.last = self.path / "checkpoints" / "last.ckpt"
        self.lock = DirectoryLock(self.path)

    def get_replay_path(self, rank: int) -> Path:
        return self.path / "replay" / f"rank-{rank}.pt"

    def get_checkpoint_path(self, name: str | Path) -> Path:
        """Return the path for `name`, which is `best`, `last` or a file."""
        # A run that was stopped before its first validation has only the last.
        best = self.last if self.last.is_file() and not self.best.is_file() else self.best
        return {"best": best, "last": self.last}.get(str(name), Path(name).expanduser())

    def require_writable(self) -> None:
        if is_pretrained(self.path):
            raise UserError(
                f"{PREFIX}/{self.path.name} ships with lgrl, and is never changed. Choose another --run_dir. "
                "To teach it more goals, use lgrl learn --prior."
            )

    def require_run_or_empty(self) -> None:
        """Raise `UserError` unless the directory holds a run, is empty or does not exist."""
        if self.path.exists() and not self.config.is_file():
            is_unused = self.path.is_dir() and all(map(_is_written_before_config, self.path.iterdir()))
            if not is_unused:
                raise UserError(f"{self.path} holds other files, and nothing is overwritten. Choose another --run_dir.")

    def require_outside(self, output_directory: RunDirectory) -> None:
        """Raise `UserError` if `output_directory` is inside this one, which is a prior's."""
        if output_directory.path.resolve().is_relative_to(self.path.resolve()):
            raise UserError(f"{output_directory.path} is inside the prior's directory, which is never changed.")

    @contextmanager
    def hold_lock(self) -> Iterator[None]:
        self.lock.acquire()
        try:
            for directory in (self.path, self.last.parent, self.get_replay_path(0).parent):
                for temporary_path in directory.glob(f"{TEMPORARY_PREFIX}*"):
                    temporary_path.unlink()
            yield
        finally:
            self.lock.release()

    def read_stored_config(self) -> Config:
        """Return the whole config, migrated. Check it for untrusted imports before instantiating anything from it."""
        return migrate_config(read_config(self.config))

    def read_config(self, trust: Collection[str] = ()) -> Config:
        """Return the settings that rebuild the agent, checked against `trust`."""
        if not self.config.is_file():
            if self.path.parts[:1] == (PREFIX,) and not self.path.exists():
                raise make_unknown_name_error("trained agent", self.path.as_posix(), list_pretrained_names())
            raise UserError(f"{self.path} is not a run directory: it has no config.yaml.")
        config = self.read_stored_config()
        required_keys = (
            "seed",
            "backend",
            "goals",
            "task",
            "encoder",
            "network",
            "model",
            "data",
            "methods",
            "phrasings",
        )
        if missing := [key for key in required_keys if key not in config]:
            raise UserError(f"{self.config} is truncated, or is not a run's config: it has no {missing[0]}.")
        agent_config = {key: value for key, value in config.items() if key not in ("trainer", "curriculum")}
        if config["backend"] == "cuda":  # so that the run opens without a GPU
            agent_config["backend"] = "batched"
        return open_stored_config(agent_config, self.config, trust)

    def read_config_text(self) -> str | None:
        return self.config.read_text(encoding="utf-8") if self.config.is_file() else None

    def write_config(self, config: Config) -> None:
        text = serialise_config(config)
        user_assets.save_run_assets(self.config, text)
        write_text(self.config, text)

    def read_metrics(self) -> list[MetricsRow]:
        if not self.metrics.is_file():
            return []
        with self.metrics.open(encoding="utf-8-sig", newline="") as file:
            return [
                {name: (int if name in ("env_steps", "updates") else float)(cell) for name, cell in row.items() if cell}
                for row in csv.DictReader(file)
            ]

    def write_metrics(self, rows: Sequence[MetricsRow]) -> None:
        """Rewrite the file, since later rows can add columns. Lightning's CSVLogger would delete an existing one."""
        text = io.StringIO()
        writer = csv.DictWriter(text, list({name: None for row in rows for name in row}), lineterminator="\n")
        writer.writeheader()
        writer.writerows(
            {name: value if isinstance(value, int) else f"{value:.5g}" for name, value in row.items()} for row in rows
        )
        write_text(self.metrics, text.getvalue())

    def read_summary(self) -> dict[str, Any] | None:
        """Return the summary, or None if the run is unfinished."""
        try:
            return migrate_summary(json.loads(self.summary.read_bytes()))
        except FileNotFoundError, ValueError, AttributeError:
            return None

    def read_finished_summary(self) -> dict[str, Any] | None:
        """Like `read_summary`, but also return None if `max_time` ended the run before its budget."""
        summary = self.read_summary()
        return None if summary is None or summary.get("timed_out") else summary

    def write_summary(self, summary: dict[str, Any]) -> None:
        write_text(self.summary, json.dumps(summary, indent=2, ensure_ascii=False) + "\n")


def _is_written_before_config(path: Path) -> bool:
    if path.name == user_assets.DIRECTORY_NAME and path.is_dir():
        return all(user_assets.is_name(file.name) or _is_written_before_config(file) for file in path.iterdir())
    return path.name.startswith((".lock", TEMPORARY_PREFIX))


def open_stored_config(config: Config, path: Path, trust: Collection[str], needs_encoder: bool = False) -> Config:
    """Check a stored `config` against `trust`, and load the assets that are stored beside `path`."""
    user_assets.load_run_assets(path)
    return check_trust(config, path, trust, needs_encoder)


def serialise_config(config: Config) -> str:
    """Serialise `config` as Lightning's YAML, with each component's settings under `init_args`."""
    stored = {"format": FORMAT} | copy.deepcopy(config)
    for _, block in iterate_components(stored):
        if settings := {name: block.pop(name) for name in list(block) if name != "class_path"}:
            block["init_args"] = settings
    return to_yaml(stored)
