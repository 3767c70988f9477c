"""One user-defined implementation of each network part's base class."""

import math

import torch
from torch import nn

from lgrl.networks import FeatureMapEncoder, Fusion, InstructionEncoder, Memory, ObservationEncoder


class LinearEncoder(ObservationEncoder):
    def __init__(self, space, size=8):
        super().__init__()
        self.layer, self.size = nn.Linear(math.prod(space.shape), size), size

    def forward(self, image):
        return self.layer(image.flatten(-3) / 255).relu()


class PatchEncoder(FeatureMapEncoder):
    def __init__(self, space, channels=16):
        super().__init__(space.shape[0] // 4, space.shape[1] // 4, channels)
        self.layer = nn.Conv2d(space.shape[2], channels, 4, stride=4)

    def compute_feature_map(self, images):
        return self.layer(images.permute(0, 3, 1, 2) / 64).relu().permute(0, 2, 3, 1)


class FirstTokenEncoder(InstructionEncoder):
    reads_tokens = True

    def __init__(self, width, size):
        super().__init__(width, size)
        self.layer = nn.Linear(width, size)

    def forward(self, observation):
        return self.layer(10 * observation["mission_tokens"][..., 0, :])


class ProductFusion(Fusion):
    def __init__(self, features, goal):
        super().__init__()
        self.layer, self.size = nn.Linear(goal, features), features

    def forward(self, features, goal):
        return features * self.layer(goal)


class DotProductFusion(ProductFusion):
    match_shape = 1, 1

    def compute_match_scores(self, features, goals):
        return (features @ self.layer(goals).T)[..., None, None]

    def get_query_features(self, features, fused):
        return fused.sum(dim=-1, keepdim=True)


class GruMemory(Memory):
    def __init__(self, inputs, size):
        super().__init__()
        self.cell, self.size, self.state_size = nn.GRUCell(inputs, size), size, size

    def step(self, inputs, is_init, state):
        state = self.cell(inputs, torch.where(is_init[:, None], 0, state))
        return state, state
