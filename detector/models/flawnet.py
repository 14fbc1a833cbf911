"""Flawnet, the default network: one channel, native resolution, and a heat map with no NMS."""

from torch import Tensor, nn
from torch.nn import functional

from detector.layers.contrast import CHANNELS, LocalContrast
from detector.layers.conv import Conv, Stage
from detector.models import heatmap

_PRIOR_LOGIT = -5.0  # nearly every cell is sound; starting there keeps the first steps stable


class Flawnet(nn.Module):
    """A float32 front end, and a body that may run at any precision."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.front = LocalContrast()
        self.body = Body(classes)


class Body(nn.Module):
    """Go down from stride 4 to 32 for context, and back up to a head at stride 8."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.stem = Conv(CHANNELS, 32)
        self.down8, self.down16, self.down32 = Stage(32, 48), Stage(48, 64), Stage(64, 96)
        self.narrow32, self.merge16 = Conv(96, 64, kernel=1), Conv(64, 64)
        self.narrow16, self.merge8 = Conv(64, 48, kernel=1), Conv(48, 48)
        self.head = nn.Conv2d(48, heatmap.CLASSES.start + classes, kernel_size=1)
        assert self.head.bias is not None
        self.head.bias.data[[heatmap.FLAW, heatmap.REVERSED]] = _PRIOR_LOGIT

    def forward(self, contrast: Tensor) -> Tensor:
        """Return the channels that `heatmap` describes."""
        at8 = self.down8(self.stem(contrast))
        at16 = self.down16(at8)
        at32 = self.down32(at16)
        at16 = self.merge16(at16 + functional.interpolate(self.narrow32(at32), scale_factor=2))
        at8 = self.merge8(at8 + functional.interpolate(self.narrow16(at16), scale_factor=2))
        output: Tensor = self.head(at8)
        return output
