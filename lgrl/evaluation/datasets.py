"""Writes a policy's episodes as a Minari dataset."""

import shutil
import warnings
from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

import gymnasium
import minari
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_dataset import parse_dataset_id
from minari.storage import get_dataset_path

from lgrl.config import Config
from lgrl.envs.autoreset import get_done_mask
from lgrl.envs.episodes import Actor, TimeStep
from lgrl.envs.external import GymnasiumTask
from lgrl.envs.external.simulator import to_env_seed
from lgrl.envs.mission_space import make_text_space
from lgrl.envs.simulator import Arrays
from lgrl.envs.splits import create_split_episodes
from lgrl.envs.task import FIRST_TRAINING_SEED, Task
from lgrl.errors import UserError
from lgrl.progress_bar import UnmonitoredBar
from lgrl.version import __version__

EPISODES_PER_SEED = 5_000_000  # each seed has its own range of the train split
MAX_SEED = 99
_CHUNK_EPISODES = 1000  # in one call of `play`, whose results grow with their number
_BUFFERED_BYTES = 32 << 20  # of finished episodes, before they are written
_STEP_BYTES = 1 << 19  # of the observations of one batched step, which limits the running episodes' memory


class DatasetSummary(NamedTuple):
    episode_count: int
    step_count: int
    success_rate: float
    path: str


class _EpisodeWriter:
    """Assembles the transitions of the running episodes, and writes each episode soon after it ends."""

    def __init__(self, task: Task, dataset: minari.MinariDataset, on_episode: Callable[[], Any]) -> None:
        self._task, self._dataset, self._on_episode = task, dataset, on_episode
        self._step_keys = [*task.observation_space, "last_action", "reward", "terminated", "truncated"]
        self._running: dict[int, dict[str, list[Any]]] = {}  # by environment
        self._finished: list[EpisodeBuffer] = []
        self._finished_bytes = self.success_count = 0
        self.first_index = 0  # in the train split, of the episodes being played

    def add_transition(self, time_step: TimeStep, step: Arrays) -> None:
        observation, done = time_step.observation, get_done_mask(step)
        for position, env_index in enumerate(time_step.env_indices.tolist()):
            if observation["is_init"][position]:
                self._running[env_index] = {key: [] for key in self._step_keys} | {
                    key: [observation[key][position].copy()] for key in self._task.observation_space
                }
            for key, values in self._running[env_index].items():
                values.append(step[key][position].copy())
            if done[position]:
                mission = observation["mission"][position] if self._task.has_missions else None
                index = self.first_index + int(time_step.episode_indices[position])
                self._finish_episode(self._running.pop(env_index), index, mission, bool(step["success"][position]))

    def _finish_episode(self, columns: dict[str, list[Any]], index: int, mission: str | None, success: bool) -> None:
        arrays: dict[str, Any] = {key: np.array(values) for key, values in columns.items()}
        observations, length = {key: arrays[key] for key in self._task.observation_space}, len(arrays["reward"])
        is_external = isinstance(self._task, GymnasiumTask)
        self._finished.append(
            EpisodeBuffer(
                # With these, the dataset's environment resets to the same episode.
                seed=to_env_seed(FIRST_TRAINING_SEED + index) if is_external else None,
                options=None if is_external else {"split": "train", "episode": index},
                observations=observations if mission is None else observations | {"mission": [mission] * (length + 1)},
                actions=arrays["last_action"],
                rewards=arrays["reward"],
                terminations=arrays["terminated"],
                truncations=arrays["truncated"],
                infos={"is_success": (np.arange(length + 1) == length) & success},
            )
        )
        self.success_count += success
        self._finished_bytes += sum(values.nbytes for values in arrays.values())
        self._on_episode()
        if self._finished_bytes > _BUFFERED_BYTES:
            self.write_finished_episodes()

    def write_finished_episodes(self) -> None:
        self._dataset.update_dataset_from_buffer(self._finished)
        self._finished, self._finished_bytes = [], 0


def validate_dataset_id(dataset_id: str) -> None:
    try:
        parse_dataset_id(dataset_id)
    except TypeError, ValueError:  # the first is for a missing version
        raise UserError(f"dataset_id must have the form NAME-v0 or NAMESPACE/NAME-v0, not {dataset_id!r}.") from None
    if (path := get_dataset_path(dataset_id)).exists():
        raise UserError(f"{path} exists, and nothing is overwritten. Choose another dataset_id, or a higher version.")


def _create_dataset(dataset_id: str, task: Task, task_config: Config, policy_name: str) -> minari.MinariDataset:
    observation_spaces: dict[str, spaces.Space[Any]] = dict(task.observation_space)
    if task.has_missions:
        observation_spaces["mission"] = make_text_space(task)
    env_spec = EnvSpec("lgrl/Collected-v0", "lgrl.envs.task_config:make_env", kwargs={"config": task_config})
    with warnings.catch_warnings(action="ignore"), closing(gymnasium.make(env_spec)) as env:
        # The warnings ask for an author and a link, which only the user can give.
        return minari.create_dataset_from_buffers(
            dataset_id,
            [],
            env,
            algorithm_name=policy_name,
            observation_space=spaces.Dict(observation_spaces),
            action_space=task.create_action_space(),
            description=f"Training episodes from lgrl {__version__}. The actions are: {', '.join(task.actions)}.",
            jpeg_encoding=False,  # which would change the pixels that an agent is tested on
        )


def collect_dataset(
    dataset_id: str,
    task: Task,
    task_config: Config,
    create_actor: Callable[[], Actor],
    policy_name: str,
    episode_count: int,
    seed: int = 0,
) -> DatasetSummary:
    """Write `episode_count` episodes of the train split. A dataset that is not completed is removed."""
    if episode_count > EPISODES_PER_SEED or not 0 <= seed <= MAX_SEED:
        raise UserError(f"episodes must be at most {EPISODES_PER_SEED:,}, and seed must be 0 to {MAX_SEED}.")
    validate_dataset_id(dataset_id)
    observation_bytes = sum(space.low.nbytes for space in task.observation_space.values())
    num_envs = min(task.evaluation_num_envs, max(_STEP_BYTES // observation_bytes, 1))
    path, indices = (
        get_dataset_path(dataset_id),
        range(seed * EPISODES_PER_SEED, seed * EPISODES_PER_SEED + episode_count),
    )
    try:
        dataset = _create_dataset(dataset_id, task, task_config, policy_name)
        with UnmonitoredBar(total=episode_count, unit="episode", disable=None, leave=False) as progress_bar:
            writer = _EpisodeWriter(task, dataset, progress_bar.update)
            for writer.first_index in indices[::_CHUNK_EPISODES]:
                chunk = range(writer.first_index, min(writer.first_index + _CHUNK_EPISODES, indices.stop))
                episodes = create_split_episodes(task, "train", chunk)
                episodes.play(create_actor(), num_envs=num_envs, on_transition=writer.add_transition)
            writer.write_finished_episodes()
    except BaseException:
        shutil.rmtree(path, ignore_errors=True)
        raise
    return DatasetSummary(episode_count, dataset.storage.total_steps, writer.success_count / episode_count, str(path))
