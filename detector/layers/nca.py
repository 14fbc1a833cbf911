"""New coordinate attention, from the X-YOLOv5s paper."""

import torch
from torch import Tensor, nn

from detector.layers.conv import Conv

_REDUCTION, _LEAST_WIDTH = 32, 8


class NCA(nn.Module):
    """Gate each row, each column and each channel."""

    def __init__(self, width: int) -> None:
        super().__init__()
        narrow = max(_LEAST_WIDTH, width // _REDUCTION)
        self.shared = Conv(width, narrow, activation=nn.Hardswish)
        self.row_gate, self.column_gate = nn.Conv2d(narrow, width, 1), nn.Conv2d(narrow, width, 1)
        # The paper takes gamma from the narrow norm, which has too few channels to weigh these.
        self.norm = nn.BatchNorm2d(width)

    def forward(self, features: Tensor) -> Tensor:
        height = features.shape[2]
        lines = torch.cat([features.mean(dim=3), features.mean(dim=2)], dim=2)
        lines = self.shared(lines[..., None])
        rows = self.row_gate(lines[:, :, :height]).sigmoid()
        columns = self.column_gate(lines[:, :, height:]).sigmoid().transpose(2, 3)
        # NAM's weights sum to one, which would hold so many gates near a half. Ours average one.
        gamma = self.norm.weight.abs()
        channels = (gamma / gamma.mean() * self.norm(features).mean(dim=(2, 3))).sigmoid()
        gated: Tensor = features * (rows * channels[..., None, None].to(rows.dtype)) * columns
        return gated
