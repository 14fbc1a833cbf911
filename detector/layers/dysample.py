"""DySample (Liu et al., 2023), as the AFD-YOLOv10 paper uses it: upsampling at learnt places."""

from torch import Tensor, nn
from torch.nn import functional

from detector.layers.sampling import cell_grid, sample

SCALE, GROUPS = 2, 4


class DySample(nn.Module):
    """Double the resolution. With no offsets it is bilinear; each group of channels has its own."""

    def __init__(self, width: int, *, dynamic_scope: bool = False) -> None:
        super().__init__()
        self.group_width, outputs = width // GROUPS, 2 * GROUPS * SCALE**2
        self.offsets = nn.Conv2d(width, outputs, 1)
        self.scope = nn.Conv2d(width, outputs, 1, bias=False) if dynamic_scope else None
        for parameter in self.parameters():
            nn.init.normal_(parameter, std=1e-3)

    def forward(self, features: Tensor) -> Tensor:
        scope = 0.5 * self.scope(features).float().sigmoid() if self.scope else 0.25
        offsets = functional.pixel_shuffle(scope * self.offsets(features).float(), SCALE)
        columns, rows = cell_grid(offsets)
        x = offsets[:, :GROUPS] + (columns + 0.5) / SCALE - 0.5
        y = offsets[:, GROUPS:] + (rows + 0.5) / SCALE - 0.5
        _, _, height, width = features.shape
        grouped = features.reshape(-1, self.group_width, height, width)
        values = sample(grouped, x.flatten(0, 1), y.flatten(0, 1))
        return values.reshape(-1, GROUPS * self.group_width, SCALE * height, SCALE * width)
