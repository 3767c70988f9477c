"""The navigation tasks of Kim et al. (2021) on their own ViZDoom maps, which the user supplies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import Env, spaces

from lgrl.envs.external.observations import ObservationConverter
from lgrl.envs.external.pool import EnvGroup, Pool
from lgrl.envs.external.simulator import to_env_seed
from lgrl.envs.external.spec import BY_REWARD, EnvSpec
from lgrl.envs.gym_env import TaskEnv
from lgrl.envs.reaching import UNSEEN, ReachingSimulator
from lgrl.envs.simulator import NO_INDEX, Arrays
from lgrl.envs.task import Task, validate_image_size
from lgrl.errors import UserError, make_unknown_name_error

CLASSES = ("card", "armor", "skull", "bonus")  # in the order of their ids in the maps
SCRIPT = {"start": "map00", "objects": len(CLASSES), "placed": "USER7", "picked": "USER6"}
TICS_PER_STEP = 4
GOAL_REWARD, WRONG_REWARD, TIMEOUT_REWARD = 10.0, -1.0, -0.1
_LEVELS = {"v1": ("7x7", 25), "v2": ("7x7", 25), "v3": ("10x10", 50), "v4": ("10x10", 50)}  # WAD, step limit
_LEVELS_WITH_UNSEEN_TEXTURES = ("v2", "v4")
_DOWNLOAD_HINT = "Run `git clone https://github.com/lionminhu/multitarget-visnav`, and pass that directory."


class _Observation(NamedTuple):
    """The arguments of `DoomMap` that define its image."""

    image_size: tuple[int, int]
    every_tic: bool = False
    depth: bool = False
    top_row: int = 0


_OBSERVATIONS = {
    "rgb": _Observation((32, 48)),
    "floor": _Observation((32, 80), depth=True, top_row=56),  # the horizon is at row 60 of 120
    "authors": _Observation((42, 42), every_tic=True, depth=True),
}


def create_image_space(image_size: tuple[int, int], every_tic: bool, depth: bool) -> spaces.Box:
    channel_count = (3 + depth) * (TICS_PER_STEP if every_tic else 1)
    return spaces.Box(0, 255, (*image_size, channel_count), np.uint8)


def find_map(maps: str, level: str, unseen: bool = False) -> Path:
    """Return the WAD file of `level`. `maps` is the clone's root, or a directory between it and the levels."""
    if find_spec("vizdoom") is None:
        raise UserError("The authors' maps need ViZDoom. Run: pip install 'lgrl[doom]'")
    if not maps.strip():
        raise UserError(f"Name the authors' maps with --task.maps DIR. {_DOWNLOAD_HINT}")
    name = Path(level.upper(), str(int(unseen)), f"{_LEVELS[level][0]}.wad")
    for subdirectory in ("multitarget_visnav/maps", "maps", ""):
        if (path := Path(maps).expanduser() / subdirectory / name).is_file():
            with path.open("rb") as file:
                if file.read(4) not in (b"PWAD", b"IWAD"):  # the engine would crash
                    raise UserError(f"{path} is not a Doom map. {_DOWNLOAD_HINT}")
            return path.resolve()
    raise UserError(
        f"{maps} does not contain the authors' maps: it has no multitarget_visnav/maps/{name}. {_DOWNLOAD_HINT}"
    )


