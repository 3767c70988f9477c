"""The expert labels the learner's own states, as in DAgger (Ross et al., 2011), with a weight that falls to zero."""

import torch
from torch import Tensor

from lgrl.data import Steps
from lgrl.errors import require_fraction, require_not_negative, require_positive
from lgrl.methods.method import Host, Method
from lgrl.networks import Observation


class Imitation(Method):
    """Adds a supervised loss on the expert's actions. The expert is not needed after training.

    Args:
        weight: The loss's initial weight, relative to the agent's loss.
        decay_steps: Environment steps after which the weight has fallen to zero. Unless it is given, `lgrl fit`
            derives it from the budget.
        guided: The initial fraction of environments in which the expert acts. It decays with the weight. Without
            it, the labels of an agent that has not found its goal are mostly turns, and it seldom nears an object.
    """

    privileged = ("expert_action",)
    schedule_settings = ("decay_steps",)

    def __init__(self, weight: float = 1.0, decay_steps: int = 300_000, guided: float = 0.75) -> None:
        super().__init__()
        require_not_negative(weight=weight)
        require_positive(decay_steps=decay_steps)
        require_fraction(guided=guided)
        self.weight, self.decay_steps, self.guided = weight, decay_steps, guided

    def setup(self, host: Host) -> None:
        self._host = host

    def _get_remaining_fraction(self) -> Tensor:
        return 1 - self._host.agent.get_progress(self.decay_steps)  # type: ignore[operator]

    def guide(self, observation: Observation) -> tuple[Tensor, Tensor] | None:
        if not self.guided:
            return None
        action = observation["expert_action"]
        guided_count = (self.guided * self._get_remaining_fraction() * len(action)).long()
        return action, torch.arange(len(action), device=guided_count.device) < guided_count

    def policy_loss(self, steps: Steps, output: Tensor) -> Tensor | None:
        if not self.weight or self.env_steps >= self.decay_steps:
            return None
        losses = self._host.agent.compute_imitation_loss(output, steps.expert_action)  # type: ignore[operator]
        if (relabelled := steps.get("relabelled", None)) is not None:  # its labels were for another mission
            losses = losses * ~relabelled
        self.metrics.add("loss", loss := steps.mean(losses))
        return (self.weight * self._get_remaining_fraction()).to(loss) * loss
