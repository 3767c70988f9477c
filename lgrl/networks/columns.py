"""Features for each column of a frame, which is a heading that the agent could take."""

from torch import Tensor, nn


class Columns(nn.Module):
    """A convolution as tall as the maps, followed by a 1×1 convolution.

    Objects stand on the floor, so vertical weight sharing gains little, and an object's height in the frame indicates
    its size. With `cells`, each position of the maps is a column, in row-major order, for a top-down view.
    """

    def __init__(self, height: int, width: int, channels: int, out_channels: int, cells: bool = False) -> None:
        super().__init__()
        self.count = height * width if cells else width
        kernel, padding = ((1, 1), (0, 0)) if cells else ((height, 3), (0, 1))
        self.convolution = nn.Conv2d(channels, out_channels, kernel, padding=padding)
        self.mix = nn.Sequential(
            nn.LayerNorm(out_channels), nn.ReLU(), nn.Linear(out_channels, out_channels), nn.ReLU()
        )

    def forward(self, maps: Tensor) -> Tensor:
        """Maps [frame, height, width, channel] to [frame, count * out_channels]."""
        return self.mix(self.convolution(maps.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)).flatten(1)
