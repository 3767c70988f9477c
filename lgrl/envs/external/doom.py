"""A ViZDoom map in which an episode ends when an object is picked up. It has no missions."""

import contextlib
import math
import tempfile
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import vizdoom
from gymnasium import spaces

from lgrl.envs.external.visnav import TICS_PER_STEP, create_image_space
from lgrl.envs.simulator import NO_INDEX
from lgrl.errors import UserError

_TIC_REWARD = -0.0025
_SCREEN_SIZE = 120, 160
_BUTTONS = vizdoom.Button.TURN_LEFT, vizdoom.Button.TURN_RIGHT, vizdoom.Button.MOVE_FORWARD
_DISABLED_RENDER_OPTIONS = "hud", "minimal_hud", "crosshair", "weapon", "decals", "particles", "effects_sprites"
_MAX_RESET_ATTEMPTS = 100


def compute_area_weights(source: int, target: int) -> np.ndarray:
    """Return [target, source]: each source pixel's fraction of each target pixel, as in OpenCV's INTER_AREA."""
    edges, source_indices = np.linspace(0, source, target + 1)[:, None], np.arange(source)
    overlap = np.minimum(edges[1:], source_indices + 1) - np.maximum(edges[:-1], source_indices)
    return (overlap.clip(min=0) * target / source).astype(np.float32)


def make_downscaler(source: tuple[int, int], target: tuple[int, int]) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that resizes [plane, height, width] by area.

    The weight matrices are block diagonal, and multiplying by one block takes a fifth of the time.
    """
    row_weights, column_weights = (
        compute_area_weights(
            source_size // math.gcd(source_size, target_size), target_size // math.gcd(source_size, target_size)
        )
        for source_size, target_size in zip(source, target, strict=True)
    )
    column_weights = column_weights.T.copy()

    def downscale_planes(planes: np.ndarray) -> np.ndarray:
        rows = row_weights @ planes.astype(np.float32).reshape(-1, row_weights.shape[1], source[1])
        return (rows.reshape(-1, len(column_weights)) @ column_weights + 0.5).astype(np.uint8).reshape(-1, *target)

    return downscale_planes


class DoomMap(gymnasium.Env[Any, Any]):
    """The map's script sets two game variables: `placed` is the object count, and `picked` the id of the last pickup.

    `reset` retries until the count equals `objects`. The observation's `picked` is NO_INDEX until a pickup.
    The image has each of a step's tics with `every_tic`, and otherwise the last. Each is RGB, and with `depth` RGBD.
    `top_row` is the first of the screen's rows that it shows.

    The engine is configured here, not by the map's cfg file, which could name any program to run.
    """

    def __init__(
        self,
        wad: str,
        max_steps: int,
        image_size: tuple[int, int],
        every_tic: bool,
        depth: bool,
        top_row: int,
        start: str,
        objects: int,
        placed: str,
        picked: str,
    ) -> None:
        self._object_count, self._frames_per_step, self._wad = objects, TICS_PER_STEP if every_tic else 1, wad
        self._placed_variable = getattr(vizdoom.GameVariable, placed)
        self._picked_variable = getattr(vizdoom.GameVariable, picked)
        self._top_row = top_row
        self._downscale = make_downscaler((_SCREEN_SIZE[0] - top_row, _SCREEN_SIZE[1]), image_size)
        image = create_image_space(image_size, every_tic, depth)
        self.observation_space = spaces.Dict({"image": image, "picked": spaces.Box(NO_INDEX, np.inf, (1,))})
        self.action_space = spaces.Discrete(len(_BUTTONS))
        self._game = game = vizdoom.DoomGame()
        game.set_doom_scenario_path(wad)
        game.set_doom_map(start)
        game.set_available_buttons(list(_BUTTONS))
        game.set_screen_resolution(vizdoom.ScreenResolution.RES_160X120)
        game.set_screen_format(vizdoom.ScreenFormat.CRCGCB)
        game.set_depth_buffer_enabled(depth)
        game.set_episode_timeout(TICS_PER_STEP * max_steps)
        game.set_window_visible(False)
        game.add_game_args("+cl_run 1 +vid_aspect 3 +con_midtime 0 +con_notifytime 0")
        for name in _DISABLED_RENDER_OPTIONS:
            getattr(game, f"set_render_{name}")(False)
        self._directory = tempfile.TemporaryDirectory(prefix="lgrl-doom-")
        with contextlib.chdir(self._directory.name):  # the engine writes its settings to the working directory
            game.init()

    def _capture_frame(self) -> np.ndarray:
        if (state := self._game.get_state()) is not None:  # None after the time limit
            planes = state.screen_buffer
            planes = planes if state.depth_buffer is None else np.concatenate([planes, state.depth_buffer[None]])
            self._frame = self._downscale(planes[:, self._top_row :])
        return self._frame

    def _make_observation(self, frames: list[np.ndarray], picked: int) -> dict[str, np.ndarray]:
        planes = np.concatenate(frames + frames[-1:] * (self._frames_per_step - len(frames)))
        return {"image": planes.transpose(1, 2, 0), "picked": np.array([picked], np.float32)}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        super().reset(seed=seed)
        for _ in range(_MAX_RESET_ATTEMPTS):
            self._game.set_seed(int(self.np_random.integers(2**31)))
            self._game.new_episode()
            if self._game.get_game_variable(self._placed_variable) == self._object_count:
                self._initial_picked_value = self._game.get_game_variable(self._picked_variable)
                return self._make_observation([self._capture_frame()], NO_INDEX), {}
        raise UserError(
            f"{self._wad} never places {self._object_count} objects, so it is not one of the authors' maps."
        )

    def step(self, action: int) -> tuple[dict[str, np.ndarray], float, bool, bool, dict[str, Any]]:
        """The reward is the sum of `_TIC_REWARD` over the tics without a pickup."""
        game, frames, picked, tics = self._game, list[np.ndarray](), NO_INDEX, TICS_PER_STEP // self._frames_per_step
        while len(frames) < self._frames_per_step and picked == NO_INDEX and not game.is_episode_finished():
            game.make_action([button == action for button in range(len(_BUTTONS))], tics)
            frames.append(self._capture_frame())
            if (picked_value := game.get_game_variable(self._picked_variable)) != self._initial_picked_value:
                picked = int(picked_value)
        reward = _TIC_REWARD * (tics * len(frames) - (picked != NO_INDEX))
        terminated = picked != NO_INDEX or game.is_episode_finished()
        return self._make_observation(frames, picked), reward, terminated, False, {}

    def close(self) -> None:
        self._game.close()
        self._directory.cleanup()


gymnasium.register("DoomMap-v0", entry_point=f"{__name__}:DoomMap")
