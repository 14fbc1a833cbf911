import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.inspection.conditioning import Conditioner, Radiograph
from agent.values.frames import Frame, FrameId, Gap
from agent.values.verdicts import Cause, Reason
from detector.choices import Polarity
from detector.correction.calibration import Calibration, Technique
from tests.conftest import POROUS, SOUND, band

BRIGHT, DARK = Polarity


def frame(pixels, index=0, *, last=True, **more):
    return Frame(FrameId("A", None, 0, index=index, last=last), pixels.copy(), 0, **more)


@pytest.mark.parametrize(
    ("stated", "own", "pixels"),
    [(DARK, None, ~POROUS), (BRIGHT, DARK, ~POROUS), (DARK, BRIGHT, POROUS)],
)
def test_voids_come_out_bright_and_a_files_own_word_wins(stated, own, pixels):
    np.testing.assert_array_equal(Conditioner(stated)(frame(pixels, polarity=own)).pixels, POROUS)


def test_live_frame_that_repeats_is_frozen_though_it_carries_a_counter():
    conditioner, counted = Conditioner(BRIGHT, can_freeze=True), SOUND.copy()
    counted[0, :4] = 7
    kinds = [type(conditioner(frame(one))) for one in (SOUND, SOUND, counted, POROUS, band(seed=1))]
    assert kinds == [Radiograph, Gap, Gap, Radiograph, Radiograph]


@given(st.integers(2, 4), st.lists(st.sampled_from(["ok"] * 5 + ["lost", "broken"]), max_size=12))
def test_average_is_of_exactly_its_frames_or_is_a_gap(count, fates):
    conditioner, found = Conditioner(BRIGHT, Calibration(Technique(average=count))), {}
    for index, fate in enumerate(fates):
        item = frame(np.full((2, 2), 12 * index, np.uint8), index, last=index + 1 == len(fates))
        if fate != "lost":
            out = conditioner(Gap(item.id, Reason(Cause.FRAME_LOST, "")) if fate != "ok" else item)
            if isinstance(out, Radiograph):
                found[out.id.index] = out.pixels[0, 0]
    whole = [n for n in range(len(fates)) if fates[n * count :][:count] == ["ok"] * count]
    assert found == {n: 12 * (n * count + (count - 1) / 2) for n in whole}