class VisnavTask(Task):
    """One of V1 to V4 on the GACE authors' maps.

    Args:
        maps: Your clone of lionminhu/multitarget-visnav.
        level: v1, v2, v3 or v4.
        observation: `rgb` for the last tic of a step, `floor` for its RGB and depth below the horizon, or `authors`
            for the RGB and depth of all four tics.
        image_size: Height and width of the frames. By default 32×48, 32×80 and 42×42 for those observations.
        workers: Processes that run the engines. By default one per core, up to 8. 0 uses the main process.
        timeout: Seconds after which a worker that does not respond is killed.
    """

    actions = ("left", "right", "forward")
    walks = True
    privileged = ("achieved", "hindsight")
    unseen = False

    def __init__(
        self,
        maps: str = "",
        level: str = "v1",
        observation: Literal["rgb", "floor", "authors"] = "rgb",
        image_size: tuple[int, int] | None = None,
        workers: int | None = None,
        timeout: float = 120,
        goals: Sequence[str] | None = None,
        backend: str = "batched",
    ) -> None:
        if backend != "batched":
            raise UserError("ViZDoom renders the authors' maps, so --backend does not apply.")
        if level.strip().lower() not in _LEVELS:
            raise make_unknown_name_error("level", level, _LEVELS)
        if observation not in _OBSERVATIONS:
            raise make_unknown_name_error("observation", observation, _OBSERVATIONS)
        self.maps, self.level, image = maps, level.strip().lower(), _OBSERVATIONS[observation]
        size = validate_image_size(image_size or image.image_size)
        self.observation_space = {"image": create_image_space(size, image.every_tic, image.depth)}
        super().__init__({name: f"Get the {name}" for name in CLASSES}, goals)
        arguments = SCRIPT | image._asdict() | {"max_steps": _LEVELS[self.level][1], "image_size": size}
        converter = ObservationConverter("ViZDoom", "image", None, ("picked",), None, None)
        spec = EnvSpec("lgrl.envs.external.doom:DoomMap-v0", arguments, {}, BY_REWARD, None, converter)
        # One pool for each map, created on first use, so that an agent can be loaded without the maps.
        self._template_pool, self._pools = Pool(spec, workers, timeout), dict[bool, Pool]()
        self.overlaps = self._template_pool.has_workers
        # Starting an engine takes as long as 300 steps, so each validation reuses the engines of the previous one.
        self._idle_groups: dict[tuple[bool, int], list[EnvGroup]] | None = {}

    @staticmethod
    def make_stored_settings(settings: dict[str, Any]) -> dict[str, Any]:
        """Store the absolute path of `maps`. The maps are third-party files, so a run does not copy them."""
        maps = settings.get("maps", "").strip()
        return settings | ({"maps": str(Path(maps).expanduser().resolve())} if maps else {})

    def list_shaping_terms(self) -> list[str]:
        return []

    def variants(self) -> Mapping[str, Task]:
        return (
            {UNSEEN: self.replace(unseen=True)}
            if self.level in _LEVELS_WITH_UNSEEN_TEXTURES and not self.unseen
            else {}
        )

    def require_trainable(self) -> None:
        super().require_trainable()
        for unseen in (False, *[True] * len(self.variants())):
            find_map(self.maps, self.level, unseen)

    def make_env(self) -> Env[Any, Any]:
        return TaskEnv(self.replace(_idle_groups=None))  # closing it must terminate its engine

    def simulator(self, num_envs: int) -> VisnavSimulator:
        if self.unseen not in self._pools:
            spec, wad = self._template_pool.spec, str(find_map(self.maps, self.level, self.unseen))
            self._pools[self.unseen] = self._template_pool.with_spec(
                replace(spec, arguments={**spec.arguments, "wad": wad})
            )
        idle_groups = None if self._idle_groups is None else self._idle_groups.setdefault((self.unseen, num_envs), [])
        return VisnavSimulator(self, self._pools[self.unseen], num_envs, idle_groups)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()


class VisnavSimulator(ReachingSimulator):
    def __init__(self, task: Task, pool: Pool, num_envs: int, idle_groups: list[EnvGroup] | None) -> None:
        """Reuse engines from `idle_groups` if it has any. `close` returns them there, and the task terminates them."""
        super().__init__(task, num_envs)
        self._envs, self._idle_groups = idle_groups.pop() if idle_groups else EnvGroup(pool, num_envs), idle_groups

    def _run_command(self, command: str, env_indices: np.ndarray, values: Sequence[int]) -> Arrays:
        steps = self._envs.run_command(command, env_indices, values)
        observation = {key: np.stack([step.observation[key] for step in steps]) for key in ("image", "picked")}
        return observation | {key: np.array([getattr(step, key) for step in steps]) for key in ("reward", "terminated")}

    def reset_episodes(self, env_indices: np.ndarray, seeds: np.ndarray, goal_ids: np.ndarray) -> Arrays:
        return {"image": self._run_command("reset", env_indices, list(map(to_env_seed, seeds.tolist())))["image"]}

    def step_physics(self, env_indices: np.ndarray, actions: np.ndarray) -> tuple[Arrays, np.ndarray]:
        step = self._run_command("step", env_indices, actions.tolist())
        reached = step.pop("picked")[:, 0].astype(np.int64)
        is_timeout = step["terminated"] & (reached < 0)
        step["reward"] += _compute_pickup_reward(reached, self._goal_ids[env_indices]) + TIMEOUT_REWARD * is_timeout
        return step | {"truncated": np.zeros(len(env_indices), bool)}, reached

    def compute_rewards_by_target(self, env_indices: np.ndarray, reward: np.ndarray) -> np.ndarray:
        reached = self._reached_ids[env_indices]
        base_reward = reward - _compute_pickup_reward(reached, self._goal_ids[env_indices])
        return base_reward[:, None] + _compute_pickup_reward(reached[:, None], np.arange(len(CLASSES)))

    def close(self) -> None:
        if self._idle_groups is None:
            self._envs.close()
        elif self._envs not in self._idle_groups:
            self._idle_groups.append(self._envs)


def _compute_pickup_reward(reached: np.ndarray, goal: np.ndarray) -> np.ndarray:
    return np.where(reached == goal, GOAL_REWARD, WRONG_REWARD * (reached != NO_INDEX))
