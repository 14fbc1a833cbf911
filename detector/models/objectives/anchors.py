"""YOLOv5's objective: anchors of like shape at the three nearest cells answer for a flaw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import one_hot

from detector.arrays import FloatArray
from detector.choices import Modification
from detector.labels import Example
from detector.models.architecture import Architecture
from detector.models.objectives.objective import Encoded, MakeObjective, encode_boxes
from detector.models.objectives.overlap import ciou_loss, eiou_loss, iou
from detector.models.yolov5 import ANCHORS, CLASSES, OBJECTNESS, STRIDES, YoloV5

MAX_RATIO = 4.0
"""An anchor can stretch or shrink by this much."""

BOX_GAIN, CLASS_GAIN = 0.05, 0.05
OBJECTNESS_GAINS = (4.0, 1.0, 0.4)
"""For each level, at a window of 640 pixels."""


def objective_for(body: YoloV5, architecture: Architecture) -> MakeObjective:
    """Bind the objective to a body's anchors, which are fitted first if the body is new."""

    def make(classes: Sequence[str], sizes: Callable[[], FloatArray] | None) -> "AnchorObjective":
        if sizes:
            body.anchors_px.copy_(fit_anchors(sizes()))
        box_loss = eiou_loss if Modification.EIOU in architecture else ciou_loss
        return AnchorObjective(classes, body.anchors_px.clone(), box_loss)

    return make


def fit_anchors(sizes_px: FloatArray) -> Tensor:
    """Cluster the flaws' widths and heights into the nine anchors, smallest first."""
    count = len(STRIDES) * ANCHORS
    cv2.setRNGSeed(0)
    points = np.log(np.tile(sizes_px.clip(2), (count, 1)))
    stop = (cv2.TERM_CRITERIA_MAX_ITER, 50, 0.0)
    labels = np.zeros(len(points), np.int32)
    centres = cv2.kmeans(points, count, labels, stop, 3, cv2.KMEANS_PP_CENTERS)[2]
    anchors = np.exp(centres[centres.sum(axis=1).argsort()]).round()
    return torch.from_numpy(anchors).view(len(STRIDES), ANCHORS, 2)


def assign(
    flaws: Tensor, anchors_px: Tensor, level: int, grid: Sequence[int]
) -> tuple[tuple[Tensor, ...], Tensor]:
    """Return the image, anchor, row and column of a level's answering places, and their flaws."""
    sizes = flaws[..., 2:4] - flaws[..., :2]
    ratios = (sizes[:, :, None, None].clamp(min=1e-3) / anchors_px).log().abs().amax(dim=4)
    # A flaw that suits no anchor goes to its best one, or it would be learnt as sound metal.
    suited = (ratios < np.log(MAX_RATIO)) | (ratios == ratios.amin(dim=(2, 3), keepdim=True))
    image, flaw, anchor = (suited[:, :, level] & (sizes[..., :1] > 0)).nonzero(as_tuple=True)
    chosen = flaws[image, flaw]
    centres = (chosen[:, :2] + chosen[:, 2:4]) / (2 * STRIDES[level])
    towards = torch.where(centres % 1 < 0.5, -1, 1)
    steps = torch.tensor([[0, 0], [1, 0], [0, 1]], device=flaws.device)
    cells = centres.long() + steps[:, None] * towards
    inside = ((cells >= 0) & (cells < torch.tensor(grid[::-1], device=flaws.device))).all(dim=2)
    which, cells = inside.nonzero(as_tuple=True)[1], cells[inside]
    return (image[which], anchor[which], cells[:, 1], cells[:, 0]), chosen[which]


@dataclass(frozen=True)
class AnchorObjective:
    """An `Objective` for `YoloV5`."""

    classes: Sequence[str]
    anchors_px: Tensor
    box_loss: Callable[[Tensor, Tensor], Tensor]

    def encode(self, rng: np.random.Generator, example: Example) -> Encoded:
        return encode_boxes(example, self.classes)

    def __call__(self, levels: list[Tensor], /, *targets: Tensor) -> Tensor:
        loss, anchors_px = levels[0].new_zeros(()), self.anchors_px.to(levels[0].device)
        for level, output in enumerate(levels):
            places, flaws = assign(targets[0], anchors_px, level, output.shape[2:4])
            wanted = output.new_zeros(output.shape[:4])
            if len(flaws):
                said = output[places]
                xyxy = torch.cat(
                    [said[:, :2] - said[:, 2:4] / 2, said[:, :2] + said[:, 2:4] / 2], 1
                )
                names = one_hot(flaws[:, 4].long(), len(self.classes)).to(said.dtype)
                loss = loss + BOX_GAIN * self.box_loss(xyxy, flaws[:, :4]).mean()
                loss = loss + CLASS_GAIN * cross_entropy(said[:, CLASSES], names)
                flat = (torch.stack(places, dim=1) * places[0].new_tensor(wanted.stride())).sum(
                    dim=1
                )
                fits = iou(xyxy.detach(), flaws[:, :4])
                wanted.view(-1).scatter_reduce_(0, flat, fits, "amax")
            window = output.shape[2] * output.shape[3] * (STRIDES[level] / 640) ** 2
            gain = OBJECTNESS_GAINS[level] * window
            loss = loss + gain * cross_entropy(output[..., OBJECTNESS], wanted)
        return loss * len(levels[0])
