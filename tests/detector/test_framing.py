"""Windows and resizing, with a network that reports exactly the bright areas that it is shown."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.errors import InspectionError
from detector.models import boxes
from detector.models.card import Card
from detector.runtime.detector import Detector
from detector.runtime.engines.engine import BlockingEngine


class Thresholder(BlockingEngine):
    def _run(self, window):
        bright = window[0, 0] > (200 if window.max() > 1 else 0.8)
        stats = cv2.connectedComponentsWithStats(bright.astype(np.uint8))[2][1:]
        return np.float32([[x, y, x + w, y + h, 0.9, 0] for x, y, w, h, _ in stats] + [[0] * 6])


def found_in(shape, flaws, dtype=np.uint8, **card):
    keys = {"window": (128, 128), "architecture": {"family": "yolov10n"}} | card
    pixels = np.full(shape, 20, dtype)
    for x1, y1, x2, y2 in flaws:
        pixels[y1:y2, x1:x2] = 255
    detector = Detector(Thresholder(), Card(classes=("a",), layout="end-to-end", **keys))
    return sorted(detector.detect(pixels).indications.xyxy.tolist())


@given(st.integers(0, 390), st.integers(0, 290), st.integers(2, 400), st.integers(2, 40))
def test_flaw_slid_over_the_seams_stays_one_and_keeps_its_length(x, y, width, height):
    flaw = [x, y, min(400, x + width), min(300, y + height)]
    assert found_in((300, 400), [flaw]) == [flaw]


def test_close_pores_on_a_seam_stay_apart():
    pores = [[x, 50, x + 6, 56] for x in range(80, 160, 8)]
    assert found_in((100, 400), pores) == pores


@pytest.mark.parametrize("architecture", [{"family": "yolov10n"}, None])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(256, 512), (512, 200), (100, 90)])
def test_resized_frame_gives_boxes_in_its_own_pixels(architecture, dtype, shape):
    [box] = found_in(shape, [[40, 32, 80, 64]], dtype, fit="resize", architecture=architecture)
    assert box == pytest.approx([40, 32, 80, 64], abs=3)


@pytest.mark.parametrize("layout", ["yolov5", "yolov8"])
def test_overlapping_candidates_of_one_class_are_one(layout):
    rows = [
        [50, 50, 20, 20, 0.75, 0],
        [51, 50, 20, 20, 0.5, 0],
        [50, 50, 20, 20, 0, 0.25],
        [9] * 4 + [0.01] * 2,
    ]
    output = np.float32(rows).T if layout == "yolov8" else np.insert(np.float32(rows), 4, 1, axis=1)
    found = boxes.decode(output, Card(classes=("a", "b"), layout=layout), 0.05).indications
    assert [one[:3] for one in found] == [
        ("a", 0.75, [40, 40, 60, 60]),
        ("b", 0.25, [40, 40, 60, 60]),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0, 0, 5, 5, 0.9, 3], [0] * 6], "card does not allow"),
        ([[0, 0, 5, 5, 0.9, 0.4], [0] * 6], "not end-to-end"),
        ([[0] * 7], "is not layout"),
    ],
)
def test_output_that_is_misread_is_a_fault(rows, message):
    with pytest.raises(InspectionError, match=message):
        boxes.decode(np.float32(rows), Card(classes=("a",), layout="end-to-end"), 0.05)
