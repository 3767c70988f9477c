import ctypes
import itertools
import os

import psutil
import torch
from probes import Doors, make_network, train_agent
from processes import wait_until

import lgrl as lgrl_package
from lgrl import openmp
from lgrl.agents import ActorCritic
from lgrl.training import machine


def test_openmp_is_oversubscribed_only_while_the_process_is_being_preempted(monkeypatch):
    """libgomp stops spinning while it has more threads than CPUs. The benchmark measures the effect."""
    contention_flag, preemption_counts = [0], itertools.count(step=1000)
    monkeypatch.setattr(openmp, "count_preemptions", lambda: contention_flag[0] and next(preemption_counts))
    monkeypatch.setattr(openmp, "_POLL_SECONDS", 0.01)
    cpu_count = ctypes.CDLL("libgomp.so.1", os.RTLD_NOLOAD).omp_get_num_procs()

    def get_thread_ids():
        return {thread.id for thread in psutil.Process().threads()}

    original_thread_ids = get_thread_ids()
    with openmp.throttle_spinning_under_contention():
        for is_contended in (False, True, False, True):
            contention_flag[0] = int(is_contended)
            expected_count = 1 + cpu_count * is_contended  # the monitor thread and its OpenMP team
            wait_until(lambda count=expected_count: len(get_thread_ids() - original_thread_ids) == count, 10)
    wait_until(lambda: get_thread_ids() <= original_thread_ids, 10)


def test_commands_library_calls_and_a_plain_trainer_monitor_contention(doors_options, run_lgrl, tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(openmp, "_monitor_contention", lambda stop: calls.append(stop) or stop.wait())
    run_lgrl("fit", *doors_options, "--steps", 256, "--run_dir", tmp_path)
    lgrl_package.fit(doors_options[1], steps=256, run_dir=tmp_path)
    train_agent(ActorCritic(Doors(), make_network(Doors())), 128)
    assert len(calls) == 3 and all(stop.is_set() for stop in calls)


def test_a_cpu_quota_limits_torchs_threads(monkeypatch):
    monkeypatch.setattr(machine, "count_machine_cores", lambda: 1)
    torch.set_num_threads(2)
    with machine.limit_threads():
        assert torch.get_num_threads() == 1
    assert torch.get_num_threads() == 2
