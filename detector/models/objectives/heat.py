"""Flawnet's objective: a focal loss on both heat maps, and plainer terms on and near flaws."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from detector.labels import Example
from detector.models.heatmap import CLASSES, COVER, FLAW, LOG_CLARITY, LOG_SIZE, OFFSET, REVERSED
from detector.models.objectives.cells import assign_cells
from detector.models.objectives.objective import Encoded

_INVERTED = 0.12  # share shown as negatives, from which the network learns to notice polarity


@dataclass(frozen=True)
class HeatmapObjective:
    """An `Objective` for the `heatmap` layouts."""

    classes: Sequence[str]

    def encode(self, rng: np.random.Generator, example: Example) -> Encoded:
        inverted = np.full((1, 1), rng.random() < _INVERTED, np.float32)
        counts = (~example.pixels if inverted else example.pixels)[None].astype(np.uint16, "C")
        return [counts, *assign_cells(example, self.classes), inverted]

    def __call__(self, output: Tensor, /, *targets: Tensor) -> Tensor:
        wanted, flaw_weight, box_weight, sound_weight, cover_weight, inverted = targets
        upright = 1 - inverted
        # In a negative, spatter looks just like a pore, so nothing is asked of the flaw map there.
        # Cells that count for little would learn to say little, and a long flaw would score low.
        found = _focal(output[:, FLAW], flaw_weight**0.85, sound_weight) * upright
        reversal = _focal(
            output[:, REVERSED], flaw_weight * inverted, sound_weight.maximum(upright)
        )

        half_sizes = wanted[:, LOG_SIZE].exp().clamp(min=1.5) / 2
        shift = (output[:, OFFSET] - wanted[:, OFFSET]).abs() / half_sizes
        box = (shift + (output[:, LOG_SIZE] - wanted[:, LOG_SIZE]).abs()).sum(dim=1)
        kind = functional.cross_entropy(output[:, CLASSES], wanted[:, CLASSES], reduction="none")
        clarity = (output[:, LOG_CLARITY] - wanted[:, LOG_CLARITY]).abs() * (cover_weight > 0)
        cover = functional.binary_cross_entropy_with_logits(
            output[:, COVER], wanted[:, COVER], reduction="none"
        ).mean(dim=1)
        described = (
            0.5 * box * box_weight
            + 0.25 * kind * flaw_weight**0.3  # all the cells of a long flaw vote on its class
            + 0.25 * clarity * flaw_weight
            + 0.6 * cover * cover_weight
        ) * upright
        return (found + 0.5 * reversal + described).sum() / flaw_weight.sum().clamp(min=1)


def _focal(logits: Tensor, yes: Tensor, no: Tensor) -> Tensor:
    score = torch.sigmoid(logits)
    missed, invented = functional.softplus(-logits), functional.softplus(logits)
    return yes * (1 - score) * missed + no * score * invented
