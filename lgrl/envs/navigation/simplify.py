"""Subdivides and simplifies triangle lists of shape [triangle, corner, xyz]."""

import numpy as np


def compute_normals(corners: np.ndarray) -> np.ndarray:
    """Return unnormalised normals, each with a length of twice its triangle's area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def compute_areas(corners: np.ndarray) -> np.ndarray:
    return np.linalg.norm(compute_normals(corners), axis=1) / 2


def subdivide_triangles(corners: np.ndarray, max_area: float) -> np.ndarray:
    """Bisect longest edges until no area exceeds `max_area`. Columns after xyz, such as uvs, are interpolated."""
    while (is_large := compute_areas(corners[..., :3]) > max_area).any():
        large = corners[is_large]
        longest = np.linalg.norm((large - np.roll(large, -1, axis=1))[..., :3], axis=-1).argmax(axis=1)
        a, b, c = (large[np.arange(len(large)), (longest + offset) % 3] for offset in range(3))
        halves = np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)
        corners = np.concatenate([corners[~is_large], *halves])
    return corners


def cluster_vertices(corners: np.ndarray, cell_size: float) -> tuple[np.ndarray, np.ndarray]:
    """Merge the vertices within each grid cell. Return the merged vertices and each corner's index into them."""
    points = corners.reshape(-1, 3)
    cells = np.floor(points / cell_size).astype(np.int64)
    cells -= cells.min(axis=0)
    _, cluster = np.unique(np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1), return_inverse=True)
    vertices = np.stack([np.bincount(cluster, axis) for axis in points.T], 1) / np.bincount(cluster)[:, None]
    return vertices, cluster.reshape(-1, 3)


def find_nondegenerate_triangles(triangles: np.ndarray) -> np.ndarray:
    """Return the indices of the `triangles` whose three vertex indices differ."""
    return np.flatnonzero((triangles != np.roll(triangles, 1, axis=1)).all(axis=1))


def simplify_mesh(corners: np.ndarray, colours: np.ndarray, max_triangles: int) -> tuple[np.ndarray, np.ndarray]:
    """Reduce to `max_triangles` by vertex clustering, which unlike edge collapse needs no manifold surface."""
    if len(corners) <= max_triangles:
        return corners, colours
    weights, cell_size = compute_areas(corners).repeat(3) + 1e-20, np.ptp(corners, axis=(0, 1)).max() / 100
    while True:
        vertices, triangles = cluster_vertices(corners, cell_size)
        simplified = triangles[find_nondegenerate_triangles(triangles)]
        simplified = simplified[np.unique(np.sort(simplified, axis=1), axis=0, return_index=True)[1]]
        if len(simplified) <= max_triangles:
            break
        cell_size *= max((len(simplified) / max_triangles) ** 0.4, 1.05)
    sums = [np.bincount(triangles.ravel(), weights * channel) for channel in (1, *colours.repeat(3, axis=0).T)]
    return vertices[simplified], (np.stack(sums[1:], axis=1) / sums[0][:, None])[simplified].mean(axis=1)
