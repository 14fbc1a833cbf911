"""Plain convolution blocks, which every engine runs near its peak rate."""

from torch import Tensor, nn


class Conv(nn.Sequential):
    """Convolution, batch norm and ReLU."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
        )


class Stage(nn.Module):
    """Halve the resolution, then refine with a residual pair of convolutions."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.reduce = Conv(inputs, outputs, stride=2)
        self.refine = nn.Sequential(Conv(outputs, outputs), Conv(outputs, outputs))

    def forward(self, features: Tensor) -> Tensor:
        reduced = self.reduce(features)
        refined: Tensor = reduced + self.refine(reduced)
        return refined
