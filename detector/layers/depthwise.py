"""The depthwise blocks of YOLOv10 (Wang et al., 2024)."""

from torch import Tensor, nn
from torch.nn import functional

from detector.layers.conv import Conv, Residual


def depthwise(width: int) -> Conv:
    """Make a 3x3 convolution of each channel by itself."""
    return Conv(width, width, 3, groups=width)


def scdown(inputs: int, outputs: int) -> nn.Module:
    """Make the downsampling that changes the channels first, and the resolution apart from them."""
    halve = Conv(outputs, outputs, 3, stride=2, groups=outputs, activation=nn.Identity)
    return nn.Sequential(Conv(inputs, outputs), halve)


def compact_inverted_block(width: int) -> nn.Module:
    """Make the CIB, in its large-kernel form."""
    wide = 2 * width
    return Residual(
        depthwise(width), Conv(width, wide), _LargeKernel(wide), Conv(wide, width), depthwise(width)
    )


class _LargeKernel(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.large, self.small = (
            Conv(width, width, kernel, groups=width, activation=nn.Identity) for kernel in (7, 3)
        )

    def forward(self, features: Tensor) -> Tensor:
        return functional.silu(self.large(features) + self.small(features))
