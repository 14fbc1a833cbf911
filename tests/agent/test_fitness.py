import cv2
import numpy as np
import pytest

from agent.conditioning import Radiograph
from agent.fitness.gates import unfitness
from agent.verdicts import Cause
from detector.correction.bad_pixels import BadPixels
from detector.images.folders import find_images
from detector.images.reader import read_image
from tests.conftest import SOUND


def cause(pixels, **more):
    reason = unfitness(Radiograph(None, pixels, 0, **more), condemned=False)
    return reason and reason.cause


def bare_panel(rng, level, noise, shading):
    """No part: only shading, readout tiles, stripes, noise and hot pixels."""
    y, x = np.mgrid[-1:1:480j, -1:1:640j] - rng.uniform(-0.4, 0.4, (2, 1, 1))
    values = level * (1 - shading + shading * np.exp(-(x * x + y * y) / rng.uniform(0.8, 3)))
    values *= 1 + 0.02 * rng.normal(size=(tiles := rng.choice([2, 4, 16]))).repeat(640 // tiles)
    values += rng.normal(0, rng.uniform(0, 3) * noise, 640) + rng.normal(0, noise, values.shape)
    values.flat[rng.integers(values.size, size=200)] = 65535
    return values.clip(0, 65535).astype(np.uint16)


@pytest.mark.parametrize("shape", [(32, 32), (100, 3000), (640, 640)])
@pytest.mark.parametrize(
    ("level", "noise", "expected"),
    [
        (0, 0, Cause.TUBE_OFF),
        (0, 3, Cause.TUBE_OFF),
        (100, 0.4, Cause.TUBE_OFF),
        (300, 8, Cause.TUBE_OFF),
        (4e4, 200, Cause.EMPTY_BEAM),
        (65535, 0, Cause.BURNT_OUT),
    ],
)
def test_black_white_and_even_frames_name_their_cause(shape, level, noise, expected):
    counts = np.random.default_rng(0).normal(level, noise, shape).round().clip(0)
    assert cause(counts.astype(np.uint16)) is expected


@pytest.mark.parametrize("seed", range(20))
def test_panels_own_pattern_is_not_taken_for_a_part(seed):
    rng = np.random.default_rng(seed)
    assert cause(bare_panel(rng, rng.uniform(200, 1500), 10, 0.2)) is Cause.TUBE_OFF
    assert cause(bare_panel(rng, rng.uniform(15e3, 50e3), 100, 0.5)) is Cause.EMPTY_BEAM


@pytest.mark.parametrize(
    "pixels",
    [
        SOUND,
        SOUND >> 6,
        np.uint8(SOUND >> 8),
        np.where(SOUND > 40_000, 65535, SOUND),
        np.where(SOUND > 40_000, SOUND - 13_000, SOUND),
        np.pad(SOUND, 60),
    ],
    ids=["16 bits", "10 bits", "8 bits", "burnt-out background", "faint", "masked all round"],
)
def test_sound_band_is_fit(pixels):
    assert cause(pixels) is None


def test_missing_pixels_are_a_fault_only_where_they_could_hide_a_flaw():
    mask = np.zeros(SOUND.shape, bool)
    mask[100], mask[:, 50:53] = True, True
    assert cause(SOUND, bad=BadPixels(mask.copy())) is None
    mask[150:154, 200:204] = True
    assert cause(SOUND, bad=BadPixels(mask)) is Cause.NO_DATA


@pytest.mark.parametrize(
    "patch", [np.s_[400:], np.s_[:, 500:], np.s_[300:310], np.s_[150:400, 300:450]], ids=str
)
@pytest.mark.parametrize("value", [0, 255])
@pytest.mark.parametrize("form", [".png", ".jpg"])
def test_real_frame_that_is_blank_in_part_is_unfit(real_data, patch, value, form):
    for clip in ("val/air-hole11", "train/air-hole2"):
        pixels = read_image(find_images(real_data / "pipe-welds" / clip)[0]).pixels
        pixels[patch] = value
        assert cause(cv2.imdecode(cv2.imencode(form, pixels)[1], 0)) is Cause.NO_DATA
