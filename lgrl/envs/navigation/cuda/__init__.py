"""The kernels of the `cuda` back end: the rules, compiled for CUDA, and a ray caster with one thread for each pixel."""
