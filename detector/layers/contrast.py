"""The local-contrast front end: raw counts in, contrast in units of the local noise out."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

CHANNELS = 16

_CELL = 4
_REACH = 3  # cells each way that a contrast filter sees
_NOISE_CELLS = 4  # side of the blocks in which noise is measured
_NOISE_BLOCKS = 5  # side of the window over which it is averaged
_NOISE_FLOOR = 0.2  # counts; about what rounding leaves, and it keeps burnt-out areas finite
_MEAN_COPIES = 4
_FIRST_GRAIN = 6  # channels before this one follow the part's shape more than its noise


class LocalContrast(nn.Module):
    """Describe each 4x4 cell by its contrast, its slope and its finer detail, over the noise.

    Half precision keeps about eight bits, and a faint pore is a third of a percent of the signal.
    So this layer, which has nothing to learn, runs in float32 and hands on only what is left once
    the background is gone. The output ignores gain and offset, and so also the bit depth.
    """

    cosines: Tensor
    surrounds: Tensor
    grain: Tensor

    def __init__(self) -> None:
        super().__init__()
        # Every step is 16 channels wide: OpenVINO is several times slower on narrower ones.
        grain = torch.zeros(CHANNELS, CHANNELS, 1, 1)
        grain[:, _FIRST_GRAIN:] = 1 / (CHANNELS - _FIRST_GRAIN)
        self.register_buffer("cosines", _cosines(), persistent=False)
        self.register_buffer("surrounds", _surrounds(), persistent=False)
        self.register_buffer("grain", grain, persistent=False)

    def forward(self, counts: Tensor) -> Tensor:
        """Map N x 1 x H x W counts to N x 16 x H/4 x W/4 features."""
        # cuDNN would otherwise round float32 inputs to ten bits.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            cells = functional.conv2d(counts, self.cosines, stride=_CELL)
            cells = functional.pad(cells, (_REACH,) * 4, mode="replicate")
            contrast = functional.conv2d(cells, self.surrounds, groups=CHANNELS)
            # Averaging square roots keeps an edge or a flaw from passing for noise.
            root = functional.avg_pool2d(contrast.abs().sqrt(), _NOISE_CELLS)
            root = functional.conv2d(root, self.grain)
        root = functional.avg_pool2d(
            root, _NOISE_BLOCKS, stride=1, padding=_NOISE_BLOCKS // 2, count_include_pad=False
        )
        gain = functional.interpolate(1 / (root * root + _NOISE_FLOOR), scale_factor=_NOISE_CELLS)
        contrast = contrast * gain
        # Unlike tanh, a square-root law still shows a faint flaw that lies on a strong edge.
        compressed: Tensor = contrast / (1 + contrast.abs()).sqrt()
        return compressed


def _cosines() -> Tensor:
    """Return the cell's mean four times, then its twelve coarsest cosine patterns."""
    steps = torch.arange(_CELL)
    waves = functional.normalize(torch.cos(math.pi * steps[:, None] * (steps + 0.5) / _CELL))
    orders = sorted(((u, v) for u in range(_CELL) for v in range(_CELL)), key=sum)
    orders = [(0, 0)] * (_MEAN_COPIES - 1) + orders
    return torch.stack([torch.outer(waves[u], waves[v]) for u, v in orders[:CHANNELS]])[:, None]


def _surrounds() -> Tensor:
    """Return filters that turn the means into two contrasts and two slopes, and pass the rest."""
    offsets = torch.arange(-_REACH, _REACH + 1.0)

    def blur(sigma: float) -> Tensor:
        line = torch.exp(-0.5 * (offsets / sigma) ** 2)
        return torch.outer(line, line) / line.sum() ** 2

    point, slope = blur(0.01), blur(1.5) * offsets
    of_means = [point - blur(1.2), blur(0.9) - blur(3.0), slope / 2, slope.T / 2]
    return torch.stack(of_means + [point] * (CHANNELS - _MEAN_COPIES))[:, None]
