"""A window in which a person plays a navigation task."""

import os
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from lgrl.analysis.fonts import draw_text
from lgrl.analysis.maps import BACKGROUND_COLOR, GOAL_COLOR, PATH_COLOR, TEXT_COLOR, draw_episode
from lgrl.envs.navigation.simulator import NavigationSimulator
from lgrl.envs.task import Task
from lgrl.errors import UserError

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

_VIEW_SIZE, _BANNER_HEIGHT, _FOOTER_HEIGHT, _MARGIN = (480, 720), 56, 64, 12
_ENV_INDICES = np.zeros(1, np.int64)
_KEY_ACTIONS = {"left": "left", "a": "left", "right": "right", "d": "right", "up": "forward", "w": "forward"}
_KEY_ACTIONS |= {"down": "stop", "s": "stop", "e": "interact"}
_HELP_TEXT = "Arrows or W, A, D: move.   {}N: next episode.   V: the agent's view.   M: map.   Q: quit."


class DrivingSession:
    """The state of keyboard-controlled episodes, which run one after another."""

    def __init__(self, task: Task, episode: int) -> None:
        self.task, self.simulator, self.episode = task, task.simulator(1), episode
        self.panel_mode = "view"
        self._start_episode()

    def _start_episode(self) -> None:
        observation = self.simulator.reset(_ENV_INDICES, np.array([self.episode]))
        self.mission, self._frame = observation["mission"][0], observation["image"][0]
        self.steps, self.reward, self.outcome, self._poses = 0, 0.0, "", list[np.ndarray]()
        self._record_pose()

    def _record_pose(self) -> None:
        if isinstance(self.simulator, NavigationSimulator):
            self._poses.append(self.simulator.state.pose[0].copy())

    def handle_key(self, key: str) -> str | None:
        """Applies `key`. If that ends an episode, returns a line with its outcome."""
        if key in ("n", "space", "return"):
            self.episode += 1
            self._start_episode()
        elif key in ("v", "m"):
            self.panel_mode = "view" if self.panel_mode == key else key
        elif _KEY_ACTIONS.get(key) in self.task.actions and not self.outcome:
            step = self.simulator.step(_ENV_INDICES, np.array([self.task.actions.index(_KEY_ACTIONS[key])]))
            self._frame, self.steps, self.reward = step["image"][0], self.steps + 1, self.reward + step["reward"][0]
            self._record_pose()
            if step["terminated"][0] or step["truncated"][0]:
                reached_object = self.simulator.achieved(_ENV_INDICES)[0]
                failure = "Stopped at no object" if _KEY_ACTIONS[key] == "stop" else "Out of time"
                self.outcome = (
                    "Success" if step["success"][0] else f"Wrong: {reached_object}" if reached_object else failure
                )
                return f'Episode {self.episode}, "{self.mission}". {self.status}'
        return None

    @property
    def status(self) -> str:
        return f"{self.outcome and f'{self.outcome}. '}Step {self.steps}, reward {self.reward:.2f}."

    def _render_panel(self) -> Image.Image:
        if self.panel_mode == "m" and isinstance(self.simulator, NavigationSimulator):
            panel = draw_episode(self.simulator, _VIEW_SIZE[0], np.array(self._poses))
            panel.thumbnail(_VIEW_SIZE[::-1])
            return panel
        frame = self.task.extract_rgb(self._frame)
        scale = min(np.divide(_VIEW_SIZE, frame.shape[:2]))
        height, width = round(scale * frame.shape[0]), round(scale * frame.shape[1])
        if (
            self.panel_mode != "v"
            and (large_frames := self.simulator.render_pictures(_ENV_INDICES, (height, width))) is not None
        ):
            return Image.fromarray(large_frames[0])
        return Image.fromarray(frame).resize((width, height), Image.Resampling.NEAREST)

    def render_window(self) -> Image.Image:
        (height, width), panel = _VIEW_SIZE, self._render_panel()
        window = Image.new("RGB", (width, _BANNER_HEIGHT + height + _FOOTER_HEIGHT), BACKGROUND_COLOR)
        window.paste(panel, ((width - panel.width) // 2, _BANNER_HEIGHT + (height - panel.height) // 2))
        status_color = GOAL_COLOR if self.outcome == "Success" else PATH_COLOR if self.outcome else TEXT_COLOR
        action_keys = "S: stop.   " * ("stop" in self.task.actions) + "E: interact.   " * (
            "interact" in self.task.actions
        )
        for text, center_y, color, size in (
            (f'"{self.mission}"', _BANNER_HEIGHT / 2, TEXT_COLOR, 28),
            (self.status, _BANNER_HEIGHT + height + 20, status_color, 20),
            (_HELP_TEXT.format(action_keys), _BANNER_HEIGHT + height + 47, TEXT_COLOR, 15),
        ):
            draw_text(ImageDraw.Draw(window), (_MARGIN, center_y), text, color, size, width - 2 * _MARGIN, "lm")
        return window


def _open_window() -> None:
    try:
        pygame.display.init()
    except pygame.error as error:
        raise UserError(f"lgrl drive needs a display, and none can be opened: {error}.") from error
    # SDL falls back to these drivers silently, and then no key press could end the command.
    if pygame.display.get_driver() in ("offscreen", "dummy") and "SDL_VIDEODRIVER" not in os.environ:
        raise UserError("lgrl drive needs a display, and there is none. lgrl play records an agent without one.")
    pygame.display.set_caption("lgrl drive")
    pygame.key.set_repeat(300, 130)


def drive_episodes(task: Task, episode: int) -> Iterator[str]:
    """Runs until the window is closed, and yields a line for each episode that ends."""
    if not task.walks:
        raise UserError("lgrl drive plays navigation tasks and scenes, in which the agent turns and walks.")
    try:
        _open_window()
        session = DrivingSession(task, episode)
        screen = pygame.display.set_mode(session.render_window().size)
        while True:
            window = session.render_window()
            screen.blit(pygame.image.frombytes(window.tobytes(), window.size, "RGB"), (0, 0))
            pygame.display.flip()
            while (event := pygame.event.wait(200)).type not in (pygame.QUIT, pygame.KEYDOWN, pygame.WINDOWEXPOSED):
                pass  # with a timeout, so that Python gets to handle Ctrl-C
            key = pygame.key.name(event.key) if event.type == pygame.KEYDOWN else ""
            if event.type == pygame.QUIT or key in ("q", "escape"):
                return
            if line := session.handle_key(key):
                yield line
    finally:
        pygame.quit()
