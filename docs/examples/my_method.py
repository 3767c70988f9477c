from torch import Tensor, nn

from lgrl.data import Steps
from lgrl.methods import Host, Method


class PredictEnding(Method):
    """Guesses from each frame whether the episode is about to end, which it does at an object."""

    def __init__(self, weight: float = 0.1) -> None:
        super().__init__()
        self.weight = weight

    def setup(self, host: Host) -> None:
        self.guess = nn.Linear(host.network.vision.size, 1)

    def loss(self, steps: Steps, features: Tensor) -> Tensor:
        logits, ends = self.guess(features)[..., 0], steps.terminated.float()
        loss = steps.mean(nn.functional.binary_cross_entropy_with_logits(logits, ends, reduction="none"))
        self.metrics.add("loss", loss)
        return self.weight * loss
