import zipfile

import cv2
import numpy as np
import pytest

from detector.choices import Polarity
from detector.data.folder import LabelledFolder
from detector.errors import InputError
from detector.indications import Indications
from detector.labels import Flaw
from detector.models.convert import to_model, to_network
from detector.models.model import Model
from detector.synthesis.simulator import WeldSimulator
from detector.training.metrics import CentreHits
from tests.conftest import band, write_labelled


def test_simulator_is_repeatable_and_keeps_its_word():
    for seed, flawed in enumerate([True, False] * 3):
        one, other = (
            WeldSimulator().part(np.random.default_rng(seed), (200, 300), flawed=flawed)
            for _ in range(2)
        )
        np.testing.assert_array_equal(one.pixels, other.pixels)
        assert (bool(one.flaws), one.pixels.shape) == (flawed, (200, 300))


def test_boxes_follow_their_flaws_through_every_turn_and_crop(tmp_path):
    pixels = np.zeros((300, 200), np.uint8)
    pixels[100:140, 50:70] = 255
    write_labelled(tmp_path / "a.png", ~pixels, [50, 100, 70, 140])
    folder, rng, seen = LabelledFolder(tmp_path, Polarity.VOIDS_DARK), np.random.default_rng(0), 0
    for _ in range(100):
        crop = folder.draw(rng, (128, 128))
        for flaw in crop.flaws:
            x, y, width, height = cv2.boundingRect((crop.pixels > 127).astype(np.uint8))
            assert flaw.xyxy == pytest.approx([x, y, x + width, y + height], abs=0.7)
            seen += 1
    assert seen > 60


@pytest.mark.parametrize(
    ("box", "message"),
    [
        (None, "a.png: has no label file"),
        ([1, 2, "three", 4], "a.xml: object 1 has a bad corner"),
        ([9, 2, 3, 4], "a.xml: object 1 needs"),
        ([900, 2, 903, 4], "a.xml: object 1 lies outside"),
    ],
)
def test_bad_label_is_named(tmp_path, box, message):
    write_labelled(tmp_path / "a.png", band(), box or [1, 2, 3, 4])
    if box is None:
        (tmp_path / "a.xml").unlink()
    with pytest.raises(InputError, match=message):
        LabelledFolder(tmp_path, Polarity.VOIDS_BRIGHT)


def test_centre_hits_count_a_flaw_once():
    flaws = [Flaw.from_box("a", np.float32([x, 0, x + 10, 10])) for x in (0, 20, 40)]
    boxes = np.float32([[4, 4, 6, 6], [3, 3, 6, 6], [24, 4, 26, 6]])
    found = Indications(np.array(["a"] * 3), np.float32([0.9, 0.8, 0.7]), boxes)
    hits = CentreHits.match([(found, flaws)])
    assert hits.average_precision == pytest.approx((1 + 2 / 3) / 3)
    assert (hits.recall(0.75), hits.false_calls(0.75)) == (1 / 3, 1)


def test_model_survives_its_file(weld, tmp_path):
    to_model(to_network(weld), weld.card, "copy").save(tmp_path / "copy.flawgate")
    copy = Model.load("copy.flawgate", tmp_path)
    assert (copy.card, copy.weights) == (weld.card, weld.weights)


def test_damaged_model_is_refused(weld, tmp_path):
    weld.save(path := tmp_path / "m.flawgate")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        Model.load(str(path))
    zipfile.ZipFile(path, "w").close()
    with pytest.raises(InputError, match="not a Flawgate model"):
        Model.load(str(path))
