"""Stored runs: the run directory, checkpoints, trust checks and migrations."""
