"""Navigation environments that stay on a CUDA device. Their episodes are generated on the CPU, into a pool."""
