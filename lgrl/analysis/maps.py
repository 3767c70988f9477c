"""Draws top-down maps of floor plans."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from PIL import Image, ImageDraw

from lgrl.analysis.fonts import draw_text
from lgrl.analysis.labels import LabelLayout
from lgrl.envs.navigation import floorplan
from lgrl.envs.navigation.language.generator import create_grammar
from lgrl.envs.navigation.language.level import LevelGenerator
from lgrl.envs.navigation.scene import Scene
from lgrl.envs.navigation.scene_generator import SceneGenerator
from lgrl.envs.navigation.simulator import NavigationSimulator
from lgrl.envs.navigation.state import INACTIVE_POSITION
from lgrl.envs.navigation.world import World

BACKGROUND_COLOR, TEXT_COLOR, GOAL_COLOR, PATH_COLOR = "#1d2026", "#f2f2f2", "#4cd07d", "#ffb02e"
_FLOOR_COLOR, _WALL_COLOR, _OBJECT_COLOR, _FURNITURE_COLOR = "#343944", "#aab0bc", "#8a91a0", "#565d6c"
_MARGIN = 6
_STANDARD_HEIGHT, _MAX_ZOOM = 288, 1.5  # labels grow with the image, up to this factor
_MAX_ASPECT_RATIO = 3
_START_AREA_COLOR = "#3d5a48"


class FloorMap:
    def __init__(self, plans: floorplan.FloorPlans, plan_index: int, height: int, width: int | None = None) -> None:
        """If `width` is None, it follows from the plan's aspect ratio."""
        self._cells = plans.bounds[plan_index, : plans.cell_counts[plan_index]]
        self._footprints, self._walls = np.split(plans.obstacles[plan_index], [plans.footprint_count])
        (x0, _, z0, _), (_, x1, _, z1) = self._cells.min(axis=0), self._cells.max(axis=0)
        inner_height = height - 2 * _MARGIN
        self._scale = min(
            inner_height / (z1 - z0), (width - 2 * _MARGIN if width else _MAX_ASPECT_RATIO * inner_height) / (x1 - x0)
        )
        self._x0, self._z0, self.size = x0, z0, (width or round((x1 - x0) * self._scale) + 2 * _MARGIN, height)

    def _to_pixel(self, x: float, z: float) -> tuple[float, float]:
        return _MARGIN + (x - self._x0) * self._scale, _MARGIN + (z - self._z0) * self._scale

    def draw(
        self,
        names: Sequence[str],
        object_poses: np.ndarray,
        goals: Collection[int] = (),
        path: np.ndarray | None = None,
        rooms: Sequence[str] = (),
        scene: Scene | None = None,
    ) -> Image.Image:
        """`path` holds the agent's poses so far. With a `scene`, it shows the start area and the rooms' extents."""
        image = Image.new("RGB", self.size, BACKGROUND_COLOR)
        image_draw = ImageDraw.Draw(image)
        for x0, x1, z0, z1 in self._cells:
            image_draw.rectangle([self._to_pixel(x0, z0), self._to_pixel(x1, z1)], _FLOOR_COLOR)
        if scene:
            self._draw_annotations(image_draw, scene)
        for x0, z0, x1, z1 in self._walls[self._walls[:, 0] != INACTIVE_POSITION]:
            image_draw.line([self._to_pixel(x0, z0), self._to_pixel(x1, z1)], _WALL_COLOR, 2)
        for target, (x, z, _) in enumerate(object_poses):
            if x != INACTIVE_POSITION and target < len(self._footprints):
                corners = [self._to_pixel(*corner) for corner in self._footprints[target].reshape(2, 2)]
                image_draw.rectangle(corners, GOAL_COLOR if target in goals else _FURNITURE_COLOR)
            elif x != INACTIVE_POSITION:
                left, top = self._to_pixel(x, z)
                radius = 4 if len(self._footprints) else 6  # a portable object is marked on its receptacle
                image_draw.ellipse(
                    [left - radius, top - radius, left + radius, top + radius],
                    GOAL_COLOR if target in goals else _OBJECT_COLOR,
                )
        self._draw_labels(image_draw, names, object_poses, goals, rooms)
        if path is not None:
            points = [self._to_pixel(x, z) for x, z, _ in path]
            image_draw.line(points, PATH_COLOR, 2)
            (left, top), heading = points[-1], path[-1, 2]
            corners = [(11, heading), (7, heading + 2.4), (7, heading - 2.4)]
            image_draw.polygon(
                [(left + radius * math.cos(angle), top - radius * math.sin(angle)) for radius, angle in corners],
                PATH_COLOR,
            )
        return image

    def _draw_labels(
        self,
        image_draw: ImageDraw.ImageDraw,
        names: Sequence[str],
        object_poses: np.ndarray,
        goals: Collection[int],
        rooms: Sequence[str],
    ) -> None:
        """Furniture is too dense for adjacent labels, so its labels are smaller and drawn over it.

        A portable object is labelled only if it is one of `goals`.
        """
        footprint_count, zoom = len(self._footprints), min(self.size[1] / _STANDARD_HEIGHT, _MAX_ZOOM)
        points = {slot: self._to_pixel(x, z) for slot, (x, z, _) in enumerate(object_poses) if x != INACTIVE_POSITION}
        marked_slots = [slot for slot in points if not footprint_count or (slot >= footprint_count and slot in goals)]
        markers = [(x - 6, y - 6, x + 6, y + 6) for x, y in map(points.__getitem__, marked_slots)]
        right, bottom = self._to_pixel(*self._cells[:, 1::2].max(axis=0))
        layout = LabelLayout(image_draw, (_MARGIN, _MARGIN, right, bottom), markers)
        font_size = max(round(10 * zoom), 8) if footprint_count else 13
        for slot in filter(goals.__contains__, points):
            layout.draw_label(names[slot], points[slot], GOAL_COLOR if slot in marked_slots else TEXT_COLOR, font_size)
        for name, (x0, x1, z0, z1) in zip(rooms, self._cells, strict=False):
            layout.draw_label(name, self._to_pixel((x0 + x1) / 2, (z0 + z1) / 2), _OBJECT_COLOR, round(13 * zoom))
        for slot, point in points.items():
            if slot not in goals and not 0 < footprint_count <= slot:
                layout.draw_label(names[slot], point, TEXT_COLOR, font_size)

    def _draw_annotations(self, image_draw: ImageDraw.ImageDraw, scene: Scene) -> None:
        start = scene.start_area
        (left, top), (right, bottom) = (self._to_pixel(x, z) for x, z in zip(start.x, start.z, strict=True))
        image_draw.rectangle([left - 4, top - 4, right + 4, bottom + 4], _START_AREA_COLOR)
        for name, room in scene.rooms.items():
            x, z = self._to_pixel(sum(room.x) / 2, sum(room.z) / 2)
            extent, width = "x {:g} to {:g}, z {:g} to {:g}".format(*room.x, *room.z), np.ptp(room.x) * self._scale - 8
            draw_text(image_draw, (x, z - 9), name, _WALL_COLOR, 17, width, "mm")
            draw_text(image_draw, (x, z + 9), extent, _OBJECT_COLOR, 12, width, "mm")


