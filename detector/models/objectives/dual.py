"""YOLOv10's objective: one measure gives a flaw ten cells of one head, and one of the other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from detector.labels import Example
from detector.models.objectives.objective import Encoded, encode_boxes
from detector.models.objectives.overlap import ciou_loss, iou
from detector.models.yolov10 import BINS, STRIDES, Prediction

SCORE_POWER, IOU_POWER = 0.5, 6
BOX_GAIN, CLASS_GAIN, SIDE_GAIN = 7.5, 0.5, 1.5


@torch.no_grad()
def assign(prediction: Prediction, flaws: Tensor, cells_each: int) -> tuple[Tensor, Tensor]:
    """Return each cell's flaw, and the score that it should give: 0 where it has none."""
    boxes = flaws[:, :, None, :4]
    middles, halves = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]) / 2
    # A pore can lie between all the cells' centres, so every flaw reaches at least the nearest.
    inside = ((prediction.centres - middles).abs() <= halves.clamp(min=STRIDES[0] / 2)).all(dim=3)
    inside &= halves[..., 0] > 0
    fits = iou(prediction.xyxy[:, None], boxes) * inside
    images = torch.arange(len(flaws), device=flaws.device)[:, None]
    scores = prediction.class_logits.sigmoid()[images, :, flaws[..., 4].long()]
    # In float32 the sixth power of a poor overlap is zero, and every cell would tie.
    merit = scores.double() ** SCORE_POWER * fits.double() ** IOU_POWER
    best = merit.topk(min(cells_each, merit.shape[2]), dim=2).indices
    chosen = torch.zeros_like(inside).scatter_(2, best, value=True) & inside
    owner = torch.where(chosen, fits, -1).argmax(dim=1, keepdim=True)
    chosen &= owner == torch.arange(flaws.shape[1], device=flaws.device)[:, None]
    merit, fits = merit * chosen, fits * chosen
    wanted = merit / merit.amax(dim=2, keepdim=True).clamp(min=1e-200) * fits.amax(2, keepdim=True)
    return flaws[images, owner[:, 0]], wanted.amax(dim=1).to(flaws.dtype)


def side_loss(logits: Tensor, cells_away: Tensor) -> Tensor:
    """Share each side's distance between its two nearest bins (distribution focal loss)."""
    bins = torch.arange(BINS, device=logits.device)
    wanted = (1 - (cells_away.clamp(0, BINS - 1)[..., None] - bins).abs()).clamp(min=0)
    return -(wanted * logits.log_softmax(dim=-1)).sum(dim=-1).mean(dim=-1)


@dataclass(frozen=True)
class DualObjective:
    """An `Objective` for `YoloV10`."""

    classes: Sequence[str]

    def encode(self, rng: np.random.Generator, example: Example) -> Encoded:
        return encode_boxes(example, self.classes)

    def __call__(self, heads: tuple[Prediction, Prediction], /, *targets: Tensor) -> Tensor:
        [flaws], (one_to_many, one_to_one) = targets, heads
        return (head_loss(one_to_many, flaws, 10) + head_loss(one_to_one, flaws, 1)) * len(flaws)


def head_loss(prediction: Prediction, flaws: Tensor, cells_each: int) -> Tensor:
    """Score one head."""
    owners, scores = assign(prediction, flaws, cells_each)
    logits = prediction.class_logits
    wanted = functional.one_hot(owners[..., 4].long(), logits.shape[2]) * scores[..., None]
    named = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")

    image, cell = scores.nonzero(as_tuple=True)
    boxes, centres = owners[image, cell, :4], prediction.centres[cell]
    away = torch.cat([centres - boxes[:, :2], boxes[:, 2:] - centres], 1) / prediction.strides[cell]
    placed = BOX_GAIN * ciou_loss(prediction.xyxy[image, cell], boxes)
    placed = placed + SIDE_GAIN * side_loss(prediction.side_logits[image, cell], away)
    return (CLASS_GAIN * named + (placed * scores[image, cell]).sum()) / scores.sum().clamp(min=1)
