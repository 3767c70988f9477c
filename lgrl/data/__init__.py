"""DataModules that collect an agent's experience with TorchRL, and encode its missions."""

from lgrl.process_state import preserve_start_method

with preserve_start_method():
    from lgrl.data.missions import Missions
    from lgrl.data.replay import Replay
    from lgrl.data.rollouts import Rollouts
    from lgrl.data.steps import Steps

__all__ = ["Missions", "Replay", "Rollouts", "Steps"]
