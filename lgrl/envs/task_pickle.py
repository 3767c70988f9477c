"""Pickles a task with the user's meshes and textures that it references, so that another process can load it."""

import io
import pickle
from pathlib import Path
from typing import Any, NamedTuple

from lgrl.envs import user_assets
from lgrl.envs.task import Task
from lgrl.errors import UserError


class PickledTask(NamedTuple):
    data: bytes
    assets: dict[str, bytes]  # by name


class _AssetPickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.asset_names: set[str] = set()

    def persistent_id(self, value: Any) -> None:
        """Pickle calls only this hook for strings. It collects names and leaves the pickle unchanged."""
        if isinstance(value, str):
            self.asset_names |= user_assets.find_asset_names(value)

    def reducer_override(self, value: Any) -> Any:
        """An asset's path is in a temporary directory of this process, so the loading process writes its own file."""
        if isinstance(value, Path) and user_assets.find_asset_names(value.name):
            return user_assets.get_path, (value.name,)
        return NotImplemented


def dump_task(task: Task) -> PickledTask:
    pickler = _AssetPickler(buffer := io.BytesIO())
    try:
        pickler.dump(task)
    except (pickle.PicklingError, TypeError) as error:
        raise UserError(
            f"An environment of {type(task).__name__} cannot be pickled ({error}). "
            "Use copy.deepcopy, or create the environment in the other process."
        ) from error
    return PickledTask(buffer.getvalue(), {name: user_assets.get_content(name) for name in sorted(pickler.asset_names)})


def load_task(pickled_task: PickledTask) -> Task:
    for name, content in pickled_task.assets.items():
        user_assets.register_asset(name.rpartition("-")[0], Path(name).suffix, content)
    task: Task = pickle.loads(pickled_task.data)
    return task
