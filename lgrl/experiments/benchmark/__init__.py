"""Benchmarks lgrl against baselines. Measurements are interleaved, so that all run under the same system load."""
