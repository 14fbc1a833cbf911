import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from detector.correction.bad_pixels import BadPixels
from detector.correction.calibration import Calibration, Technique
from detector.correction.survey import Stack, measure_panel
from detector.errors import InputError, InspectionError

SHAPE = 256, 320


class Panel:
    """Offset and gain that differ by pixel, column and place, with every kind of bad pixel."""

    def __init__(self):
        self.rng = rng = np.random.default_rng(0)
        y, x = np.indices(SHAPE)
        self.dark = 900 + rng.normal(0, 60, SHAPE) + rng.normal(0, 40, SHAPE[1]) + 150 * (x > 160)
        self.gain = (1.1 - np.hypot(x - 150, y - 140) / 700) * rng.normal(1, 0.02, SHAPE)
        self.noise = np.full(SHAPE, 10.0)
        self.gain[40], self.gain[100:102, 50:53], self.gain[9, 9] = 0, 0.3, 1.6
        self.dark[130, 200], self.noise[150, 30] = 20_000, 900
        self.bad = (
            (self.gain / 0.85 < 0.5) | (self.gain > 1.5) | (self.dark > 9e3) | (self.noise > 99)
        )

    def raw(self, dose):
        counts = self.dark + self.gain * dose + self.rng.normal(0, self.noise)
        return counts.clip(0, 65535).astype(np.uint16)

    def stack(self, folder, dose, count=8):
        path = folder / f"{dose}.tif"
        tifffile.imwrite(path, [self.raw(dose) for _ in range(count)], photometric="minisblack")
        return Stack.read([path])


@pytest.fixture
def maps(tmp_path):
    return measure_panel((panel := Panel()).stack(tmp_path, 0), panel.stack(tmp_path, 40_000))


def test_correction_leaves_only_the_noise_and_finds_every_bad_pixel(maps):
    raw = (panel := Panel()).raw(20_000)
    maps.bad.mend(corrected := maps.correct(raw))
    assert raw.std() > 1000
    assert corrected.std() < 13
    np.testing.assert_array_equal(maps.bad.mask, panel.bad)
    assert set(maps.bad.clusters[1]) == {6}
    assert not len(maps.bad.holes_xy)


def test_burnt_out_area_stays_flat(maps):
    dose = np.where(np.indices(SHAPE)[1] < 100, 200_000, 20_000)
    maps.bad.mend(corrected := maps.correct(Panel().raw(dose)))
    assert np.mean(corrected[:, :99] == corrected.max()) > 0.98
    assert corrected[:, 101:].std() < 13


def test_frame_of_another_size_is_refused(maps):
    with pytest.raises(InspectionError, match="calibration is 320x256"):
        maps.correct(np.zeros((256, 321), np.uint16))


@pytest.mark.parametrize(
    ("dark", "flat", "message"),
    [(40_000, 0, "swapped"), (0, 1, "hardly brighter"), (0, 70_000, "burnt out")],
)
def test_frames_that_would_spoil_every_later_one_are_refused(tmp_path, dark, flat, message):
    with pytest.raises(InputError, match=message):
        measure_panel((panel := Panel()).stack(tmp_path, dark), panel.stack(tmp_path, flat))


def test_frame_of_the_other_kind_among_them_is_named(tmp_path):
    for dose in (0, 9000):
        Panel().stack(tmp_path, dose, 1)
    with pytest.raises(InputError, match=r"9000\.tif: is much brighter"):
        Stack.read(sorted(tmp_path.iterdir()))


def test_file_comes_back_whole_or_is_refused(tmp_path, maps):
    saved = Calibration(Technique(average=4, pitch_mm=0.2, magnification=1.6), maps)
    saved.save(path := tmp_path / "panel.calibration")
    assert Calibration.load(path).description == saved.description
    assert saved.description != Calibration(saved.technique).description
    assert Calibration.load(path).technique.pixel_mm == 0.125
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="not a whole file"):
        Calibration.load(path)


@given(st.integers(0, 999), st.floats(0, 0.4))
def test_filling_in_restores_a_slope_and_touches_no_good_pixel(seed, share):
    y, x = np.indices((12, 15))
    slope, mask = np.uint16(30 * x + 70 * y), np.random.default_rng(seed).random((12, 15)) < share
    mask[[0, -1]] = mask[:, [0, -1]] = False
    BadPixels(mask).mend(pixels := np.where(mask, 65535, slope))
    np.testing.assert_array_equal(pixels, slope)


def test_lines_along_the_edges_and_a_cross_are_filled_from_good_pixels():
    mask = np.zeros((9, 9), bool)
    mask[0] = mask[:, 8] = mask[4] = mask[:, 4] = True
    BadPixels(mask).mend(pixels := np.where(mask, 0, 500).astype(np.uint16))
    assert (pixels == 500).all()
