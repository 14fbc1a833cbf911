"""Flawnet's objective: a focal loss on both heat maps, and box and class terms on flawed cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from detector.arrays import FloatArray
from detector.labels import Example
from detector.models.heatmap import CLASSES, FLAW, LOG_SIZE, OFFSET, REVERSED
from detector.training.objectives.cells import assign_cells

_INVERTED = 0.12  # share shown as negatives, from which the network learns to notice polarity


@dataclass(frozen=True)
class HeatmapObjective:
    """An `Objective` for the `heatmap` layouts."""

    classes: Sequence[str]

    def encode(self, rng: np.random.Generator, example: Example) -> list[FloatArray]:
        inverted = np.full((1, 1), rng.random() < _INVERTED, np.float32)
        counts = (~example.pixels if inverted else example.pixels)[None].astype(np.float32, "C")
        return [counts, *assign_cells(example, self.classes), inverted]

    def __call__(self, output: Tensor, /, *targets: Tensor) -> Tensor:
        wanted, flaw_weight, sound_weight, inverted = targets
        upright = 1 - inverted
        # In a negative, spatter looks just like a pore, so nothing is asked of the flaw map there.
        found = _focal(output[:, FLAW], flaw_weight, sound_weight) * upright
        reversal = _focal(
            output[:, REVERSED], flaw_weight * inverted, sound_weight.maximum(upright)
        )

        half_sizes = wanted[:, LOG_SIZE].exp().clamp(min=1.5) / 2
        shift = (output[:, OFFSET] - wanted[:, OFFSET]).abs() / half_sizes
        box = (shift + (output[:, LOG_SIZE] - wanted[:, LOG_SIZE]).abs()).sum(dim=1)
        kind = functional.cross_entropy(output[:, CLASSES], wanted[:, CLASSES], reduction="none")
        described = (0.5 * box + 0.25 * kind) * flaw_weight * upright
        return (found + 0.5 * reversal + described).sum() / flaw_weight.sum().clamp(min=1)


def _focal(logits: Tensor, yes: Tensor, no: Tensor) -> Tensor:
    score = torch.sigmoid(logits)
    missed, invented = functional.softplus(-logits), functional.softplus(logits)
    return yes * (1 - score) * missed + no * score * invented
