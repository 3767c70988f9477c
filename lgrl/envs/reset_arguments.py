"""Validates the `seed` and `options` of `reset`, before any environment is changed."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lgrl.envs.autoreset import SEED_LIMIT
from lgrl.envs.splits import FIRST_SEEDS, MAX_SPLIT_EPISODES, create_split_episodes
from lgrl.envs.task import Task
from lgrl.errors import UserError, make_unknown_name_error


class ResetOptions(NamedTuple):
    """Each array has one entry per environment. An entry of None leaves that value to the environment's generator."""

    episodes: np.ndarray | None = None
    goals: np.ndarray | None = None
    reset_mask: np.ndarray | None = None
    missions: np.ndarray | None = None  # replacements for the simulator's wording of the goals


def parse_options(options: Mapping[str, Any] | None, task: Task, num_envs: int, is_vector: bool) -> ResetOptions:
    if options is None:
        return ResetOptions()
    if not isinstance(options, (dict, Mapping)):
        raise UserError(f"options must be a dictionary, such as {{'goal': 'tree'}}, got {reprlib.repr(options)}.")
    valid_names = ("goal", "episode", "split", *["reset_mask"] * is_vector)
    for name in options:
        if name not in valid_names:
            raise make_unknown_name_error("reset option", str(name), valid_names)
    episodes = _broadcast_option("episode", options.get("episode"), num_envs)
    goals = _broadcast_option("goal", options.get("goal"), num_envs)
    for episode in () if episodes is None else episodes:
        if episode is not None and not (_is_seed(episode) and episode < SEED_LIMIT):
            raise UserError(f"The reset option episode must be an integer from 0 to 2**63 - 1, got {episode!r}.")
    if goals is not None:
        goals = np.array([None if goal is None else task.resolve_goal(str(goal)) for goal in goals], object)
    if (reset_mask := options.get("reset_mask")) is not None:
        reset_mask = parse_mask("reset_mask", reset_mask, num_envs)
    parsed_options, splits = ResetOptions(episodes, goals, reset_mask), options.get("split")
    splits = _broadcast_option("split", splits, num_envs)
    return parsed_options if splits is None else _select_official_episodes(parsed_options, splits, task)


def _select_official_episodes(options: ResetOptions, splits: np.ndarray, task: Task) -> ResetOptions:
    """Where `splits` has a name, `options.episodes` is an index into that split."""
    episodes, goals, missions = (
        np.empty(len(splits), object) if values is None else values.copy()
        for values in (options.episodes, options.goals, None)
    )
    for env_index, (split, index) in enumerate(zip(splits, episodes.tolist(), strict=True)):
        if split is None:
            continue
        if split not in tuple(FIRST_SEEDS):
            if split in tuple(task.variants()):
                raise UserError(f'For {split}, make the environment with held_out="{split}", and use the split test.')
            raise make_unknown_name_error("split", str(split), FIRST_SEEDS)
        if index is None or index >= MAX_SPLIT_EPISODES or goals[env_index] is not None:
            raise UserError(
                f"The reset option split needs an episode from 0 to {MAX_SPLIT_EPISODES - 1:,}, and takes no goal."
            )
        official = create_split_episodes(task, split, np.array([index]))
        episodes[env_index] = official.seeds[0]
        if official.goals is not None and official.instructions is not None:
            goals[env_index], missions[env_index] = official.goals[0], official.instructions[0]
    return options._replace(episodes=episodes, goals=goals, missions=missions)


def parse_mask(name: str, value: Any, num_envs: int) -> np.ndarray:
    """Integers are rejected, as in Gymnasium's vector environments: [0, 1] could be a mask or two indices."""
    mask = np.asarray(value)
    if mask.dtype.kind != "b" or mask.shape != (num_envs,):
        raise UserError(
            f"{name} must be a boolean array of shape ({num_envs},), got dtype {mask.dtype} and shape {mask.shape}."
        )
    return mask


def parse_seeds(seed: int | Sequence[int | None] | None, num_envs: int) -> list[int | None]:
    """Return one seed per environment. An integer `seed` expands to `seed`, `seed + 1`, and so on."""
    if seed is None:
        return [None] * num_envs
    seeds = np.asarray(seed, object)
    if seeds.ndim > 1 or not all(value is None or _is_seed(value) for value in seeds.flat):
        raise UserError(f"seed must be a non-negative integer, or a list of them, got {reprlib.repr(seed)}.")
    if seeds.ndim == 0:
        return [int(seeds.item()) + env_index for env_index in range(num_envs)]
    if len(seeds) != num_envs:
        raise UserError(
            f"seed must have one entry per environment: got {len(seeds)} seeds for {num_envs} environments."
        )
    return [None if value is None else int(value) for value in seeds]


def _is_seed(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and bool(value >= 0)


def _broadcast_option(name: str, value: Any, num_envs: int) -> np.ndarray | None:
    if value is None:
        return None
    values = np.asarray(value, object)
    if values.shape not in ((), (1,), (num_envs,)):
        raise UserError(
            f"The reset option {name} must be one value, or one per environment ({num_envs}), "
            f"got {reprlib.repr(value)}."
        )
    return np.broadcast_to(values, (num_envs,))
