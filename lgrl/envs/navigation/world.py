"""The data that is precomputed once per task and shared by its simulators."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property

from lgrl.envs import user_assets
from lgrl.envs.navigation import floorplan, motion, walking
from lgrl.envs.navigation.mesh_loading import Mesh, load_mesh
from lgrl.envs.navigation.rules.params import (
    PLAN_ROUTE,
    ROOM_INSET,
    STATIC_FIELDS,
    STRAIGHT_LINE,
    SUBGOAL_REWARD_SHARE,
    WITHIN_RADIUS,
    EnvParams,
    Rewards,
)
from lgrl.envs.navigation.scene import AgentParams, Scene
from lgrl.envs.navigation.scene_layout import create_layout_params


class RenderAssets:
    """The inputs of a back end other than `FloorPlans` and `EnvState`."""

    meshes: Sequence[Mesh]  # indexed by `EnvState.mesh_ids`
    textures: Sequence[str]  # indexed by `FloorPlans.textures`
    episode_textures: Sequence[str] = ()  # if not empty, episodes sample these to override the rooms' textures
    needs_depth_buffer = False  # True if sorting objects by their centres' distances may misorder them

    def __init__(
        self, image_size: tuple[int, int], body: AgentParams, wall_height: float, max_depth: float, solid: float = 0.0
    ) -> None:
        """`max_depth` bounds pixel depths. `solid` is the minimum distance between agent and object centres."""
        self.image_size, self.body, self.wall_height, self.max_depth = image_size, body, wall_height, max_depth
        self.physics = motion.Physics(float(body.step), math.radians(body.turn), float(body.radius), float(solid))

    @property
    def focal_length(self) -> float:
        """The focal length in pixels."""
        return self.image_size[1] / 2 / math.tan(math.radians(self.body.field_of_view / 2))

    def with_image_size(self, image_size: tuple[int, int]) -> RenderAssets:
        resized = copy.copy(self)
        resized.image_size = image_size
        return resized


class World(RenderAssets):
    def __init__(self, scene: Scene, image_size: tuple[int, int], has_room_goals: bool = False) -> None:
        super().__init__(image_size, scene.agent, scene.wall_height, compute_max_depth(scene), scene.rules.solid)
        self.scene, self.episode_textures = scene, scene.textures.seen if scene.textures else ()
        self.textures = sorted(
            {*self.episode_textures, *(name for room in scene.rooms.values() for name in room.textures)}
        )
        self.layout_params, self.floor_plans = (
            create_layout_params(scene),
            floorplan.build_floor_plan(scene, self.textures),
        )
        self.params = _create_env_params(scene, self.physics, has_room_goals)
        self.needs_depth_buffer = any(user_assets.is_name(appearance.mesh or "") for appearance in scene.appearances)

    @cached_property
    def meshes(self) -> Sequence[Mesh]:  # type: ignore[override]
        return list(map(load_mesh, self.scene.appearances))


def _create_env_params(scene: Scene, physics: motion.Physics, has_room_goals: bool) -> EnvParams:
    rules, (origin_x, _, origin_z, _) = scene.rules, floorplan.get_bounds(scene)
    rewards = Rewards(
        success=float(rules.goal_reward),
        subgoal=float(scene.missions.first_reward if scene.missions else SUBGOAL_REWARD_SHARE * rules.goal_reward),
        step=float(rules.step_reward),
        wrong_object=math.nan if rules.wrong_target_reward is None else float(rules.wrong_target_reward),
        timeout=math.nan if rules.timeout_reward is None else float(rules.timeout_reward),
        per_metre=float(rules.distance is not None),
    )
    shortest_side = min(high - low for room in scene.rooms.values() for low, high in (room.x, room.z))
    params = EnvParams(
        physics=physics,
        rewards=rewards,
        max_steps=rules.max_steps,
        eye_height=float(scene.agent.eye_height),
        arrival=WITHIN_RADIUS,
        reach=float(rules.reach),
        distance=STRAIGHT_LINE,
        exploration=PLAN_ROUTE,
        room_inset=min(ROOM_INSET, shortest_side / 4),
        origin_x=float(origin_x),
        origin_z=float(origin_z),
    )
    if rules.distance != "walking":
        return params
    fields = walking.compute_static_fields(scene, params.room_inset if has_room_goals else None)
    return params._replace(distance=STATIC_FIELDS, static_fields=fields)


def compute_max_depth(scene: Scene) -> float:
    x0, x1, z0, z1 = floorplan.get_bounds(scene)
    return math.ceil(math.hypot(x1 - x0, z1 - z0))
