"""A released task never changes: its seeds and actions give the outputs that `stored/episodes/record.py` stored."""

import json
from pathlib import Path

import numpy as np
import pytest
from numba.core import codegen, config
from stored.episodes.record import TASK_FACTORIES, record_variants

STORED_DIRECTORY = Path(__file__).parents[1] / "stored/episodes"
EXPECTED_CHECKSUMS = json.loads((STORED_DIRECTORY / "checksums.json").read_text())
# The renderer is compiled with fast math, so its rounding depends on the instruction set. The frames were recorded
# with AVX2 and FMA. With SSE2 alone, their means differ by up to 0.125, which is one float16 step.
CPU_FEATURES = (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
HAS_RECORDED_ROUNDING = {"+avx2", "+fma"} <= set(CPU_FEATURES) and "+avx512f" not in CPU_FEATURES


@pytest.mark.parametrize("name", TASK_FACTORIES)
def test_a_released_task_and_its_variants_match_the_stored_checksums(name):
    records = record_variants(name)
    assert list(records) == [key for key in EXPECTED_CHECKSUMS if key.partition(",")[0] == name]
    with np.load(STORED_DIRECTORY / "frames.npz") as expected_frames:
        for key, (checksums, mean_frame) in records.items():
            expected = EXPECTED_CHECKSUMS[key]
            assert checksums == (expected if HAS_RECORDED_ROUNDING else expected | {"frames": checksums["frames"]}), key
            errors = abs(mean_frame.astype(float) - expected_frames[key])
            assert errors.max() <= 0.5 and errors.mean() <= 0.01, key
