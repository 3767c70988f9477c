"""Renders the docs' images of the tasks and back ends, and prints the tasks' random and expert scores."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lgrl.analysis.maps import BACKGROUND_COLOR, TEXT_COLOR, draw_episode
from lgrl.config import compose_config
from lgrl.envs.episodes import Actor, EpisodeSet, TimeStep, make_random_actor, select_expert_actions
from lgrl.envs.navigation import NavigationTask
from lgrl.envs.reaching import UNSEEN
from lgrl.envs.task import FIRST_TEST_SEED, Task
from lgrl.training.build import instantiate_component

IMAGE_DIRECTORY = Path(__file__).parent.parent / "docs" / "images"
VIEW_HEIGHT, GAP, CAPTION_HEIGHT = 144, 6, 22
_LEVELS = ("attributes", "relations", "order", "mixed")


def render_views(task: Task, view_count: int) -> list[Image.Image]:
    """Return one frame from each of `view_count` episodes, at two thirds of the expert's trajectory."""
    frames: list[list[np.ndarray]] = [[] for _ in range(view_count)]

    def record_frames(time_step: TimeStep) -> None:
        for episode, frame in zip(time_step.episode_indices, time_step.observation["image"], strict=True):
            frames[episode].append(frame.copy())

    EpisodeSet.from_task(task, FIRST_TEST_SEED, view_count).play(select_expert_actions, record_frames)
    size = VIEW_HEIGHT * task.image_size[1] // task.image_size[0], VIEW_HEIGHT
    return [
        Image.fromarray(trajectory[len(trajectory) * 2 // 3]).resize(size, Image.Resampling.NEAREST)
        for trajectory in frames
    ]


def render_map(task: NavigationTask, height: int, episode: int = 0) -> Image.Image:
    env_indices = np.zeros(1, int)
    simulator = task.simulator(1)
    simulator.reset(env_indices, env_indices + FIRST_TEST_SEED + episode)
    return draw_episode(simulator, height, simulator.state.pose, shows_goal=False)


def save_image_grid(name: str, rows: Sequence[tuple[str, Sequence[Image.Image]]]) -> None:
    width = max(sum(panel.width + GAP for panel in panels) for _, panels in rows) + GAP
    grid = Image.new(
        "RGB", (width, sum(CAPTION_HEIGHT + panels[0].height for _, panels in rows) + GAP), BACKGROUND_COLOR
    )
    top = 0
    for caption, panels in rows:
        ImageDraw.Draw(grid).text((GAP, top + 4), caption, TEXT_COLOR, ImageFont.load_default(14))
        left = GAP
        for panel in panels:
            grid.paste(panel, (left, top + CAPTION_HEIGHT))
            left += panel.width + GAP
        top += CAPTION_HEIGHT + panels[0].height
    IMAGE_DIRECTORY.mkdir(exist_ok=True)
    grid.save(IMAGE_DIRECTORY / f"{name}.png", optimize=True)


def compute_reference_score(task: Task, actor: Actor) -> dict[str, float]:
    """Return the rates of test episodes that end at the goal and at another target, and their mean length."""
    results = EpisodeSet.from_task(task, FIRST_TEST_SEED, 1000).play(actor)
    return {
        "success": float(results.success.mean()),
        "wrong_target": float(np.mean(~results.success & (results.final["achieved"] != ""))),
        "steps": float(np.mean(list(map(len, results.actions)))),
    }


def load_preset_task(name: str, backend: str = "batched") -> Task:
    task: Task = instantiate_component("task", compose_config([f"task/{name}"])["task"], backend=backend)
    return task


def render_level_row(name: str) -> tuple[str, list[Image.Image]]:
    """Return a caption and the panels of one test episode: its map, and three frames of the expert's trajectory."""
    task, frames = load_preset_task(name), list[np.ndarray]()
    assert isinstance(task, NavigationTask)
    episode = EpisodeSet.from_task(task, FIRST_TEST_SEED + (episode_index := _LEVELS.index(name)), 1)
    results = episode.play(
        select_expert_actions, lambda time_step: frames.append(time_step.observation["image"][0].copy())
    )
    sampled_frames = (Image.fromarray(frames[int(step)]) for step in np.linspace(0, len(frames) - 2, 3))
    panels = [view.resize((360, 240), Image.Resampling.NEAREST) for view in sampled_frames]
    return f'{name}: "{results.final["mission"][0]}"', [render_map(task, 240, episode_index), *panels]


if __name__ == "__main__":
    for name in ("v1", "v2", "v3", "v4", "r1", "r2", "r3", "apartment", "house", *_LEVELS):
        task = load_preset_task(name)
        unseen = task.variants().get(UNSEEN)
        rows = [("seen" if unseen else "the agent's view", render_views(task, 4))]
        if unseen:
            rows.append(("unseen", render_views(unseen, 4)))
        elif isinstance(task, NavigationTask):
            rows.append(("from above", [render_map(task, {"apartment": 300, "house": 520}.get(name, 240))]))
        if name not in _LEVELS:
            save_image_grid(name, rows)
        print(
            name,
            *(compute_reference_score(task, actor) for actor in (make_random_actor(task), select_expert_actions)),
            flush=True,
        )
    save_image_grid("levels", [render_level_row(name) for name in _LEVELS])
    save_image_grid(
        "backends",
        [
            (
                backend,
                [view for name in ("v1", "apartment") for view in render_views(load_preset_task(name, backend), 3)],
            )
            for backend in ("miniworld", "batched")
        ],
    )
