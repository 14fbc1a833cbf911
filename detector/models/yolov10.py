"""YOLOv10n, and with AKConv, C2f-Faster and DySample the network of the AFD-YOLOv10 paper."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from detector.choices import Modification
from detector.layers.akconv import AKConv
from detector.layers.conv import Conv
from detector.layers.csp import C2f, bottleneck
from detector.layers.depthwise import compact_inverted_block, depthwise, scdown
from detector.layers.dysample import DySample
from detector.layers.faster import faster_block
from detector.layers.psa import PSA
from detector.layers.sampling import cell_grid
from detector.layers.sppf import SPPF
from detector.models.architecture import Architecture
from detector.models.network import Body

STRIDES, _WIDTHS = (8, 16, 32), (64, 128, 256)
BINS = 16


class Prediction(NamedTuple):
    """What one head says at all the A cells of all levels."""

    xyxy: Tensor
    """N x A x 4, in pixels."""
    class_logits: Tensor
    side_logits: Tensor
    """N x A x 4 x bins: how many cells away each side of the box lies."""
    centres: Tensor
    """A x 2, in pixels."""
    strides: Tensor


class YoloV10(Body):
    """Two heads in training, of which only the one-to-one head runs later, with no NMS.

    Its output has the `end-to-end` layout, with a row for every cell so that none is cut off.
    """

    def __init__(self, architecture: Architecture, classes: int, channels: int = 1) -> None:
        super().__init__()

        def halve(inputs: int, outputs: int, usual: Callable[[int, int], nn.Module]) -> nn.Module:
            return (AKConv if Modification.AKCONV in architecture else usual)(inputs, outputs)

        def block(inputs: int, outputs: int, depth: int, usual: Callable[[int], nn.Module]) -> C2f:
            link = faster_block if Modification.FASTER in architecture else usual
            return C2f(inputs, outputs, depth, link)

        def double(width: int) -> nn.Module:
            if Modification.DYSAMPLE not in architecture:
                return nn.Upsample(scale_factor=2)
            return DySample(width, dynamic_scope=Modification.DYNAMIC_SCOPE in architecture)

        strided = partial(Conv, kernel=3, stride=2)
        deep, plain = (partial(bottleneck, first_kernel=3, residual=r) for r in (True, False))
        stem = strided(channels, 16), strided(16, 32), block(32, 32, 1, deep)
        self.to8 = nn.Sequential(*stem, halve(32, 64, strided), block(64, 64, 2, deep))
        self.to16 = nn.Sequential(halve(64, 128, scdown), block(128, 128, 2, deep))
        self.to32 = nn.Sequential(
            halve(128, 256, scdown), block(256, 256, 1, deep), SPPF(256), PSA(256)
        )
        self.double32, self.up16 = double(256), block(384, 128, 1, plain)
        self.double16, self.up8 = double(128), block(192, 64, 1, plain)
        self.halve8, self.down16 = strided(64, 64), block(192, 128, 1, plain)
        self.halve16, self.down32 = scdown(128, 128), block(384, 256, 1, compact_inverted_block)
        self.one_to_many, self.one_to_one = _Head(classes), _Head(classes)
        self.bins = nn.Parameter(torch.arange(float(BINS)), requires_grad=False)

    def features(self, image: Tensor) -> list[Tensor]:
        at8 = self.to8(image)
        at16 = self.to16(at8)
        at32 = self.to32(at16)
        middle = self.up16(torch.cat([self.double32(at32), at16], dim=1))
        out8 = self.up8(torch.cat([self.double16(middle), at8], dim=1))
        out16 = self.down16(torch.cat([self.halve8(out8), middle], dim=1))
        return [out8, out16, self.down32(torch.cat([self.halve16(out16), at32], dim=1))]

    def for_loss(self, image: Tensor) -> tuple[Prediction, Prediction]:
        """Return both heads' predictions. Only the one-to-many head teaches the features."""
        features = self.features(image)
        detached = [level.detach() for level in features]
        return self._read(self.one_to_many, features), self._read(self.one_to_one, detached)

    def predict(self, features: list[Tensor]) -> Tensor:
        prediction = self._read(self.one_to_one, features)
        logits, classes = prediction.class_logits.max(dim=2, keepdim=True)
        return torch.cat([prediction.xyxy, logits.sigmoid(), classes.float()], dim=2)

    def confidences(self, output: Tensor) -> Tensor:
        return output[..., 4]

    def _read(self, head: "_Head", features: list[Tensor]) -> Prediction:
        side_logits, class_logits = head(features)
        places = []
        for level, stride in zip(features, STRIDES, strict=True):
            columns, rows = cell_grid(level)
            x, y = columns + 0.5 + 0 * rows, rows + 0.5 + 0 * columns
            places.append(torch.stack([x, y, torch.ones_like(x)], dim=2).flatten(0, 1) * stride)
        centres, strides = torch.split(torch.cat(places), [2, 1], dim=1)
        sides = (side_logits.softmax(dim=3) * self.bins.float()).sum(dim=3) * strides
        xyxy = torch.cat([centres - sides[..., :2], centres + sides[..., 2:]], dim=2)
        return Prediction(xyxy, class_logits, side_logits, centres, strides)


class _Head(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        hidden = max(64, min(classes, 100))
        self.sides, self.classes = nn.ModuleList(), nn.ModuleList()
        for width, stride in zip(_WIDTHS, STRIDES, strict=True):
            sides, logits = nn.Conv2d(64, 4 * BINS, 1), nn.Conv2d(hidden, classes, 1)
            assert sides.bias is not None and logits.bias is not None  # noqa: PT018
            # Boxes start four cells wide, so that each level is first given flaws of its own size.
            sides.bias.data = (-0.4 * torch.arange(BINS)).repeat(4)
            nn.init.constant_(logits.bias, math.log(stride**2 / 30_000 / classes))
            self.sides.append(nn.Sequential(Conv(width, 64, 3), Conv(64, 64, 3), sides))
            light = depthwise(width), Conv(width, hidden), depthwise(hidden), Conv(hidden, hidden)
            self.classes.append(nn.Sequential(*light, logits))

    def forward(self, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        sides, classes = (
            torch.cat([branch[n](level).float().flatten(2) for n, level in enumerate(features)], 2)
            for branch in (self.sides, self.classes)
        )
        return sides.transpose(1, 2).reshape(sides.shape[0], -1, 4, BINS), classes.transpose(1, 2)
