"""The batched back end: Numba kernels that process many agents in one call, without OpenGL."""
