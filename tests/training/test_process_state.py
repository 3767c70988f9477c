import os
import subprocess
import sys

import pytest

CHECK_STATE_SCRIPT = """
import logging, multiprocessing, os, random, signal, sys, threading, warnings
import numpy as np, torch
import lgrl

def get_state():
    return {
        "random": random.getstate(),
        "numpy": np.random.get_state()[1].tolist() + [np.random.get_state()[2]],
        "torch": torch.get_rng_state().tolist(),
        "start method": multiprocessing.get_start_method(allow_none=True),
        "torch threads": torch.get_num_threads(),
        "threads": threading.active_count(),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)],
        "seed variables": [name for name in os.environ if name.startswith(("PL_", "LGRL_", "CUBLAS_"))],
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "gradients": torch.is_grad_enabled(),
        "root logger": (logging.getLogger().level, list(logging.getLogger().handlers)),
    }

def check_call(function, *args, **kwargs):
    before = get_state()
    function(*args, **kwargs)
    changed = [name for name, value in get_state().items() if value != before[name]]
    assert not changed, (function.__name__, changed)

config, directory, prior, start_method = sys.argv[1:]
if start_method:
    multiprocessing.set_start_method(start_method)
    check_call(lgrl.evaluate, lambda _: 0, "v1", episodes=2)
    check_call(lgrl.load, prior, trust="probes")
else:
    check_call(lgrl.fit, config, steps=256, run_dir=f"{directory}/fit", trainer={"deterministic": True})
    settings = {"curriculum": {"episodes_per_goal": 2}, "data": {"test_episodes": 2}, "trust": "probes"}
    check_call(lgrl.learn, prior=prior, goals=["stove"], steps=32, run_dir=f"{directory}/learn", **settings)
"""


@pytest.mark.parametrize("start_method", ["", "fork"], ids=["fit and learn", "load"])
def test_library_calls_preserve_process_state(start_method, doors_options, prior_run, tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PL_")}
    result = subprocess.run(
        [sys.executable, "-c", CHECK_STATE_SCRIPT, doors_options[1], tmp_path, prior_run, start_method],
        env=environment | {"OMP_NUM_THREADS": "2"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0 and "Warning" not in result.stderr, result.stderr
