"""Reading a feature map between its cells."""

import torch
from torch import Tensor
from torch.nn import functional


def cell_grid(like: Tensor) -> tuple[Tensor, Tensor]:
    """Return a map's column numbers as a row and its row numbers as a column, in float32."""
    rows, columns = (
        torch.arange(like.shape[axis], dtype=torch.float32, device=like.device) for axis in (-2, -1)
    )
    return columns, rows[:, None]


def sample(features: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Interpolate at N x H x W places, counted in cells from the first cell's centre.

    Beyond the border the border's value holds. The places must be float32: bfloat16 cannot tell
    neighbouring cells apart on a map of a few hundred.
    """
    height, width = features.shape[2], features.shape[3]
    grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], dim=3)
    values = functional.grid_sample(
        features.float(), grid, padding_mode="border", align_corners=False
    )
    return values.to(features.dtype)
