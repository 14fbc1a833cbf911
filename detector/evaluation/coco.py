"""Average precision exactly as COCO defines it, from its own library."""

import contextlib
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from detector.arrays import FloatArray
from detector.evaluation.matching import Comparison

# COCO's own limit of 100 a frame is too few for a porous weld.
_MOST_A_FRAME = 1000


def precision_table(frames: Sequence[Comparison], classes: Sequence[str]) -> FloatArray:
    """Return precision by class, by IoU from 0.5 to 0.95, and by recall in 101 steps."""
    truth = [(n, f.name, f.xyxy.tolist(), 1.0) for n, one in enumerate(frames) for f in one.flaws]
    found = [(n, i.name, i.xyxy, i.score) for n, one in enumerate(frames) for i in one.found]
    with contextlib.redirect_stdout(io.StringIO()):
        judge = COCOeval(*(_as_coco(rows, len(frames), classes) for rows in (truth, found)), "bbox")
        judge.params.maxDets = [_MOST_A_FRAME]
        judge.params.areaRng, judge.params.areaRngLbl = [[0, 1e12]], ["all"]
        judge.evaluate()
        judge.accumulate()
    return np.array(judge.eval["precision"][..., 0, 0], np.float32).transpose(2, 0, 1)


def _as_coco(
    rows: Sequence[tuple[int, str, list[float], float]], frames: int, classes: Sequence[str]
) -> Any:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(frames)],
        "categories": [{"id": number} for number in range(len(classes))],
        "annotations": [
            {
                "id": number,
                "image_id": frame,
                "category_id": classes.index(name),
                "bbox": [x1, y1, x2 - x1, y2 - y1],
                "area": (x2 - x1) * (y2 - y1),
                "score": score,
                "iscrowd": 0,
            }
            for number, (frame, name, (x1, y1, x2, y2), score) in enumerate(rows, start=1)
            if name in classes
        ],
    }
    coco.createIndex()
    return coco
