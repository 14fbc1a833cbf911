"""Flawnet, the default network: one channel, native resolution, and a heat map with no NMS."""

from collections.abc import Mapping, Sequence

from torch import Tensor, nn
from torch.nn import functional

from detector.layers.contrast import CHANNELS
from detector.layers.conv import Conv, Residual
from detector.models import heatmap
from detector.models.network import Body

_PRIOR_LOGIT = -5.0  # nearly every cell is sound; starting there keeps the first steps stable


class Flawnet(Body):
    """From the local contrast at stride 4, go down to 32 for context, and back up to 8."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.stem = _conv(CHANNELS, 32)
        self.down8, self.down16, self.down32 = _stage(32, 48), _stage(48, 64), _stage(64, 96)
        self.narrow32, self.merge16 = _conv(96, 64, kernel=1), _conv(64, 64)
        self.narrow16, self.merge8 = _conv(64, 48, kernel=1), _conv(48, 48)
        self.head = nn.Conv2d(48, heatmap.CLASSES.start + classes, kernel_size=1)
        assert self.head.bias is not None
        self.head.bias.data[[heatmap.FLAW, heatmap.REVERSED]] = _PRIOR_LOGIT

    def keep_head(
        self, weights: Mapping[str, Tensor], their_classes: Sequence[str], classes: Sequence[str]
    ) -> None:
        """A class that the other network lacks starts as its average one."""
        first = heatmap.CLASSES.start
        for name, parameter in self.head.named_parameters():
            theirs = weights[f"body.head.{name}"]
            rows = dict(zip(their_classes, theirs[first:], strict=True))
            parameter.data[:first] = theirs[:first]
            for row, one in enumerate(classes, start=first):
                parameter.data[row] = rows.get(one, theirs[first:].mean(dim=0))

    def features(self, image: Tensor) -> list[Tensor]:
        at8 = self.down8(self.stem(image))
        at16 = self.down16(at8)
        at32 = self.down32(at16)
        at16 = self.merge16(at16 + functional.interpolate(self.narrow32(at32), scale_factor=2))
        return [self.merge8(at8 + functional.interpolate(self.narrow16(at16), scale_factor=2))]

    def predict(self, features: list[Tensor]) -> Tensor:
        output: Tensor = self.head(features[0])
        return output

    def confidences(self, output: Tensor) -> Tensor:
        return output[:, heatmap.FLAW].sigmoid()


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> Conv:
    return Conv(inputs, outputs, kernel, stride, activation=lambda: nn.ReLU(inplace=True))


def _stage(inputs: int, outputs: int) -> nn.Module:
    refine = Residual(_conv(outputs, outputs), _conv(outputs, outputs))
    return nn.Sequential(_conv(inputs, outputs, stride=2), refine)
