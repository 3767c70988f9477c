"""Geodesic distance fields on a grid over the floor, with walls and other objects as obstacles."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from lgrl.envs.navigation import floorplan
from lgrl.envs.navigation.scene import Scene

SPACING = 0.1
# Free grid points extend this much closer to obstacles than the agent can, so they always surround its position.
_MARGIN = 1.5 * SPACING
# With the knight's moves, a grid path is at most 3% longer than the true one.
_NEIGHBOUR_OFFSETS = [(1, 0), (0, 1), (1, 1), (1, -1), (2, 1), (2, -1), (1, 2), (1, -2)]
_CACHE_BYTES = 2**27


def compute_static_fields(scene: Scene, room_inset: float | None = None) -> np.ndarray:
    """Return [object, x, z] in metres, from the north-west corner of the scene's bounds. Infinite off the floor.

    With `room_inset`, a field for each room follows those of the objects.
    """
    positions = list(scene.fixed_positions.values())
    x, z = get_grid_axes(scene)
    is_floor = find_free_points(scene, scene.agent.radius - _MARGIN)
    blocked = np.stack(
        [np.hypot(x - position[0], z - position[1]) < scene.rules.solid - _MARGIN for position in positions]
    )
    blocker_counts = blocked.sum(axis=0)
    fields = [
        _FloorGraph(scene, is_floor & (blocker_counts == mask)).compute_point_field(*position)
        for position, mask in zip(positions, blocked, strict=True)
    ]
    if room_inset is not None:
        graph = _FloorGraph(scene, is_floor & (blocker_counts == 0))
        fields += [graph.compute_room_field(room, room_inset) for room in range(len(scene.rooms))]
    return np.stack(fields)


class WallDistances:
    """Cached distance fields, [x, z], with only the walls as obstacles."""

    def __init__(self, scene: Scene, room_inset: float) -> None:
        graph = _FloorGraph(scene, is_free := find_free_points(scene, _MARGIN))
        cache = lru_cache(maxsize=max(_CACHE_BYTES // (8 * is_free.size), 1))
        self.get_point_field = cache(graph.compute_point_field)
        self.get_room_field = cache(lambda room: graph.compute_room_field(room, room_inset))


class _FloorGraph:
    def __init__(self, scene: Scene, is_free: np.ndarray) -> None:
        self._rooms, self._free, self._edges = list(scene.rooms.values()), is_free, _build_edges(is_free)
        self._x, self._z = get_grid_axes(scene)

    def compute_point_field(self, x: float, z: float) -> np.ndarray:
        source = np.where(self._free, np.hypot(self._x - x, self._z - z), np.inf).argmin()
        return dijkstra(self._edges, directed=False, indices=source).reshape(self._free.shape)

    def compute_room_field(self, room_index: int, inset: float) -> np.ndarray:
        room, is_source = self._rooms[room_index], np.zeros_like(self._free)
        is_source[get_grid_slices(self._x, self._z, (room.x[0], room.z[0], room.x[1], room.z[1]), -inset)] = True
        sources = np.flatnonzero(is_source & self._free)
        return dijkstra(self._edges, directed=False, indices=sources, min_only=True).reshape(self._free.shape)


def get_grid_axes(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Return the grid's x coordinates as a column vector, and its z coordinates as a row vector."""
    x0, x1, z0, z1 = floorplan.get_bounds(scene)
    return np.arange(x0, x1 + SPACING, SPACING)[:, None], np.arange(z0, z1 + SPACING, SPACING)[None]


def get_grid_slices(x: np.ndarray, z: np.ndarray, box: Sequence[float], margin: float) -> tuple[slice, slice]:
    """Return the slices of the grid within `margin` of `box`, which is (x0, z0, x1, z1)."""
    x_slice, z_slice = (
        slice(axis.searchsorted(low - margin), axis.searchsorted(high + margin, "right"))
        for axis, low, high in ((x[:, 0], box[0], box[2]), (z[0], box[1], box[3]))
    )
    return x_slice, z_slice


def find_free_points(scene: Scene, clearance: float) -> np.ndarray:
    """Return a mask of the grid points that are on the floor and at least `clearance` from every wall."""
    x, z = get_grid_axes(scene)
    is_free = np.zeros((x.size, z.size), dtype=bool)
    for cell in floorplan.list_cells(scene):
        (x0, x1), (z0, z1) = cell.room.x, cell.room.z
        is_free[get_grid_slices(x, z, (x0, z0, x1, z1), 0)] = True
    for x0, z0, x1, z1 in floorplan.list_walls(scene):
        x_slice, z_slice = get_grid_slices(x, z, (x0, z0, x1, z1), clearance)
        dx, dz = x[x_slice] - x[x_slice].clip(x0, x1), z[:, z_slice] - z[:, z_slice].clip(z0, z1)
        is_free[x_slice, z_slice] &= dx**2 + dz**2 >= clearance**2
    return is_free


def _build_edges(is_free: np.ndarray) -> sparse.csr_array:
    nodes = np.flatnonzero(is_free)
    padded = np.pad(is_free, 2)
    i, j = np.nonzero(is_free)
    starts, ends, lengths = [], [], []
    for di, dj in _NEIGHBOUR_OFFSETS:
        start = nodes[padded[i + di + 2, j + dj + 2]]
        starts.append(start)
        ends.append(start + di * is_free.shape[1] + dj)
        lengths.append(np.full(len(start), SPACING * np.hypot(di, dj)))
    edges = (np.concatenate(starts), np.concatenate(ends))
    return sparse.csr_array((np.concatenate(lengths), edges), shape=(is_free.size, is_free.size))
