"""Creates and steps external environments, in a worker process or in the caller's process."""

import math
import os
import pkgutil
import signal
import sys
import threading
import time
import traceback
from contextlib import closing, redirect_stdout, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from lgrl.envs.external.spec import EnvSpec, convert_action
from lgrl.errors import UserError

Slot = tuple[int, int]  # the id of an `EnvGroup`, and an environment index
HEARTBEAT = "busy"  # sent between the jobs of a slow request, so that the timeout applies to each job
CLOSE_TIMEOUT_SECONDS = 5  # the time that a worker gets to close its environments


class WorkerStep(NamedTuple):
    observation: dict[str, Any]
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    success: bool | None = None
    info_keys: tuple[str, ...] = ()  # the keys of `info` with boolean values, at an episode's end


class Worker:
    def __init__(self, spec: EnvSpec) -> None:
        self._spec = spec
        self._envs: dict[Slot, gymnasium.Env[Any, Any]] = {}
        self._max_rewards: dict[Slot, float] = {}  # of the episode's steps so far
        self._experts: dict[Slot, Any] = {}  # created by an episode's first request for an expert action
        self._last_actions: dict[Slot, Any] = {}

    def run_command(self, command: str, jobs: list[tuple[Slot, Any]]) -> list[Any]:
        try:
            with redirect_stdout(sys.stderr):  # an environment's output must not corrupt JSON on stdout
                return [getattr(self, command)(*job) for job in jobs]
        except UserError:
            raise
        except Exception as error:  # any exception from the environment's code
            frame = traceback.extract_tb(error.__traceback__)[-1]
            location = f"{Path(frame.filename).name}, line {frame.lineno}"
            raise UserError(f"{self._spec.env} raised {type(error).__name__} ({location}): {error}") from error

    def reset(self, slot: Slot, seed: int) -> WorkerStep:
        if slot not in self._envs:
            self._envs[slot] = self._spec.make_env()
        self._max_rewards[slot] = -math.inf
        self._experts.pop(slot, None)
        return WorkerStep(self._spec.convert_observation(self._envs[slot].reset(seed=seed)[0]))

    def step(self, slot: Slot, action: np.ndarray) -> WorkerStep:
        env = self._envs[slot]
        self._last_actions[slot] = env_action = convert_action(env.action_space, action)
        observation, reward, terminated, truncated, info = env.step(env_action)
        if not abs(reward := float(reward)) <= np.finfo(np.float32).max:
            raise UserError(f"{self._spec.env} returned a reward of {reward}. Rewards must be finite numbers.")
        outcome: tuple[Any, ...] = ()
        if terminated or truncated:
            boolean_keys = tuple(str(key) for key, value in info.items() if isinstance(value, bool | np.bool_))
            outcome = self._spec.compute_success(reward, self._max_rewards[slot], terminated, info), boolean_keys
        self._max_rewards[slot] = max(self._max_rewards[slot], reward)
        return WorkerStep(
            self._spec.convert_observation(observation), reward, bool(terminated), bool(truncated), *outcome
        )

    def select_expert_action(self, slot: Slot, expert_class_path: str) -> int:
        if is_first := slot not in self._experts:
            self._experts[slot] = pkgutil.resolve_name(expert_class_path)(self._envs[slot])
        return self._experts[slot].select_action(None if is_first else self._last_actions[slot])

    def describe_spaces(self, slot: Slot, _: None) -> tuple[gymnasium.Space[Any], dict[str, tuple[float, float]]]:
        """Return the action space, and the (low, high) bounds of each observation key."""
        env = self._envs[slot]
        subspaces = getattr(getattr(env, "observation_space", None), "spaces", None)
        boxes = subspaces.items() if isinstance(subspaces, dict) else ()
        bounds = {key: (float(box.low.min()), float(box.high.max())) for key, box in boxes if isinstance(box, Box)}
        return env.action_space, bounds

    def close_env(self, slot: Slot, _: None) -> None:
        self._experts.pop(slot, None)
        if slot in self._envs:
            self._envs.pop(slot).close()

    def close(self) -> None:
        for slot in list(self._envs):
            with suppress(Exception):  # one failure must not leave the other environments open
                self.close_env(slot, None)


def serve_requests(descriptor: int, parent_pid: int) -> None:
    """Serve until the parent disconnects or exits. Stop signals are ignored, since the parent must save first."""
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()
    connection = Connection(descriptor)
    with suppress(EOFError, OSError), closing(Worker(connection.recv())) as worker:
        while True:
            (command, jobs), responses, last_message_time = connection.recv(), [], time.monotonic()
            try:
                for job in jobs:
                    responses += worker.run_command(command, [job])
                    if time.monotonic() > last_message_time + 0.5:
                        connection.send(HEARTBEAT)
                        last_message_time = time.monotonic()
                connection.send(responses)
            except UserError as error:
                connection.send(UserError(str(error)))
    if os.getppid() != parent_pid:
        os.killpg(0, signal.SIGKILL)


def _exit_with_parent(parent_pid: int) -> None:
    """Kill this process group after the parent exits, even if an environment is blocked in a step."""
    while os.getppid() == parent_pid:
        time.sleep(0.5)
    time.sleep(CLOSE_TIMEOUT_SECONDS)
    os.killpg(0, signal.SIGKILL)
