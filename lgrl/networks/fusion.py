"""Fuses the image features with the goal embedding."""

import torch
from torch import Tensor, nn


class Fusion(nn.Module):
    """Maps features and a goal embedding to [..., size]. It is instantiated as `cls(features, goal, **settings)`.

    `features` and `goal` are the widths of the two inputs.
    """

    size: int
    includes_goal = False  # whether its output contains the embedding. If not, the memory also gets the embedding
    match_shape: tuple[int, int] | None = None  # (targets, positions), if it implements `compute_match_scores`

    def compute_match_scores(self, features: Tensor, goals: Tensor) -> Tensor:
        """Returns the logits that each frame shows each goal, [frame, goal, target, position].

        Target 0 is the goal itself, and the last target is the subgoal to reach before it.
        """
        raise NotImplementedError

    def get_query_features(self, features: Tensor, fused: Tensor) -> Tensor:
        """Returns the attention's input, given the image's features and this fusion's output.

        With a `match_shape`, it must have one value for each target and position.
        """
        return features

    def get_encoder_layers(self) -> list[nn.Module]:
        """Returns the layers that Muon optimises together with the image and instruction encoders."""
        return []


class Gate(Fusion):
    def __init__(self, feature_size: int, goal_size: int) -> None:
        super().__init__()
        self.gate, self.size = nn.Linear(goal_size, feature_size), feature_size

    def forward(self, features: Tensor, goal: Tensor) -> Tensor:
        return features * self.gate(goal).sigmoid()


class Concatenation(Fusion):
    includes_goal = True

    def __init__(self, feature_size: int, goal_size: int) -> None:
        super().__init__()
        self.size = feature_size + goal_size

    def forward(self, features: Tensor, goal: Tensor) -> Tensor:
        return torch.cat([features, goal], dim=-1)
