import numpy as np
import pytest

from agent.fitness import unfitness
from agent.verdicts import Cause
from detector.images import find_images, read_image
from detector.indications import Detection, Indications
from tests.conftest import SOUND

NOTHING = Detection(Indications())


@pytest.mark.parametrize("shape", [(32, 32), (100, 3000), (640, 640)])
@pytest.mark.parametrize(("level", "noise"), [(0, 0), (65535, 0), (100, 0.4), (300, 8), (4e4, 200)])
def test_black_white_and_tube_off_frames_are_unfit(shape, level, noise):
    pixels = np.random.default_rng(0).normal(level, noise, shape).round().astype(np.uint16)
    assert unfitness(pixels, NOTHING, condemned=False).cause is Cause.FRAME_BLANK


def test_sound_band_is_fit():
    assert unfitness(SOUND, NOTHING, condemned=False) is None


def test_real_radiographs_are_not_blank(real_data):
    paths = find_images(real_data / "pipe-welds")[::7] + find_images(
        real_data / "radiographs-16bit"
    )
    assert [p.name for p in paths if unfitness(read_image(p), NOTHING, condemned=False)] == []
