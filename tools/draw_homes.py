"""Draws the docs' images of the homes and the built-in catalogues, and prints the scripted policies' scores."""

import math
from collections.abc import Sequence

import numpy as np
from draw_tasks import GAP, IMAGE_DIRECTORY, save_image_grid
from PIL import Image, ImageDraw, ImageFont

from lgrl.analysis.maps import BACKGROUND_COLOR, PATH_COLOR, TEXT_COLOR, draw_episode
from lgrl.envs.episodes import Actor, EpisodeSet, TimeStep, make_random_actor, select_expert_actions
from lgrl.envs.navigation import FetchTask, HomesTask, ObjectNavTask
from lgrl.envs.navigation.batched.backend import BatchedBackend
from lgrl.envs.navigation.floorplan import build_floor_plan
from lgrl.envs.navigation.homes.params import BODY
from lgrl.envs.navigation.scene import AgentParams, Room, Scene
from lgrl.envs.navigation.simulator import NavigationSimulator
from lgrl.envs.navigation.state import EnvState, create_env_state
from lgrl.envs.navigation.world import RenderAssets
from lgrl.envs.task import FIRST_TEST_SEED
from lgrl.evaluation.blind_explorer import BlindExplorer
from lgrl.evaluation.metrics import score_results

_TILE_SIDE, _LABEL_HEIGHT = 132, 18
_ENV_INDICES = np.zeros(1, np.int64)
_VIEW_DISTANCE = 2.0  # metres from the camera to a portable object


def create_studio(task: HomesTask, image_size: tuple[int, int], body: AgentParams, state: EnvState) -> BatchedBackend:
    """Return a back end that renders the objects of `state` in an empty room."""
    assets = RenderAssets(image_size, body, 6, 30)
    assets.meshes, assets.textures, assets.needs_depth_buffer = task.world.meshes, ["concrete_4"], True
    room = Room(x=(-9, 9), z=(-2, 9), wall="concrete_4", floor="concrete_4", ceiling="concrete_4")
    return BatchedBackend(
        assets, build_floor_plan(Scene.model_construct(rooms={"": room}), assets.textures), state, False
    )


def make_contact_sheet(task: HomesTask, tiles: dict[str, Image.Image], column_count: int) -> Image.Image:
    """Return a grid of `tiles`, labelled with their kinds. Held-out kinds are in orange."""
    tile_width, tile_height = next(iter(tiles.values())).size
    cell_width, cell_height = tile_width + GAP, tile_height + _LABEL_HEIGHT
    size = column_count * cell_width + GAP, math.ceil(len(tiles) / column_count) * cell_height + GAP
    sheet = Image.new("RGB", size, BACKGROUND_COLOR)
    for index, (name, tile) in enumerate(tiles.items()):
        left, top = GAP + index % column_count * cell_width, index // column_count * cell_height
        sheet.paste(tile, (left, top + _LABEL_HEIGHT))
        color = PATH_COLOR if task.world.catalogue.objects[name].held_out else TEXT_COLOR
        ImageDraw.Draw(sheet).text((left, top + 2), name, color, ImageFont.load_default(13))
    return sheet


def render_kinds(task: HomesTask) -> dict[str, Image.Image]:
    """Return each kind from the front left, scaled to fill its tile."""
    world, state, tiles = task.world, create_env_state(1, 1), {}
    # The camera looks straight ahead, so a view from above is the lowest part of a tall frame.
    studio = create_studio(
        task, (5 * _TILE_SIDE // 2, _TILE_SIDE), AgentParams(eye_height=1.2, field_of_view=28), state
    )
    for kind, (name, size) in enumerate(zip(world.kinds, world.home_params.sizes, strict=True)):
        scale = 0.85 / max(size[1], math.hypot(size[0], size[2]) * 0.9)
        state.pose[0], state.object_poses[0, 0], state.mesh_ids[0] = (0, 2.3, math.pi / 2), (0, 0, 0.45), kind
        state.instance_transforms[0, 0] = *[scale] * 3, *world.home_params.tints[kind, 0]
        tiles[name] = Image.fromarray(studio.render_observations(_ENV_INDICES)["image"][0, -_TILE_SIDE:])
    return tiles


def render_portable_kinds(task: HomesTask) -> dict[str, Image.Image]:
    """Return each portable kind at a table's height, as the agent observes it from _VIEW_DISTANCE, enlarged."""
    world, state, tiles = task.world, create_env_state(1, 1), {}
    studio = create_studio(task, task.image_size, BODY, state)
    state.pose[0], state.object_poses[0, 0], state.object_elevations[0] = (
        (0, _VIEW_DISTANCE, math.pi / 2),
        (0, 0, 0.3),
        0.78,
    )
    for kind in np.flatnonzero(world.home_params.portable):
        state.mesh_ids[0], state.instance_transforms[0, 0, 3:] = kind, world.home_params.tints[kind, 0]
        frame = studio.render_observations(_ENV_INDICES)["image"][0]
        tiles[world.kinds[kind]] = Image.fromarray(frame.repeat(4, axis=0).repeat(4, axis=1))
    return tiles


def render_episode(task: HomesTask, goal: str, seed: int, fractions: Sequence[float]) -> tuple[str, list[Image.Image]]:
    """Return the mission, the map with the expert's path, and the observations at `fractions` of the episode."""
    frames, poses, maps = [], [], []

    def record_step(time_step: TimeStep) -> None:
        assert isinstance(time_step.simulator, NavigationSimulator)
        frames.append(time_step.observation["image"][0].copy())
        poses.append(time_step.simulator.state.pose[0].copy())
        if time_step.is_last:
            maps.append(draw_episode(time_step.simulator, 260, np.array(poses)))

    episodes = EpisodeSet.from_task(task, seed, 1, {goal: task.get_base_instructions(goal)})
    mission = episodes.play(select_expert_actions, record_step).final["mission"][0]
    views = (Image.fromarray(frames[int(fraction * (len(frames) - 1))]) for fraction in fractions)
    return f'"{mission}"', maps + [view.resize((390, 260), Image.Resampling.NEAREST) for view in views]


def main() -> None:
    homes, fetch = HomesTask(), FetchTask()
    make_contact_sheet(homes, render_kinds(homes), 10).save(IMAGE_DIRECTORY / "household.png", optimize=True)
    make_contact_sheet(fetch, render_portable_kinds(fetch), 7).save(IMAGE_DIRECTORY / "portable.png", optimize=True)
    for name, task, goals in (
        ("homes", homes, ("toaster", "bathroom", "chair in the bedroom")),
        ("fetch", fetch, ("mug to sofa", "book from desk to bed")),
    ):
        rows = [render_episode(task, goal, FIRST_TEST_SEED + task.get_goal_id(goal), (0.3, 0.65, 1)) for goal in goals]
        save_image_grid(name, rows)
    tasks = {"homes": homes, "objectnav": ObjectNavTask(), "fetch": fetch, "new pairs": fetch.variants()["new pairs"]}
    for task_name, task in tasks.items():
        episodes = EpisodeSet.from_task(task, FIRST_TEST_SEED, 1000)
        actors: dict[str, Actor] = {
            "expert": select_expert_actions,
            "blind": BlindExplorer(episodes),
            "random": make_random_actor(task),
        }
        for name, actor in actors.items():
            results = episodes.play(actor)
            efficiency = score_results(results)["path_efficiency"]
            print(f"{task_name}, {name}: {results.success.mean():.1%}, path efficiency {efficiency:.2f}")


if __name__ == "__main__":
    main()
