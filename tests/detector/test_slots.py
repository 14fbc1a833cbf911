"""Slot ownership, on an engine that reads its input as late as a GPU may."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.errors import InspectionError
from detector.models import heatmap
from detector.models.card import Card
from detector.runtime.detector import Detector

CARD = Card(classes=("mark",), layout="heatmap", architecture={"family": "flawnet"})
BROKEN = 255


class LateEngine:
    """Reports one indication in the column of cells that a frame's grey value names."""

    slots = 2

    def __init__(self):
        self.buffers, self.busy = [None] * self.slots, {}

    def depth(self, shape):
        return self.slots

    def buffer(self, slot, size):
        assert slot not in self.busy, "the slot was handed out while the engine owned it"
        if self.buffers[slot] is None:
            self.buffers[slot] = np.zeros(size, np.uint16)
        return self.buffers[slot]

    def launch(self, slot, count):
        self.busy[slot] = count

    def wait(self, slot):
        values = self.buffers[slot][: self.busy.pop(slot), 0, 0]
        output = np.zeros((len(values), heatmap.CLASSES.start + 1, 4, 32), np.float32)
        output[:, [heatmap.FLAW, heatmap.REVERSED]] = -20
        output[np.arange(len(values)), heatmap.FLAW, 0, values % 32] = 5
        output[values == BROKEN] = np.nan
        return output


def frame(value):
    return np.full((32, 256), value, np.uint8)


def value_of(detection):
    return int(detection.indications.xyxy[0, 0] // heatmap.STRIDE)


@pytest.fixture
def detector():
    return Detector(LateEngine(), CARD)


@given(st.lists(st.tuples(st.lists(st.integers(0, 31), min_size=1, max_size=8), st.booleans())))
def test_every_batch_comes_back_in_order_with_its_own_frames(steps):
    detector, found, waiting = Detector(LateEngine(), CARD), [], 0
    for values, collect_early in steps:
        if waiting == detector.engine.slots or (collect_early and waiting):
            found, waiting = [*found, detector.collect()], waiting - 1
        frames = [frame(value) for value in values]
        detector.submit(frames)
        waiting += 1
        for pixels in frames:
            pixels[:] = 0
    found += [detector.collect() for _ in range(waiting)]
    assert [list(map(value_of, batch)) for batch in found] == [values for values, _ in steps]


def test_third_batch_is_refused_while_two_are_in_flight(detector):
    detector.submit([frame(1)])
    detector.submit([frame(2)])
    with pytest.raises(RuntimeError, match="in flight"):
        detector.submit([frame(3)])
    assert value_of(detector.collect()[0]) == 1


def test_non_finite_output_fails_its_own_frame_only(detector):
    detector.submit([frame(4), frame(BROKEN), frame(6)])
    before, broken, after = detector.collect()
    assert isinstance(broken, InspectionError)
    assert (value_of(before), value_of(after)) == (4, 6)


def test_list_of_indications_is_never_cut_short(detector, monkeypatch):
    monkeypatch.setattr("detector.runtime.detector.MAX_INDICATIONS", 0)
    with pytest.raises(InspectionError, match="more than 0 indications"):
        detector.detect(frame(1))


@pytest.mark.parametrize("step", ["launch", "wait"])
def test_engine_error_leaks_no_slot(detector, monkeypatch, step):
    def fail(slot, *_):
        detector.engine.busy.pop(slot, None)
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(detector.engine, step, fail)
        for _ in range(3):
            with pytest.raises(MemoryError):
                detector.detect(frame(1))
    assert value_of(detector.detect(frame(9))) == 9
