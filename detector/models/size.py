"""How large a network is."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from detector.models.architecture import Architecture
from detector.models.convert import build


@dataclass(frozen=True)
class Size:
    """With one input channel, and before batch norms are folded."""

    parameters: int
    deployed_parameters: int
    """Without the head that only training uses."""
    gflops: float
    """Of the convolutions and matrix products for 640x640 pixels, at two a multiply-add."""

    @classmethod
    def of(cls, architecture: Architecture, classes: int) -> Self:
        """Count."""
        network = build(architecture, classes).eval()
        with torch.no_grad(), FlopCounterMode(display=False) as counter:
            network(torch.zeros(1, 1, 640, 640))
        total, spare = (
            sum(parameter.numel() for parameter in module.parameters())
            for module in (network, getattr(network.body, "one_to_many", nn.Identity()))
        )
        return cls(total, total - spare, round(counter.get_total_flops() / 1e9, 2))
