"""Cross-stage partial blocks (Wang et al., CSPNet): only half the channels take the long way."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from detector.layers.conv import Conv, Residual


def bottleneck(width: int, *, first_kernel: int, residual: bool) -> nn.Module:
    """Make two convolutions, the second of them 3x3."""
    layers = Conv(width, width, first_kernel), Conv(width, width, 3)
    return Residual(*layers) if residual else nn.Sequential(*layers)


class C3(nn.Module):
    """YOLOv5's block: one half passes a chain of bottlenecks, and the halves are joined."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, *, residual: bool) -> None:
        super().__init__()
        half = outputs // 2
        chain = (bottleneck(half, first_kernel=1, residual=residual) for _ in range(depth))
        self.long, self.short = nn.Sequential(Conv(inputs, half), *chain), Conv(inputs, half)
        self.mix = Conv(outputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        mixed: Tensor = self.mix(torch.cat([self.long(features), self.short(features)], dim=1))
        return mixed


class C2f(nn.Module):
    """YOLOv10's block: like C3, but the output of every link in the chain is kept."""

    def __init__(
        self, inputs: int, outputs: int, depth: int, link: Callable[[int], nn.Module]
    ) -> None:
        super().__init__()
        half = outputs // 2
        self.enter, self.mix = Conv(inputs, outputs), Conv((2 + depth) * half, outputs)
        self.chain = nn.ModuleList(link(half) for _ in range(depth))

    def forward(self, features: Tensor) -> Tensor:
        kept = list(self.enter(features).chunk(2, dim=1))
        for link in self.chain:
            kept.append(link(kept[-1]))
        mixed: Tensor = self.mix(torch.cat(kept, dim=1))
        return mixed
