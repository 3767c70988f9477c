"""Third-party Gymnasium environments, as tasks."""

from lgrl.envs.external.minigrid import MiniGridTask
from lgrl.envs.external.task import GymnasiumTask
from lgrl.envs.external.visnav import VisnavTask

__all__ = ["GymnasiumTask", "MiniGridTask", "VisnavTask"]
