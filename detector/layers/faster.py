"""The FasterNet block (Chen et al., 2023), which makes C2f into AFD-YOLOv10's C2f-Faster."""

import torch
from torch import Tensor, nn

from detector.layers.conv import Conv, Residual


class PartialConv(nn.Module):
    """Convolve the first quarter of the channels, and pass the rest."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.sizes = [width // 4, width - width // 4]
        self.convolve = nn.Conv2d(width // 4, width // 4, 3, padding=1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        first, rest = torch.split(features, self.sizes, dim=1)
        return torch.cat([self.convolve(first), rest], dim=1)


def faster_block(width: int) -> nn.Module:
    """Make the block. The paper gives no share, expansion or shortcut; these are FasterNet's."""
    return Residual(
        PartialConv(width),
        Conv(width, 2 * width, activation=nn.ReLU),
        nn.Conv2d(2 * width, width, 1, bias=False),
    )
