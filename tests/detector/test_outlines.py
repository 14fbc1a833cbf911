"""Outlines and their measures, against shapes whose measures are known."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.outlines import Outline, trace
from detector.segmentation import segment

angles = st.floats(0, 179)


def ellipse(length, width, angle_deg, shape=(160, 200)):
    """A field that is above zero inside an ellipse about (100, 80)."""
    y, x = np.indices(shape) + 0.5
    turned = ((x - 100) - 1j * (y - 80)) * np.exp(-1j * math.radians(angle_deg))
    return np.float32(1 - np.hypot(turned.real / length, turned.imag / width) * 2)


def box_around(inside, margin):
    rows, columns = np.nonzero(inside)
    tight = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    return np.float32(tight) + np.float32([-margin, -margin, margin, margin])


def angle_between(one, other):
    return abs((one - other + 90) % 180 - 90)


@given(st.floats(12, 140), st.floats(0.15, 0.6), angles)
def test_measures_of_an_ellipse_hold_at_any_angle(length, share, angle):
    width = max(6, share * length)
    outline = Outline.of_rings(trace(ellipse(length, width, angle)[5:-5, 25:-25], 0, (25, 5)))
    assert outline.length_px == pytest.approx(length, abs=1.5)
    assert outline.width_px == pytest.approx(width, abs=1.2)
    assert outline.area_px2 == pytest.approx(math.pi / 4 * length * width, rel=0.2)
    assert angle_between(outline.angle_deg, angle) < 4


def test_fragments_are_one_outline_with_their_own_area_and_whole_length():
    rings = [Outline.of_box(np.float32([x, 0, x + 10, 2])).points_xy for x in (0, 40, 20)]
    outline = Outline.of_rings(rings)
    assert (outline.area_px2, outline.width_px) == pytest.approx((60, 2))
    assert outline.length_px == pytest.approx(math.hypot(50, 2))


@given(st.floats(10, 120), angles, st.sampled_from([1, -1]), st.floats(-40, 40))
def test_flaw_in_a_loose_box_is_sized_by_itself_even_on_a_slope(length, angle, sign, slope):
    inside = ellipse(length, 8, angle) > 0
    rng = np.random.default_rng(0)
    counts = 30_000 + slope * np.arange(200) + rng.normal(0, 25, inside.shape)
    counts += sign * 500 * cv2.GaussianBlur(np.float32(inside), (0, 0), 0.7)
    outline = segment(counts.astype(np.uint16), box_around(inside, 4))
    assert outline.length_px == pytest.approx(length, abs=2, rel=0.06)
    assert outline.width_px == pytest.approx(8, abs=2.5)


def test_bright_spot_in_a_long_box_does_not_make_it_short():
    counts = np.full((160, 200), 100, np.uint8)
    counts[ellipse(8, 8, 0) > 0] = 200
    assert segment(counts, np.float32([20, 70, 180, 90])).length_px >= 160


@given(*[st.floats(0, 64)] * 4, st.integers(0, 1))
def test_any_box_in_any_picture_has_a_finite_outline(x1, y1, x2, y2, noise):
    counts = np.random.default_rng(0).integers(0, 1 + 255 * noise, (64, 64), np.uint8)
    xyxy = np.float32([min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)])
    outline = segment(counts, xyxy)
    assert np.isfinite(list(outline.measures().values())).all()
    assert outline.length_px <= math.dist(xyxy[:2], xyxy[2:]) + 6


def test_hot_pixel_or_a_deep_end_does_not_make_a_flaw_short():
    inside = ellipse(40, 12, 0) > 0
    counts = 30_000 + np.random.default_rng(0).normal(0, 25, inside.shape) + 300 * inside
    speckled, deep = counts.copy(), counts.copy()
    speckled[80:82, 100:102] += 3000
    deep[:, :100] += 1200 * inside[:, :100]
    for one in (speckled, deep):
        assert segment(one.astype(np.uint16), box_around(inside, 0)).length_px > 38
