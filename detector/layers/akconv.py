"""AKConv (Zhang et al., 2023), as the AFD-YOLOv10 paper uses it: any number of moving points."""

import math

import torch
from torch import Tensor, nn

from detector.layers.conv import Conv
from detector.layers.sampling import cell_grid, sample

# Not in the paper. At full scale the points soon wander off the map, and learning stalls.
OFFSET_SCALE = 0.05


class AKConv(nn.Module):
    """Sample `points` places for each output cell, and mix them with a 1x1 convolution.

    The points start row by row in a near-square pattern whose origin is its top left corner. The
    paper does not give their number; five fits its parameter counts best.
    """

    pattern: Tensor

    def __init__(self, inputs: int, outputs: int, stride: int = 2, points: int = 5) -> None:
        super().__init__()
        self.stride, self.points, self.width = stride, points, inputs * points
        across = round(math.sqrt(points))
        pattern = torch.tensor([[n % across, n // across] for n in range(points)])
        self.register_buffer("pattern", pattern.T[..., None, None], persistent=False)
        self.offsets = nn.Conv2d(inputs, 2 * points, 3, stride, padding=1)
        for parameter in self.offsets.parameters():
            nn.init.zeros_(parameter)
        self.mix = Conv(self.width, outputs)

    def forward(self, features: Tensor) -> Tensor:
        offsets = OFFSET_SCALE * self.offsets(features).float()
        columns, rows = cell_grid(offsets)
        x = offsets[:, : self.points] + self.pattern[0] + columns * self.stride
        y = offsets[:, self.points :] + self.pattern[1] + rows * self.stride
        # Stacking the points along the height makes them one call, and then channels for free.
        values = sample(features, x.flatten(1, 2), y.flatten(1, 2))
        batch, _, height, width = offsets.shape
        mixed: Tensor = self.mix(values.reshape(batch, self.width, height, width))
        return mixed
