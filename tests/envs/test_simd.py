"""Compares the renderer's SIMD vector operations with NumPy."""

import numpy as np
from numba import njit

from lgrl.envs.navigation.batched.objects import _get_tile_range
from lgrl.envs.navigation.batched.shading import NEAR_PLANE
from lgrl.envs.navigation.batched.simd import (
    extract_lane,
    gather,
    gather_contiguous,
    get_lane_indices,
    load,
    load_columns,
    pack_mask_bits,
    store,
    sum_lane_quads,
    to_floats,
    to_ints,
    where,
)


@njit
def run_vector_operations(table, indices, float_output, int_output):
    x, n = load(table, 16), load(indices, 0)
    store(float_output, 0, where((x > 0) & (n != 3), 2 - x / 4, min(x * n, -0.5)))
    store(float_output, 16, gather(table, n) + to_floats(get_lane_indices()) * gather_contiguous(table, 19, n & 7))
    for column, values in enumerate(load_columns(table, n)):
        store(float_output, 32 + 16 * column, values)
    store(int_output, 0, sum_lane_quads(n << 2 | 1))
    store(int_output, 16, max(to_ints(x * 100) >> 1, n) ^ 5)
    return pack_mask_bits(x <= 0), extract_lane(n, 7)


def test_vector_operations_match_numpy():
    rng = np.random.default_rng(0)
    table, n = rng.normal(size=(20, 16)).astype(np.float32), rng.integers(20, size=16, dtype=np.int32)
    x, float_output, int_output = table[1], np.zeros((18, 16), np.float32), np.zeros((2, 16), np.int32)
    assert run_vector_operations(table, n, float_output, int_output) == ((1 << np.flatnonzero(x <= 0)).sum(), n[7])
    selected = np.where((x > 0) & (n != 3), 2 - x / 4, np.minimum(x * n, -0.5))
    np.testing.assert_allclose(
        float_output, [selected, table.flat[n] + np.arange(16) * x[3 + (n & 7)], *table[n].T], atol=1e-5
    )
    sums = (n << 2 | 1).reshape(4, 4).sum(axis=1).repeat(4)
    np.testing.assert_array_equal(int_output, [sums, np.maximum((x * 100).astype(int) >> 1, n) ^ 5])


@njit
def compute_tile_ranges(corners, output):
    a = load(corners, 0), load(corners, 16), load(corners, 32)
    b = load(corners, 48), load(corners, 64), load(corners, 80)
    c = load(corners, 96), load(corners, 112), load(corners, 128)
    low, high = _get_tile_range(a, b, c, 1, 32)
    store(output, 0, low)
    store(output, 16, high)


def test_the_tile_range_tightly_bounds_the_clipped_triangle():
    rng, clipped_count = np.random.default_rng(0), 0
    barycentric_weights = np.array([(i, j, 400 - i - j) for i in range(401) for j in range(401 - i)]) / 400
    samples = np.arange(32 * 4) / 4 + 0.125 - 16
    for _ in range(8):
        corners = (rng.uniform(-1, 1, (3, 3, 16)) * [[1], [1.5], [0.3]]).astype(np.float32)
        compute_tile_ranges(corners, tile_ranges := np.zeros((2, 16), np.int32))
        for (low, high), triangle in zip(tile_ranges.T, corners.transpose(2, 0, 1), strict=True):
            _, y, depth = (barycentric_weights @ triangle).T
            if not len(projected_y := (y / depth)[depth >= NEAR_PLANE]):
                assert high - low < 1
                continue
            tiles = np.flatnonzero((projected_y.min() <= samples) & (samples <= projected_y.max())) // 8
            assert all(low <= tile < high for tile in tiles) and high - low <= len(set(tiles)) + 1
            clipped_count += depth.min() < NEAR_PLANE and high - low < 16
    assert clipped_count > 40
