"""Experiments that involve several runs or simulators: sweeps, reports, reproductions and benchmarks."""
