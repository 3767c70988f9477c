"""Minimal third-party-style Gymnasium environments and wrappers."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

_CHILD_SCRIPT = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)"


class Lamps(gymnasium.Env):
    """Two lamps, red and green, in a random order. Press the one that the mission names."""

    def __init__(
        self,
        has_success_key=True,
        continuous=False,
        grey=False,
        rare=0.0,
        fault=None,
        event_log=None,
        has_child_process=False,
        missions=None,
        numbered=0,
        channels=3,
        bare=False,
    ):
        """Log creation and closing to the file `event_log`. Like ViZDoom's, the child process ignores SIGTERM."""
        self.event_log = event_log
        self.child_process = has_child_process and subprocess.Popen([sys.executable, "-S", "-c", _CHILD_SCRIPT])
        self.log_event("created")
        self.has_success_key, self.continuous, self.grey, self.rare, self.fault = (
            has_success_key,
            continuous,
            grey,
            rare,
            fault,
        )
        self.action_space = spaces.Box(10, 20, (1,)) if continuous else spaces.Discrete(2, start=5)
        self.observation_space = spaces.Dict(image=spaces.Box(0, 255, (16, 20, 3), np.uint8), mission=spaces.Text(99))
        self.step_count, self.missions, self.numbered, self.channels, self.bare = 0, missions, numbered, channels, bare
        if bare:  # only an image, and the goal is always the red lamp
            self.observation_space = spaces.Box(0, 255, (16, 20, channels), np.uint8)

    def log_event(self, event):
        if self.event_log:
            with Path(self.event_log).open("a") as file:
                print(event, self.child_process.pid if self.child_process else 0, file=file)

    def close(self):
        self.log_event("closed")
        if self.child_process:
            self.child_process.kill()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        np.random.RandomState(seed)  # accepts only 32-bit seeds, like many environments
        self.red_side, self.colour = self.np_random.integers(2, size=2)
        verb = "kindly press" if self.np_random.random() < self.rare else "press"
        image = np.zeros((16, 20, 3), np.uint8)
        image[:, :10, self.red_side] = image[:, 10:, 1 - self.red_side] = 255
        image = image[..., 0] if self.grey else image
        if self.channels > 3:  # the lamps appear only in the last channel
            image = np.pad(image[..., :1], ((0, 0), (0, 0), (self.channels - 1, 0)))
        self.colour *= not self.bare
        mission = f"{verb} the {('red', 'green')[self.colour]} lamp"
        mission += f" {self.np_random.integers(self.numbered)}" if self.numbered else ""
        mission = self.missions[self.colour] if self.missions else mission
        self.observation = image if self.bare else {"image": image, "mission": mission, "side": self.red_side}
        return self.observation, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.step_count += 1
        if self.step_count == 20 and self.fault == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.step_count == 20 and self.fault == "raises":
            raise KeyError("no such lamp")
        if self.step_count == 80 and self.fault == "hangs":
            self.log_event("hung")
            time.sleep(3600)
        if self.fault == "nan":
            return self.observation, np.nan, True, False, {"is_success": False}
        side = int(action[0] > 15) if self.continuous else action - 5
        is_success = bool(side == self.red_side ^ self.colour) and self.fault != "unwinnable"
        info = {"is_success" if self.has_success_key else "won": is_success}
        return self.observation, float(is_success), True, False, info


class Scripted(gymnasium.Env):
    """Returns `rewards` in order for any actions, and then terminates."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(image=spaces.Box(0, 255, (16, 16, 3), np.uint8), mission=spaces.Text(99))
    observation = {"image": np.zeros((16, 16, 3), np.uint8), "mission": "go to the bed"}  # noqa: RUF012

    def __init__(self, rewards):
        self.rewards = rewards

    def reset(self, *, seed=None, options=None):
        self.remaining_rewards = list(self.rewards)
        return self.observation, {}

    def step(self, action):
        return self.observation, self.remaining_rewards.pop(0), not self.remaining_rewards, False, {}


class ScaledReward(gymnasium.RewardWrapper):
    def __init__(self, env, scale):
        super().__init__(env)
        self.scale = scale

    def reward(self, reward):
        return self.scale * (reward - 0.25)


class SlowStart(gymnasium.Wrapper):
    def __init__(self, env):
        time.sleep(0.05)
        super().__init__(env)


gymnasium.register("Lamps-v0", Lamps)
gymnasium.register("Scripted-v0", Scripted)
