"""The simulators, and virtual flaws in real pictures."""

import numpy as np
import pytest

from detector.data.augmentation import Augmentation
from detector.data.crops import Crops
from detector.data.dataset import load_items
from detector.labels import Example
from detector.synthesis import kinds
from detector.synthesis.likeness import likest_simulator
from detector.synthesis.simulator import SIMULATORS
from detector.synthesis.virtual import VirtualFlaws, erase
from tests.conftest import POROUS, SOUND

each_simulator = pytest.mark.parametrize("simulator", SIMULATORS.values(), ids=SIMULATORS)


@each_simulator
def test_simulator_is_repeatable_and_keeps_its_word(simulator):
    for seed, flawed in enumerate([True, False] * 3):
        one, other = (
            simulator.part(np.random.default_rng(seed), (200, 300), flawed=flawed) for _ in range(2)
        )
        np.testing.assert_array_equal(one.pixels, other.pixels)
        assert (bool(one.flaws), one.pixels.shape) == (flawed, (200, 300))


@each_simulator
@pytest.mark.parametrize("shape", [(64, 64), (97, 333)])
def test_every_class_and_depth_is_drawn_and_every_flaw_lies_in_its_picture(simulator, shape):
    rng = np.random.default_rng(1)
    examples = [simulator.draw(rng, shape) for _ in range(200)]
    flaws = [flaw for example in examples for flaw in example.flaws]
    assert {flaw.name for flaw in flaws} == set(simulator.classes)
    assert {example.pixels.dtype.name for example in examples} == {"uint8", "uint16"}
    for flaw in flaws:
        assert flaw.clarity > 1
        assert ((flaw.outline.points_xy >= 0) & (flaw.outline.points_xy <= shape[::-1])).all()


@pytest.mark.parametrize("way", range(8))
def test_mirrored_flaw_keeps_its_outline_and_its_box_together(way):
    example = SIMULATORS["weld"].part(np.random.default_rng(3), (200, 300), flawed=True)
    for before, after in zip(example.flaws, example.mirrored(way).flaws, strict=True):
        points = after.outline.points_xy
        assert after.xyxy == pytest.approx([*points.min(axis=0), *points.max(axis=0)], abs=1.5)
        assert after.outline.area_px2 == pytest.approx(before.outline.area_px2, rel=1e-3)


def virtual_flaws(pixels):
    crops = Crops([Example(pixels, [])], (), Augmentation(), padding="mirror")
    return VirtualFlaws(crops, [pixels], kinds.CASTING)


def test_virtual_flaws_change_a_picture_only_where_they_are_labelled():
    rng, virtual, count = np.random.default_rng(0), virtual_flaws(SOUND), 0
    for _ in range(30):
        example = virtual.spoil(rng, SOUND)
        change = np.abs(example.pixels.astype(int) - SOUND)
        for x1, y1, x2, y2 in (flaw.xyxy.astype(int) for flaw in example.flaws):
            assert change[y1 : y2 + 1, x1 : x2 + 1].max() > 5
            count += 1
        for x1, y1, x2, y2 in (flaw.xyxy.astype(int) for flaw in example.flaws):
            change[max(0, y1 - 40) : y2 + 40, max(0, x1 - 40) : x2 + 40] = 0
        assert change.max() <= 25
    assert count > 50


def test_no_virtual_flaw_is_labelled_where_the_picture_is_burnt_out():
    pixels, rng = SOUND.clip(max=40_000), np.random.default_rng(0)
    flaws = [f for _ in range(30) for f in virtual_flaws(pixels).spoil(rng, pixels).flaws]
    assert flaws
    assert all(flaw.xyxy[3] > 58 and flaw.xyxy[1] < 198 for flaw in flaws)


def test_erased_pore_leaves_the_noise_and_the_rest_of_the_picture():
    erased = erase(POROUS, [[144, 114, 156, 126]]).astype(float)
    assert erased[116:124, 146:154].mean() == pytest.approx(30_000, abs=25)
    assert erased[116:124, 146:154].std() > 15
    np.testing.assert_array_equal(erased[:, :130], POROUS[:, :130])


def test_simulated_castings_are_not_taken_for_welds():
    rng, casting = np.random.default_rng(0), SIMULATORS["casting"]
    parts = [casting.part(rng, (256, 320), flawed=False).pixels for _ in range(9)]
    assert likest_simulator(parts) is casting


@pytest.mark.parametrize("clip", ["air-hole2", "unfused4"])
def test_real_welds_are_taken_for_welds(real_data, clip):
    items = load_items(real_data / "pipe-welds/train" / clip)
    assert likest_simulator([item.example.pixels for item in items]).name == "weld"
