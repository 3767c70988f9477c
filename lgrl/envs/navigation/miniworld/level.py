"""One environment as a MiniWorld level."""

import math
import sys
from collections.abc import Iterable

import numpy as np
from miniworld.entity import Box, Entity, MeshEnt
from miniworld.miniworld import MiniWorldEnv
from miniworld.opengl import Texture
from miniworld.params import DEFAULT_PARAMS
from pyglet import gl

from lgrl.envs.navigation import floorplan
from lgrl.envs.navigation.assets import BOX_PREFIX, get_texture_path
from lgrl.envs.navigation.backend import HELD_AHEAD, HELD_BELOW, HELD_RIGHT, HELD_SCALE, TRAY_MESH
from lgrl.envs.navigation.mesh_loading import Mesh
from lgrl.envs.navigation.state import INACTIVE_POSITION, EnvState
from lgrl.envs.navigation.world import RenderAssets
from lgrl.envs.simulator import NO_INDEX


class Level(MiniWorldEnv):
    """Its `reset` builds the world in `state`. The rules end it, so it has no time limit of its own."""

    def __init__(self, assets: RenderAssets, plans: floorplan.FloorPlans, state: EnvState, env_index: int) -> None:
        self.assets, self.plans, self.plan = assets, plans, env_index % len(plans.bounds)
        self.env_state = EnvState(*(field[env_index, ...] for field in state))  # views, also of scalars
        (height, width), body = assets.image_size, assets.body
        params = DEFAULT_PARAMS.no_random()
        params.set("forward_step", body.step)
        params.set("turn_step", body.turn)
        params.set("cam_height", body.eye_height)
        params.set("cam_fov_y", math.degrees(2 * math.atan(height / 2 / assets.focal_length)))
        super().__init__(sys.maxsize, width, height, 1, 1, params)

    def _gen_world(self) -> None:
        assets, env_state = self.assets, self.env_state
        for cell in range(self.plans.cell_counts[self.plan]):
            self._add_cell(cell)
        self.agent.radius = assets.body.radius
        for slot, (x, z, heading) in enumerate(env_state.object_poses):
            if x != INACTIVE_POSITION:
                mesh, transform = assets.meshes[env_state.mesh_ids[slot]], env_state.instance_transforms[slot]
                is_portable = env_state.object_parents[slot] != NO_INDEX
                entity = (
                    _PortableEntity(mesh, transform, self, slot) if is_portable else _create_entity(mesh, transform)
                )
                entity.radius = assets.physics.solid - assets.body.radius
                self.place_entity(entity, pos=np.array([x, 0, z]), dir=heading)
        x, z, heading = env_state.pose
        self.place_agent(pos=np.array([x, 0, z]), dir=heading)
        # MiniWorld's entities collide as circles, so each footprint's edges are added to its wall segments.
        footprints = self.plans.obstacles[self.plan, : self.plans.footprint_count]
        corners = footprints[footprints[:, 0] != INACTIVE_POSITION][:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
        edges = np.stack([corners, np.roll(corners, 1, axis=1)], axis=2).reshape(-1, 2, 2)
        self.wall_segs: np.ndarray = np.concatenate([self.wall_segs, np.insert(edges, 1, 0, axis=2)])

    def _add_cell(self, cell: int) -> None:
        assets, plans, plan = self.assets, self.plans, self.plan
        names = [assets.textures[index] for index in plans.textures[plan, cell]]
        if assets.episode_textures:
            names = [assets.episode_textures[index] for index in self.env_state.texture_ids]
        for name in names:
            # By itself, MiniWorld finds only the first file of a numbered family of textures.
            Texture.tex_paths[name] = [str(get_texture_path(name))]
        textures = dict(zip(("wall_tex", "floor_tex", "ceil_tex"), names, strict=True))
        room = self.add_rect_room(*plans.bounds[plan, cell], wall_height=assets.wall_height, **textures)
        for side, low, high, _ in plans.openings[plan, slice(*plans.first_opening[plan, cell : cell + 2])]:
            axis = "z" if side in (floorplan.EAST, floorplan.WEST) else "x"
            room.add_portal(int(side), **{f"min_{axis}": low, f"max_{axis}": high})


class _VertexArrays:
    def __init__(self, mesh: Mesh, scale: np.ndarray | float, tint: np.ndarray | float) -> None:
        colours = np.where(mesh.tinted[:, None], mesh.colours * tint, mesh.colours).repeat(3, axis=0)
        # Scaled here, since `glScalef` would also scale the normals.
        self._arrays = [
            np.ascontiguousarray(array, np.float32) for array in (mesh.corners * scale, mesh.normals, colours)
        ]

    def draw(self, position: Iterable[float], heading: float) -> None:
        corners, normals, colours = (array.ctypes.data for array in self._arrays)
        gl.glPushMatrix()
        gl.glTranslatef(*position)
        gl.glRotatef(math.degrees(heading), 0, 1, 0)
        gl.glDisable(gl.GL_TEXTURE_2D)
        gl.glPushClientAttrib(gl.GL_CLIENT_VERTEX_ARRAY_BIT)
        for array in (gl.GL_VERTEX_ARRAY, gl.GL_NORMAL_ARRAY, gl.GL_COLOR_ARRAY):
            gl.glEnableClientState(array)
        gl.glVertexPointer(3, gl.GL_FLOAT, 0, corners)
        gl.glNormalPointer(gl.GL_FLOAT, 0, normals)
        gl.glColorPointer(3, gl.GL_FLOAT, 0, colours)
        gl.glDrawArrays(gl.GL_TRIANGLES, 0, len(self._arrays[2]))
        gl.glPopClientAttrib()
        gl.glPopMatrix()


_TRAY = _VertexArrays(TRAY_MESH, 1.0, 1.0)


class _TriangleEntity(Entity):
    def __init__(self, mesh: Mesh, transform: np.ndarray) -> None:
        super().__init__()
        self._vertices = _VertexArrays(mesh, transform[:3], transform[3:])

    def render(self) -> None:
        self._vertices.draw(self.pos, self.dir)


class _PortableEntity(_TriangleEntity):
    """The rules move it, so its pose is read from the level's `env_state` for each frame."""

    def __init__(self, mesh: Mesh, transform: np.ndarray, level: Level, slot: int) -> None:
        super().__init__(mesh, transform)
        self._state, self._agent, self._slot = level.env_state, level.agent, slot
        self._held_vertices = _VertexArrays(mesh, HELD_SCALE * transform[:3], transform[3:])

    def render(self) -> None:
        state, agent = self._state, self._agent
        if state.held_objects == self._slot:
            position = agent.cam_pos + HELD_AHEAD * agent.dir_vec + HELD_RIGHT * agent.right_vec - [0, HELD_BELOW, 0]
            for vertices in (self._held_vertices, _TRAY):
                vertices.draw(position, agent.dir - math.pi / 2)
        else:
            x, z, heading = state.object_poses[self._slot]
            self._vertices.draw((x, state.object_elevations[self._slot], z), heading)


def _create_entity(mesh: Mesh, transform: np.ndarray) -> Entity:
    if (source := mesh.source) is None or source.mesh is None:
        return _TriangleEntity(mesh, transform)
    if source.mesh.startswith(BOX_PREFIX):
        return Box(source.mesh.removeprefix(BOX_PREFIX), float(source.height))
    return MeshEnt(source.mesh, source.height, static=False)
