"""What the bundled models find, at any size and scale, and on real radiographs."""

import cv2
import numpy as np
import pytest

from detector.choices import Polarity
from detector.data.dataset import load_items
from detector.errors import InspectionError
from detector.evaluation.matching import Comparison, Ranking
from detector.images.reader import read_image
from detector.models.model import Model, bundled_models
from detector.runtime.detector import Detector
from detector.runtime.engines.cpu import OpenVinoEngine
from detector.synthesis.simulator import SIMULATORS
from tests.conftest import band


def detector_of(name, **options):
    model = Model.load(name)
    options = {"floor": model.card.review_score} | options
    return Detector(OpenVinoEngine(model), model.card, **options)


@pytest.mark.parametrize("name", SIMULATORS)
def test_model_is_small_and_its_card_says_what_it_rests_on(name):
    card, simulator = Model.load(name).card, SIMULATORS[name]
    assert bundled_models()[name].stat().st_size < 3_000_000
    assert (card.classes, card.pixel_mm) == (simulator.classes, simulator.pixel_mm)
    assert card.trained_on == f"simulated {name}s"
    assert "its own qualification" in card.checked_on


@pytest.mark.parametrize(
    ("name", "sound_passed", "flawed_passed", "length_error"),
    [("weld", 0.95, 0.07, 0.08), ("casting", 0.8, 0.15, 0.13)],
)
def test_model_tells_flawed_parts_from_sound_and_sizes_their_flaws(
    name, sound_passed, flawed_passed, length_error
):
    detector, rng, errors, passed = detector_of(name), np.random.default_rng(5), [], []
    for _ in range(60):
        sound, flawed = (SIMULATORS[name].part(rng, (384, 384), flawed=f) for f in (False, True))
        found = detector.detect(flawed.pixels).indications
        passed.append([not len(detector.detect(sound.pixels).indications), not len(found)])
        taken = Comparison(found, flawed.flaws).by_centre()
        for number, flaw in enumerate(flawed.flaws):
            if flaw.outline.length_px >= 8:
                errors.append(found.lengths_px[taken == number].sum() / flaw.outline.length_px - 1)
    assert np.mean(passed, axis=0)[0] >= sound_passed
    assert np.mean(passed, axis=0)[1] <= flawed_passed
    assert np.median(np.abs(errors)) < length_error


@pytest.mark.parametrize(("name", "most_passed"), [("weld", 0.03), ("casting", 0.065)])
def test_flawed_parts_pass_no_more_often_than_the_manual_says(name, most_passed):
    detector, rng = detector_of(name, outlines=False), np.random.default_rng(5)
    parts = (SIMULATORS[name].part(rng, (640, 640), flawed=True) for _ in range(200))
    assert np.mean([not detector.detect(one.pixels).indications for one in parts]) <= most_passed


@pytest.mark.parametrize("angle", range(0, 180, 30))
def test_crack_has_its_own_length_and_direction_and_not_its_boxes(angle):
    y, x = np.indices((256, 320)) + 0.5
    turned = ((x - 150) - 1j * (y - 128)) * np.exp(-1j * np.radians(angle))
    crack = np.float32((abs(turned.real) < 30) & (abs(turned.imag) < 1.5))
    pixels = band() + (300 * cv2.GaussianBlur(crack, (0, 0), 0.8)).astype(np.uint16)
    [found] = detector_of("weld").detect(pixels).indications
    assert found.outline.length_px == pytest.approx(60, rel=0.1)
    assert found.outline.width_px < 8
    assert abs((found.outline.angle_deg - angle + 90) % 180 - 90) < 3


@pytest.mark.parametrize("fineness", [0.5, 3, 5])
def test_frame_at_another_scale_gives_the_same_flaw_in_its_own_pixels(fineness):
    how = cv2.INTER_AREA if fineness < 1 else cv2.INTER_CUBIC
    pixels = cv2.resize(band(400), None, fx=fineness, fy=fineness, interpolation=how)
    [pore] = detector_of("weld", pixel_mm=0.1 / fineness).detect(pixels).indications
    assert np.divide(pore.xyxy, fineness) == pytest.approx([144, 114, 156, 126], abs=3)
    assert pore.outline.length_px / fineness == pytest.approx(12, abs=4)
    assert pore.outline.points_xy.mean(axis=0) / fineness == pytest.approx([150, 120], abs=2)


def test_frame_that_is_too_large_at_the_models_scale_is_a_fault():
    with pytest.raises(InspectionError, match=r"at the model's scale .* over the limit"):
        detector_of("weld", pixel_mm=0.4).detect(np.zeros((4000, 5000), np.uint8))


def test_tiles_give_what_one_pass_gives(monkeypatch):
    pixels = SIMULATORS["casting"].draw(np.random.default_rng(0), (1500, 2100)).pixels
    whole = detector_of("weld", floor=0.05).detect(pixels).indications
    monkeypatch.setattr("detector.runtime.tiling.LARGEST_SIDE", 1024)
    tiled = detector_of("weld", floor=0.05).detect(pixels).indications
    assert len(whole) > 100
    assert tiled.xyxy == pytest.approx(whole.xyxy, abs=0.01)
    assert tiled.lengths_px == pytest.approx(whole.lengths_px, abs=0.01)


def test_strip_that_is_thinner_than_its_padding_is_inspected():
    assert not detector_of("weld", pixel_mm=0.02).detect(band()[100:140]).indications


def test_every_pore_along_a_strip_of_30000_pixels_is_found_once():
    pixels, places = band(shape=(256, 30_000)), np.arange(100, 29_900, 997)
    for x in places:
        pixels[:, x - 20 : x + 20] += (band(300) - band())[:, 130:170]
    found = detector_of("weld").detect(pixels).indications
    assert np.sort(found.xyxy[:, ::2].mean(axis=1)) == pytest.approx(places, abs=2)


def test_real_pores_rank_above_all_else(real_data):
    detector = detector_of("weld", floor=0.05, outlines=False)
    examples = [item.example for item in load_items(real_data / "pipe-welds/val/air-hole11")]
    frames = [Comparison(detector.detect(one.pixels).indications, one.flaws) for one in examples]
    assert Ranking.of(frames, by_centre=True).average_precision > 0.9


def test_real_cluster_is_found_in_16_bits(real_data):
    [path] = (real_data / "radiographs-16bit").glob("TestSample_2_1*")
    found = detector_of("weld").detect(read_image(path).upright(Polarity.VOIDS_DARK)).indications
    assert np.count_nonzero(found.names == "porosity") >= 10


@pytest.mark.parametrize("radius_px", [4, 6, 8])
def test_a_plain_pore_is_called_wherever_it_lies_among_the_cells(radius_px):
    detector, (y, x) = detector_of("weld"), np.indices((256, 320)) + 0.5
    for centre in np.ndindex(5, 5):
        share = np.hypot(x - 152 - centre[0], y - 120 - centre[1]) / radius_px
        pixels = band() + (500 * np.sqrt(np.maximum(0, 1 - share**2))).astype(np.uint16)
        assert len(detector.detect(pixels).indications) == 1, centre
