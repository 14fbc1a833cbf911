"""Reading the usual YOLO outputs, of our own networks and of others'.

| Layout | Shape | Values |
|---|---|---|
| `yolov5` | rows x (5 + classes) | centre, size, objectness, a score a class; needs NMS |
| `yolov8` | (4 + classes) x rows | centre, size, a score a class; needs NMS |
| `end-to-end` | rows x 6 | corners, score, class number |
"""

import cv2
import numpy as np

from detector.arrays import FloatArray, IntArray
from detector.errors import InspectionError
from detector.indications import Detection, Indications
from detector.models.card import Card


def check_layout(card: Card, shape: tuple[int, ...]) -> str | None:
    """Say why an output of this shape cannot be what the card says. A size of 0 is unknown."""
    count = len(card.classes)
    expected = {"yolov5": (1, 5 + count), "yolov8": (0, 4 + count), "end-to-end": (1, 6)}
    if card.layout not in expected:
        return f"layout: must be one of {', '.join(expected)}"
    axis, size = expected[card.layout]
    if len(shape) == 2 and shape[axis] in (0, size):
        return None
    return f"an output of shape {list(shape)} is not layout {card.layout} with {count} classes"


def decode(output: FloatArray, card: Card, floor: float) -> Detection:
    """Read one window's output down to the score `floor`."""
    if problem := check_layout(card, output.shape):
        raise InspectionError(problem)
    if card.layout == "end-to-end":
        xyxy, scores, classes = _read_final(output, floor)
    else:
        xyxy, scores, classes = _read_candidates(output, card, floor)
    if (scores > 1).any() or (classes >= len(card.classes)).any() or (classes < 0).any():
        raise InspectionError("the output has scores or classes that its card does not allow")
    cut_at = float(output[:, 4].min()) if card.layout == "end-to-end" and len(output) else 0
    return Detection(Indications(np.array(card.classes)[classes], scores, xyxy), cut_at=cut_at)


def _read_final(output: FloatArray, floor: float) -> tuple[FloatArray, FloatArray, IntArray]:
    rows = output[output[:, 4] >= floor]
    if (rows[:, 5] % 1).any():
        raise InspectionError("the output has no class numbers, so its layout is not end-to-end")
    return rows[:, :4], rows[:, 4], rows[:, 5].astype(np.intp)


def _read_candidates(
    output: FloatArray, card: Card, floor: float
) -> tuple[FloatArray, FloatArray, IntArray]:
    if card.layout == "yolov5":
        rows = output[output[:, 4] >= floor]
        by_class = rows[:, 5:] * rows[:, 4:5]
    else:
        rows = output[:, output[4:].max(axis=0) >= floor].T
        by_class = rows[:, 4:]
    scores, classes = by_class.max(axis=1), by_class.argmax(axis=1)
    corners, sizes = rows[:, :2] - rows[:, 2:4] / 2, rows[:, 2:4]
    xywh = np.hstack([corners, sizes]).tolist()
    kept = cv2.dnn.NMSBoxesBatched(xywh, scores.tolist(), classes.tolist(), floor, card.nms_iou)
    keep = np.array(kept, np.intp)
    return (
        np.hstack([corners, corners + sizes], dtype=np.float32)[keep],
        scores[keep],
        classes[keep],
    )
