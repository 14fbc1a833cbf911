"""Spatial pyramid pooling (He et al.), with one small pool repeated in place of larger ones."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from detector.layers.conv import Conv


class SPPF(nn.Module):
    """Join the features with their maxima over 5, 9 and 13 cells."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow, self.mix = Conv(width, width // 2), Conv(2 * width, width)

    def forward(self, features: Tensor) -> Tensor:
        pyramid = [self.narrow(features)]
        for _ in range(3):
            pyramid.append(functional.max_pool2d(pyramid[-1], 5, stride=1, padding=2))
        mixed: Tensor = self.mix(torch.cat(pyramid, dim=1))
        return mixed
