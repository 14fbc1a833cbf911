"""Partial self-attention, from YOLOv10 (Wang et al., 2024)."""

import torch
from torch import Tensor, nn

from detector.layers.conv import Conv, Residual

_KEY, _VALUE = 32, 64


class PSA(nn.Module):
    """Pass half the channels through one transformer block."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.enter, self.mix = Conv(width, width), Conv(width, width)
        self.block = nn.Sequential(
            Residual(SelfAttention(half), Conv(half, half, activation=nn.Identity)),
            Residual(Conv(half, width), Conv(width, half, activation=nn.Identity)),
        )

    def forward(self, features: Tensor) -> Tensor:
        kept, attended = self.enter(features).chunk(2, dim=1)
        mixed: Tensor = self.mix(torch.cat([kept, self.block(attended)], dim=1))
        return mixed


class SelfAttention(nn.Module):
    """Attention over all cells, plus a depthwise convolution of the values for position."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // _VALUE
        self.project = Conv(width, self.heads * (2 * _KEY + _VALUE), activation=nn.Identity)
        self.position = Conv(width, width, 3, groups=width, activation=nn.Identity)

    def forward(self, features: Tensor) -> Tensor:
        per_head = self.project(features).reshape(
            features.shape[0], self.heads, 2 * _KEY + _VALUE, -1
        )
        queries, keys, values = per_head.split([_KEY, _KEY, _VALUE], dim=2)
        weights = torch.einsum("nhcq,nhck->nhqk", queries * _KEY**-0.5, keys).softmax(dim=3)
        attended = (values @ weights.transpose(2, 3)).reshape(features.shape)
        output: Tensor = attended + self.position(values.reshape(features.shape))
        return output
