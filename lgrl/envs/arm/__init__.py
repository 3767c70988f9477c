"""The robot arm, in PyBullet. Only `physics` imports it."""

from lgrl.envs.arm.task import ArmTask

__all__ = ["ArmTask"]
