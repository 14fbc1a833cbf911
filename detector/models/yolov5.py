"""YOLOv5s, and with NCA and BiFPN the network of the X-YOLOv5s paper."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from detector.choices import Modification
from detector.layers.bifpn import Concatenation, WeightedSum
from detector.layers.conv import Conv
from detector.layers.csp import C3
from detector.layers.nca import NCA
from detector.layers.sampling import cell_grid
from detector.layers.sppf import SPPF
from detector.models.architecture import Architecture
from detector.models.network import Body

STRIDES = (8, 16, 32)
ANCHORS = 3
BOX, OBJECTNESS, CLASSES = slice(0, 4), 4, slice(5, None)


class YoloV5(Body):
    """Three anchors at each cell of three levels. Its output has the `yolov5` layout."""

    anchors_px: Tensor
    """Level x anchor x (width, height). Training fits them to its data."""

    def __init__(self, architecture: Architecture, classes: int, channels: int = 1) -> None:
        super().__init__()
        self.to8 = nn.Sequential(Conv(channels, 32, 6, 2), _stage(32, 64, 1), _stage(64, 128, 2))
        self.to16 = _stage(128, 256, 3)
        # The paper does not say where its attention goes, or how often.
        attention = [NCA(512)] if Modification.NCA in architecture else []
        self.to32 = nn.Sequential(_stage(256, 512, 1), *attention, SPPF(512), Conv(512, 256))

        self.weighted = Modification.BIFPN in architecture
        self.up16, self.narrow16 = self._node([256, 256], 256), Conv(256, 128)
        self.up8, self.halve8 = self._node([128, 128], 128), Conv(128, 128, 3, 2)
        self.down16 = self._node([128, 128, 256] if self.weighted else [128, 128], 256)
        self.halve16, self.down32 = Conv(256, 256, 3, 2), self._node([256, 256], 512)

        widths = zip((128, 256, 512), STRIDES, strict=True)
        self.heads = nn.ModuleList(_head(width, classes, stride) for width, stride in widths)
        sides = 8 * 1.5 ** torch.arange(len(STRIDES) * ANCHORS)
        self.register_buffer("anchors_px", sides.round().view(-1, ANCHORS, 1).repeat(1, 1, 2))

    def features(self, image: Tensor) -> list[Tensor]:
        at8 = self.to8(image)
        at16 = self.to16(at8)
        at32 = self.to32(at16)
        middle = self.narrow16(self.up16([functional.interpolate(at32, scale_factor=2), at16]))
        out8 = self.up8([functional.interpolate(middle, scale_factor=2), at8])
        out16 = self.down16([self.halve8(out8), middle, *([at16] if self.weighted else [])])
        return [out8, out16, self.down32([self.halve16(out16), at32])]

    def for_loss(self, image: Tensor) -> list[Tensor]:
        """Return each level as N x anchor x H x W x (box in pixels, then logits)."""
        return self._levels(self.features(image))

    def predict(self, features: list[Tensor]) -> Tensor:
        rows = torch.cat([level.flatten(1, 3) for level in self._levels(features)], dim=1)
        return torch.cat([rows[..., BOX], rows[..., OBJECTNESS:].sigmoid()], dim=2)

    def confidences(self, output: Tensor) -> Tensor:
        return output[..., OBJECTNESS] * output[..., CLASSES].amax(dim=2)

    def _levels(self, features: list[Tensor]) -> list[Tensor]:
        levels = []
        for n, (head, stride) in enumerate(zip(self.heads, STRIDES, strict=True)):
            raw = head(features[n]).float()
            batch, _, height, width = raw.shape
            raw = raw.reshape(batch, ANCHORS, -1, height, width).permute(0, 1, 3, 4, 2)
            columns, rows = cell_grid(features[n])
            reach = 2 * raw[..., BOX].sigmoid()
            x, y = (reach[..., 0] - 0.5 + columns) * stride, (reach[..., 1] - 0.5 + rows) * stride
            sizes = reach[..., 2:].square() * self.anchors_px[n, :, None, None].float()
            levels.append(torch.cat([x[..., None], y[..., None], sizes, raw[..., OBJECTNESS:]], 4))
        return levels

    def _node(self, widths: list[int], outputs: int) -> nn.Module:
        join = WeightedSum(widths) if self.weighted else Concatenation(widths)
        return nn.Sequential(join, C3(join.outputs, outputs, residual=False))


def _stage(inputs: int, outputs: int, depth: int) -> nn.Module:
    return nn.Sequential(Conv(inputs, outputs, 3, 2), C3(outputs, outputs, depth, residual=True))


def _head(width: int, classes: int, stride: int) -> nn.Module:
    head = nn.Conv2d(width, ANCHORS * (CLASSES.start + classes), 1)
    assert head.bias is not None
    # Start from what is usual: a few flaws a window, and every class as likely as the next.
    bias = head.bias.data.view(ANCHORS, -1)
    bias[:, OBJECTNESS], bias[:, CLASSES] = math.log(stride**2 / 50_000), -math.log(classes)
    return head
