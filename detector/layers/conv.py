"""Plain convolution blocks, which every engine runs near its peak rate."""

from collections.abc import Callable

from torch import Tensor, nn


class Conv(nn.Sequential):
    """Convolution, batch norm and an activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        groups: int = 1,
        activation: Callable[[], nn.Module] = nn.SiLU,
    ) -> None:
        padding = (kernel - 1) // 2
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False),
            nn.BatchNorm2d(outputs),
            activation(),
        )

    def fold_norm(self) -> None:
        """Fold the batch norm into the convolution, for inference."""
        convolution, norm = self[0], self[1]
        assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)  # noqa: PT018
        self[0], self[1] = nn.utils.fuse_conv_bn_eval(convolution, norm), nn.Identity()


class Residual(nn.Sequential):
    """Layers whose output is added to their input."""

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = super().forward(features)  # type: ignore[no-untyped-call]
        return features + change