def draw_episode(simulator: NavigationSimulator, height: int, path: np.ndarray, shows_goal: bool = True) -> Image.Image:
    """Draws environment 0. All homes get the same image size, as the frames of a GIF must have one size."""
    floor_map = FloorMap(simulator.plans, 0, height, height * 3 // 2 if simulator.plans.footprint_count else None)
    goals = simulator.get_target_slots(0) if shows_goal else ()
    # A scene's own missions name no rooms.
    labels_rooms = simulator.plans.footprint_count or simulator.get_mission(0).subgoals[-1].rooms
    room_names = simulator.generator.get_room_names(0) if labels_rooms else ()
    return floor_map.draw(simulator.get_slot_names(0), simulator.state.object_poses[0], goals, path, room_names)


def draw_plan(scene: Scene) -> Image.Image:
    """Draws `scene`. Objects without a fixed position are drawn at their positions in episode 0."""
    # Positions do not depend on the reward, whose walking distances can take gigabytes.
    world = World(scene.model_copy(update={"rules": scene.rules.model_copy(update={"distance": None})}), (1, 1))
    generator = (
        LevelGenerator(world, 1, create_grammar(scene.missions))
        if scene.missions
        else SceneGenerator(world, 1, list(scene.objects))
    )
    generator.generate_worlds(np.zeros(1, np.int64), np.zeros(1, np.int64), None)
    names = [generator.get_object_name(0, slot) for slot in range(scene.slot_count)]
    _, _, z0, z1 = floorplan.get_bounds(scene)
    floor_map = FloorMap(world.floor_plans, 0, int(np.clip(40 * (z1 - z0), 480, 2000)))
    return floor_map.draw(names, generator.state.object_poses[0], scene=scene)
