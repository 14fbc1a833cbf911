import cv2
import numpy as np
import pytest

from agent.inspection.conditioning import Radiograph
from agent.inspection.fitness.area import ZonedFrame
from agent.inspection.fitness.blank import blankness
from agent.rules.layout import Layout
from agent.rules.view import View
from agent.values.scenes import Pose
from agent.values.verdicts import Cause
from detector.correction.bad_pixels import BadPixels
from detector.images.folders import find_images
from detector.images.reader import read_image
from tests.conftest import SOUND


def cause(pixels, view=(), pose=(), elsewhere=False, **more):
    frame, view = Radiograph(None, pixels, 0, **more), View(**dict(view))
    faults = ZonedFrame(frame, view, Layout(view), Pose(*pose)).faults(
        np.empty((0, 4)), elsewhere=elsewhere
    )
    reason = blankness(frame) or next(faults, None)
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


def zoned(**keys):
    return {
        "frame_shape": SOUND.shape,
        "zones": {"weld": [[9, 70], [300, 70], [300, 180], [9, 180]]},
    } | keys


@pytest.mark.parametrize(("value", "expected"), [(65535, Cause.BURNT_OUT), (0, Cause.NO_DATA)])
def test_small_flat_patch_matters_only_inside_a_zone(value, expected):
    inside, outside = (cv2.circle(SOUND.copy(), (99, y), 5, value, cv2.FILLED) for y in (120, 30))
    assert [cause(pixels, zoned()) for pixels in (inside, outside)] == [expected, None]


def test_area_without_data_is_excused_where_it_is_ignored():
    (pixels := SOUND.copy())[:, 260:] = 0
    view = {
        "frame_shape": SOUND.shape,
        "ignore": {"mask": [[258, 0], [320, 0], [320, 256], [258, 256]]},
    }
    assert (cause(pixels), cause(pixels, view), cause(pixels, zoned())) == (
        Cause.NO_DATA,
        None,
        Cause.NO_DATA,
    )


def test_bad_cluster_matters_only_in_a_zone_and_if_the_recipe_says():
    def bad(y):
        (mask := np.zeros(SOUND.shape, bool))[y : y + 2, 50:53] = mask[:, 200] = True
        return BadPixels(mask)

    assert cause(SOUND, zoned(max_bad_cluster=5), bad=bad(100)) is Cause.BAD_CLUSTER
    for keys, y in (({"max_bad_cluster": 6}, 100), ({"max_bad_cluster": 0}, 20), ({}, 100)):
        assert cause(SOUND, zoned(**keys), bad=bad(y)) is None


@pytest.mark.parametrize(("least", "expected"), [(1150, None), (1250, Cause.TOO_NOISY)])
def test_signal_to_noise_ratio_is_the_zones_own(least, expected):
    assert cause(SOUND, zoned(min_snr=least)) is expected


def test_zone_that_a_shifted_part_takes_out_of_the_frame_is_not_covered():
    assert [cause(SOUND, zoned(), (0, x, 0)) for x in (8, 14)] == [None, Cause.NOT_COVERED]


@pytest.mark.parametrize("level", [30_000, 65_535])
@pytest.mark.parametrize("field", ["round", "square"])
def test_outline_of_the_field_is_not_taken_for_a_part(level, field):
    y, x = np.abs(np.mgrid[-1:1:256j, -1:1:320j])
    lit = cv2.GaussianBlur(
        np.float32((np.hypot if field == "round" else np.maximum)(x, y) < 0.85), (0, 0), 2
    )
    noise = np.random.default_rng(0).normal(0, 60, lit.shape)
    assert cause(np.uint16((900 + 1.05 * level * lit + noise).clip(0, 65535))) is Cause.EMPTY_BEAM
    assert cause(np.uint16(900 + SOUND * lit + noise)) is None


def test_dead_tile_is_found_by_its_edge_though_it_has_noise_and_wherever_rules_hold():
    (pixels := SOUND.copy())[190:, 120:240] = np.random.default_rng(0).normal(1000, 15, (66, 120))
    assert cause(pixels) is cause(pixels, zoned(), elsewhere=True) is Cause.NO_DATA
    assert cause(pixels, zoned()) is None


def test_fill_at_the_level_of_its_surroundings_is_found_in_a_zone():
    (pixels := SOUND.copy())[100:130, 120:150] = 30_000
    assert cause(pixels, zoned()) is Cause.NO_DATA


def test_real_frame_that_hides_its_weld_is_unfit(real_data):
    whole = read_image(find_images(real_data / "pipe-welds/val/air-hole11")[0]).pixels
    slit, combed = np.pad(whole[380:430], ((380, 386), (0, 0))), whole.copy()
    combed[1::2] = 0
    assert cause(slit) is cause(combed) is Cause.NO_DATA
    assert cause(np.minimum(whole, np.uint8(np.percentile(whole, 5)))) is Cause.BURNT_OUT
