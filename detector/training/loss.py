"""Flawnet's loss: a focal loss on both heat maps, and box and class terms on the flaws' cells."""

import torch
from torch import Tensor
from torch.nn import functional

from detector.models.heatmap import CLASSES, FLAW, LOG_SIZE, OFFSET, REVERSED


def heatmap_loss(
    output: Tensor, wanted: Tensor, flaw_weight: Tensor, sound_weight: Tensor, inverted: Tensor
) -> Tensor:
    """Score a batch against its `Targets`. `inverted` marks the images shown as negatives."""
    inverted = inverted[:, None, None]
    upright = ~inverted
    # In a negative, spatter looks just like a pore, so nothing is asked of the flaw map there.
    found = _focal(output[:, FLAW], flaw_weight * upright, sound_weight * upright)
    reversal = _focal(output[:, REVERSED], flaw_weight * inverted, sound_weight.where(inverted, 1))

    half_sizes = wanted[:, LOG_SIZE].exp().clamp(min=1.5) / 2
    shift = (output[:, OFFSET] - wanted[:, OFFSET]).abs() / half_sizes
    box = (shift + (output[:, LOG_SIZE] - wanted[:, LOG_SIZE]).abs()).sum(dim=1)
    kind = functional.cross_entropy(output[:, CLASSES], wanted[:, CLASSES], reduction="none")
    described = (0.5 * box + 0.25 * kind) * flaw_weight * upright
    return (found + 0.5 * reversal + described).sum() / flaw_weight.sum().clamp(min=1)


def _focal(logits: Tensor, yes: Tensor, no: Tensor) -> Tensor:
    score = torch.sigmoid(logits)
    return yes * (1 - score) * functional.softplus(-logits) + no * score * functional.softplus(
        logits
    )
