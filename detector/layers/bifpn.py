"""The weighted fusion of BiFPN (Tan et al., EfficientDet), as the X-YOLOv5s paper uses it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from detector.layers.conv import Conv

EPSILON = 1e-4


class WeightedSum(nn.Module):
    """Average several maps with learnt weights. Narrower maps are first projected to the widest."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.outputs = max(widths)
        self.projections = nn.ModuleList(
            nn.Identity() if width == self.outputs else Conv(width, self.outputs)
            for width in widths
        )
        self.weights = nn.Parameter(torch.ones(len(widths)))

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        # The paper leaves the weights free, but then their sum could vanish.
        weights = self.weights.float().relu()
        shares = weights / (weights.sum() + EPSILON)
        terms: list[Tensor] = [
            shares[n] * project(maps[n]) for n, project in enumerate(self.projections)
        ]
        return sum(terms[1:], terms[0])


class Concatenation(nn.Module):
    """The plain join that `WeightedSum` replaces."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.outputs = sum(widths)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(maps), dim=1)
