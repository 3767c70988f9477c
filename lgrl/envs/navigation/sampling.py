"""The random number generator of the world generators. Its state is an array of one uint64."""

import numpy as np

from lgrl.envs.navigation.compiling import compiled

UNLIMITED_ATTEMPTS = 2**63 - 1  # for rejection sampling that is known to have a solution


@compiled
def sample_uniform(state: np.ndarray, low: float, high: float) -> float:
    """Return a float in [`low`, `high`). SplitMix64, unlike NumPy's generators, is free to reseed per episode."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return low + (high - low) * (bits >> np.uint64(11)) / 2.0**53


@compiled
def sample_integer(state: np.ndarray, count: int) -> int:
    return int(sample_uniform(state, 0, count))


@compiled
def sample_permutation(state: np.ndarray, count: int) -> np.ndarray:
    order = np.arange(count)
    for index in range(count - 1):
        swap_index = index + sample_integer(state, count - index)
        order[index], order[swap_index] = order[swap_index], order[index]
    return order
