"""Runs a grid of trials from one file: on local cores, as a scheduler's job array, or on Ray."""
