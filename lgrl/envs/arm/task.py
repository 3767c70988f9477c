"""The task of touching a named box with the arm."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np
from gymnasium import Env, spaces

from lgrl.envs.arm import floor, layout
from lgrl.envs.arm.simulator import ArmSimulator
from lgrl.envs.gym_env import TaskEnv
from lgrl.envs.reaching import UNSEEN, make_image_spaces
from lgrl.envs.task import Task
from lgrl.errors import UserError, make_unknown_name_error

Reward = Literal["shaped", "sparse"]


class ArmTask(Task):
    """A reaching task with a fixed camera.

    Args:
        boxes: The number of boxes. Their colours are red, green, blue, yellow and pink, in that order.
        checkered: Whether each episode has a random checkered floor.
        reward: `shaped` adds the decrease in the tip's distance to the goal.
        image_size: Height and width of the frames.
        depth: Also observe each pixel's depth, in metres.
        top_view: Also observe the table from directly above.
        frame_stack: The number of latest frames that each image contains, along its channel axis.
    """

    actions = layout.JOINTS
    continuous = True
    privileged = ("achieved", "hindsight", "expert_action")

    def __init__(
        self,
        boxes: int = 3,
        checkered: bool = False,
        reward: Reward = "shaped",
        image_size: tuple[int, int] = (48, 48),
        depth: bool = False,
        top_view: bool = False,
        frame_stack: int = 1,
        goals: Sequence[str] | None = None,
        backend: str = "batched",
    ) -> None:
        if not 1 <= boxes <= len(layout.COLOURS):
            raise UserError(f"boxes must be 1 to {len(layout.COLOURS)}, got {boxes}.")
        if reward not in get_args(Reward):
            raise make_unknown_name_error("reward", str(reward), get_args(Reward))
        if backend != "batched":
            raise UserError(f"backend must be 'batched' for the arm, which only runs in PyBullet, got {backend!r}.")
        super().__init__({name: f"Reach the {name} box" for name in list(layout.COLOURS)[:boxes]}, goals)
        angle_space = spaces.Box(-np.pi, np.pi, (len(layout.JOINTS),), np.float32)
        image_spaces = make_image_spaces(image_size, layout.FAR, depth, top_view, frame_stack)
        self.observation_space = image_spaces | {"state": angle_space}
        self.frame_stack, self.shaped = frame_stack, reward == "shaped"
        self.floor_colours = floor.TRAINING_COLOURS if checkered else None

    def variants(self) -> Mapping[str, ArmTask]:
        return {} if self.floor_colours is None else {UNSEEN: self.replace(floor_colours=floor.HELD_OUT_COLOURS)}

    def list_shaping_terms(self) -> list[str]:
        return ["straight distance"] if self.shaped else []

    def make_env(self) -> Env[Any, Any]:
        return TaskEnv(self)

    def simulator(self, num_envs: int) -> ArmSimulator:
        return ArmSimulator(self, num_envs, self.floor_colours, self.shaped)
