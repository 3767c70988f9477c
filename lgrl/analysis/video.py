"""A GIF of recorded episodes: the agent's view, a map with its path, and the instruction."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from lgrl.analysis.fonts import draw_text
from lgrl.analysis.maps import BACKGROUND_COLOR, GOAL_COLOR, PATH_COLOR, TEXT_COLOR, draw_episode
from lgrl.envs.episodes import Results, TimeStep, make_replay_actor
from lgrl.envs.navigation.simulator import NavigationSimulator
from lgrl.files import atomic_write

_PANEL_HEIGHT, _BANNER_HEIGHT, _NOTE_HEIGHT, _FOOTER_HEIGHT, _MARGIN = 288, 44, 24, 32, 8
_FRAME_DURATION_MS, _PAUSE_DURATION_MS = 220, 1000
_MAX_EPISODE_STEPS = 100  # later steps are omitted, so that a stuck episode does not dominate the GIF


class Caption(NamedTuple):
    instruction: str  # as the policy received it
    outcome: str
    success: bool | None  # None if the episode is not scored
    note: str = ""


def create_captions(results: Results, is_scored: bool = True) -> list[Caption]:
    captions = []
    for episode, success in enumerate(results.success.tolist()):
        step_count, goal = len(results.actions[episode]), results.goal[episode]
        if "achieved" not in results.final:
            outcome = f"{'succeeded in' if success else 'failed after'} {step_count} steps"
            if not is_scored:
                outcome = (
                    f"the environment's own goal ({goal}) was {'met' if success else 'not met'} in {step_count} steps"
                )
        elif (achieved := results.final["achieved"][episode]) and "interact" in results.episodes.task.actions:
            verb = "completed" if success else "wrongly chose" if is_scored else "chose"
            outcome = f"{verb} {achieved} in {step_count} steps"
        elif achieved:
            outcome = f"{'wrongly ' * (is_scored and not success)}reached {achieved} in {step_count} steps"
        elif results.episodes.task.walks and results.episodes.task.actions[results.actions[episode][-1]] == "stop":
            outcome = f"stopped at no object after {step_count} steps"
        else:
            outcome = f"out of time after {step_count} steps"
        instruction = results.final["mission"][episode] if "mission" in results.final else ""
        captions.append(Caption(instruction, outcome, success if is_scored else None))
    return captions


def record_video(results: Results, captions: list[Caption], path: Path, render_size: int | None = None) -> None:
    """Replays the actions in `results`, one episode after another, and writes a GIF to `path`.

    With `render_size`, the panels have that height, and the view is rendered at it where the simulator can do so.
    """
    height = render_size or _PANEL_HEIGHT
    task, frames, durations = results.episodes.task, list[Image.Image](), list[int]()
    step_counts, poses = np.zeros(len(captions), int), list[np.ndarray]()

    def record_frame(time_step: TimeStep) -> None:
        (episode,), simulator = time_step.episode_indices, time_step.simulator
        step, caption, step_counts[episode] = step_counts[episode], captions[episode], step_counts[episode] + 1
        if step > _MAX_EPISODE_STEPS:
            return
        view = task.extract_rgb(time_step.observation["image"][0])
        width = round(height * view.shape[1] / view.shape[0])
        if render_size and (pictures := simulator.render_pictures(time_step.env_indices, (height, width))) is not None:
            view = pictures[0]
        panels = [Image.fromarray(view).resize((width, height), Image.Resampling.NEAREST)]
        if isinstance(simulator, NavigationSimulator):
            poses[step:] = [simulator.state.pose[0].copy()]
            panels.append(draw_episode(simulator, height, np.array(poses), caption.success is not None))
        is_last_frame = time_step.is_last or step == _MAX_EPISODE_STEPS
        status_color = (
            TEXT_COLOR
            if not is_last_frame or caption.success is None
            else GOAL_COLOR
            if caption.success
            else PATH_COLOR
        )
        outcome_suffix = f", cut short. Later: {caption.outcome}" if is_last_frame else ""
        status = caption.outcome if time_step.is_last else f"step {step}{outcome_suffix}"
        # Pillow's default for a GIF, median cut, would take three times as long as drawing the frames.
        frames.append(_compose_frame(panels, caption, status, status_color).quantize(method=Image.Quantize.FASTOCTREE))
        durations.append(_PAUSE_DURATION_MS if is_last_frame or step == 0 else _FRAME_DURATION_MS)

    results.episodes.play(make_replay_actor(task, results.actions), record_frame, num_envs=1)
    with atomic_write(path) as temporary_path:
        frames[0].save(temporary_path, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)


def _compose_frame(panels: list[Image.Image], caption: Caption, status: str, status_color: str) -> Image.Image:
    width, top = (
        sum(panel.width + _MARGIN for panel in panels) + _MARGIN,
        _BANNER_HEIGHT + _NOTE_HEIGHT * bool(caption.note),
    )
    frame = Image.new("RGB", (width, top + panels[0].height + _FOOTER_HEIGHT), BACKGROUND_COLOR)
    left = _MARGIN
    for panel in panels:
        frame.paste(panel, (left, top))
        left += panel.width + _MARGIN
    image_draw = ImageDraw.Draw(frame)
    for text, center_y, color, size in (
        (caption.instruction and f'"{caption.instruction}"', _BANNER_HEIGHT / 2, TEXT_COLOR, 24),
        (caption.note, _BANNER_HEIGHT + _NOTE_HEIGHT / 4, PATH_COLOR, 15),
        (status, frame.height - _FOOTER_HEIGHT / 2, status_color, 17),
    ):
        draw_text(image_draw, (_MARGIN, center_y), text, color, size, width - 2 * _MARGIN, "lm")
    return frame
