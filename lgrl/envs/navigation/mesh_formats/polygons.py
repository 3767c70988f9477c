"""Triangulates polygons in three dimensions."""

import numpy as np
from mapbox_earcut import triangulate_float64

from lgrl.envs.navigation.simplify import compute_normals


def triangulate_polygons(points: np.ndarray, corner_counts: np.ndarray) -> np.ndarray:
    """Return [triangle, 3] indices into `points`.

    `points` holds the polygons' corners consecutively. A polygon becomes a fan around its first corner if that covers
    it exactly, and otherwise goes through ear clipping.
    """
    first_corners, triangle_counts = np.cumsum(corner_counts) - corner_counts, corner_counts - 2
    first_triangles = np.cumsum(triangle_counts) - triangle_counts
    polygon_indices = np.arange(len(corner_counts)).repeat(triangle_counts)
    offsets = np.arange(len(polygon_indices)) - first_triangles[polygon_indices]
    triangles = first_corners[polygon_indices, None] + np.stack([0 * offsets, offsets + 1, offsets + 2], axis=1)
    triangles[first_triangles[corner_counts == 4] + 1] = first_corners[corner_counts == 4, None] + [2, 3, 0]

    triangle_normals = compute_normals(points[triangles])
    polygon_normals = np.add.reduceat(triangle_normals, first_triangles)
    alignments = (triangle_normals * polygon_normals[polygon_indices]).sum(axis=1)
    is_inverted = alignments < -1e-9 * (polygon_normals**2).sum(axis=1)[polygon_indices]
    is_used = np.ones(len(triangles), bool)
    for index in np.unique(polygon_indices[is_inverted]):
        outline = points[first_corners[index] :][: corner_counts[index]]
        projected = np.ascontiguousarray(np.delete(outline, abs(polygon_normals[index]).argmax(), axis=1))
        ears = triangulate_float64(projected, np.array([len(outline)], np.uint32)).reshape(-1, 3)
        start = first_triangles[index]
        triangles[start : start + len(ears)] = first_corners[index] + ears
        is_used[start + len(ears) : start + triangle_counts[index]] = False  # collinear corners yield fewer ears
    return triangles[is_used]
