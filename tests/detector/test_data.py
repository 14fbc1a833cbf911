"""Labelled folders as people have them, their splits, and the crops that are drawn from them."""

import json

import cv2
import numpy as np
import pytest

from detector.choices import Polarity, Split
from detector.data.augmentation import Augmentation
from detector.data.chains import with_chains
from detector.data.crops import Crops
from detector.data.dataset import Item, load_items
from detector.data.splits import split_items
from detector.errors import InputError
from detector.labels import Example, Flaw
from detector.synthesis.fields import texture
from tests.conftest import SOUND

VOC = (
    "<annotation><filename>stale.png</filename><object><name>defect</name><bndbox><xmin>32</xmin>"
    "<ymin>64.0</ymin><xmax>96</xmax><ymax>192</ymax></bndbox></object></annotation>"
)
YOLO = "1 0.2 0.5 0.2 0.5\n"
NAMES = "names: [other, defect]"


def coco(flawed="s_1.png", sound="s_2.png"):
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": flawed}, {"id": 8, "file_name": sound}],
            "categories": [{"id": 0, "name": "unused"}, {"id": 3, "name": "defect"}],
            "annotations": [{"id": 1, "image_id": 7, "category_id": 3, "bbox": [32, 64, 64, 128]}],
        }
    )


def write(folder, images, files):
    for name in [*(f"{images}/s_{n}.png" for n in (1, 2)), *files]:
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files[name].encode() if name in files else cv2.imencode(".png", SOUND)[1])


@pytest.mark.parametrize(
    ("images", "files", "split"),
    [
        (".", {"s_1.xml": VOC, "s_2.xml": "<annotation/>"}, None),
        (
            "JPEGImages",
            {"Annotations/s_1.xml": VOC, "Annotations/s_2.xml": "<annotation/>"}
            | {"ImageSets/Main/val.txt": "s_1\r\ns_2\r\n"},
            Split.VAL,
        ),
        (
            ".",
            {"s_1.txt": f"\ufeff{YOLO}\r\n\r\n", "s_2.txt": "", "classes.txt": "other\ndefect\n"},
            None,
        ),
        (
            "images/val",
            {"labels/val/s_1.txt": YOLO, "labels/val/s_2.txt": "", "data.yaml": NAMES},
            Split.VAL,
        ),
        (
            "valid/images",
            {"valid/labels/s_1.txt": "1 .1 .25 .3 .3 .2 .75", "valid/labels/s_2.txt": ""}
            | {"set.yml": "names:\n  0: other\n  1: defect"},
            Split.VAL,
        ),
        ("train", {"train/_annotations.coco.json": coco()}, Split.TRAIN),
        ("val2017", {"annotations/instances_val2017.json": coco()}, Split.VAL),
        ("images", {"test.json": coco("C:\\x\\s_1.png", "images/s_2.png")}, Split.TEST),
        ("C0001", {"C0001/ground_truth.txt": "  1.0e+00  3.25e+01  96.5  64.5  192.5\n"}, None),
    ],
)
def test_every_format_and_arrangement_gives_the_same_labels(tmp_path, images, files, split):
    write(tmp_path, images, files)
    for folder in {tmp_path, tmp_path / images} if split is not Split.TEST else [tmp_path]:
        flawed, sound = load_items(folder)
        [flaw] = flawed.example.flaws
        assert (flaw.name, sound.example.flaws) == ("defect", [])
        assert flaw.xyxy == pytest.approx([32, 64, 96, 192])
    assert {item.split for item in load_items(tmp_path)} == {split}


def test_rounding_past_the_edge_is_clipped_and_film_is_turned_upright(tmp_path):
    write(tmp_path, ".", {"s_1.txt": "0 0.5 0.5 1.0008 1.0004", "s_2.txt": ""})
    example = load_items(tmp_path, Polarity.VOIDS_DARK)[0].example
    assert example.flaws[0].xyxy.tolist() == [0, 0, 320, 256]
    np.testing.assert_array_equal(example.pixels, ~SOUND)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"s_1.txt": f"{YOLO}\n0 0,5 0,5 0,1 0,1"}, "s_1.txt: line 3: must be numbers"),
        ({"s_1.txt": "0 .5 .5 .1"}, "s_1.txt: line 1: must be class, x, y"),
        ({"s_1.txt": "0 .5 .5 .1 .1 .9"}, "s_1.txt: line 1: must be class, x, y"),
        ({"s_1.txt": "0 64 128 64 128"}, "line 1: lies outside .* shares from 0 to 1"),
        ({"s_1.txt": "0 .5 .5 nan .1"}, "line 1: needs a class name, and a box"),
        ({"s_1.txt": "2 .5 .5 .1 .1", "data.yaml": NAMES}, "line 1: there is no class 2"),
        ({"s_1.xml": VOC.replace("96", "wide")}, "s_1.xml: object 1: has a bad corner"),
        ({"s_1.xml": VOC.replace("96", "16")}, "s_1.xml: object 1: needs"),
        ({"s_1.xml": VOC[:50]}, "s_1.xml: .*line 1"),
        ({"a.json": coco("absent.png")}, "a.json: lists absent.png"),
        ({"a.json": coco().replace('"category_id": 3', '"category_id": 4')}, "annotation 1"),
        ({"ground_truth.txt": "1 2 3 4"}, "ground_truth.txt: line 1"),
    ],
)
def test_bad_label_is_named(tmp_path, files, message):
    write(tmp_path, ".", {"s_2.txt": ""} | files)
    with pytest.raises(InputError, match=message):
        load_items(tmp_path)


def test_image_with_no_label_file_is_sound_only_if_the_user_says_so(tmp_path):
    write(tmp_path, ".", {"s_1.txt": YOLO})
    with pytest.raises(InputError, match=r"s_2\.png: has no label.*--unlabelled-are-sound"):
        load_items(tmp_path)
    assert load_items(tmp_path, unlabelled_are_sound=True)[1].example.flaws == []


def item(name, seed, kind="pore", split=None):
    pixels = (128 + 30 * texture(np.random.default_rng(seed), 3, (96, 96))).astype(np.uint8)
    return Item(name, Example(pixels, [Flaw.from_box(kind, np.float32([1, 1, 9, 9]))]), split)


@pytest.mark.parametrize("pattern", ["clip{}/{}.png", "clip{}-00{}.png", "p{}_jpg.rf.a{}.jpg"])
@pytest.mark.parametrize("seed", range(4))
def test_split_keeps_each_clip_whole_and_every_class_in_training(pattern, seed):
    places = [(clip, frame) for clip in range(6) for frame in range(5)]
    items = [item(pattern.format(c, f), 10 * c + f, "pore" if c else "rare") for c, f in places]
    splits = [entry.split for entry in split_items(items, 0.3, seed)]
    by_clip = [set(splits[5 * clip : 5 * clip + 5]) for clip in range(6)]
    assert by_clip[0] == {Split.TRAIN}
    assert (by_clip.count({Split.TRAIN}), by_clip.count({Split.VAL})) == (4, 2)


def test_copy_across_a_given_split_is_named_though_mirrored_and_saved_again(caplog):
    items = [item(f"train/{n}.png", n, split=Split.TRAIN) for n in range(20)]
    items += [item(f"val/{n}.png", n, split=Split.VAL) for n in range(20, 25)]
    copy = cv2.imencode(".jpg", cv2.convertScaleAbs(items[3].example.pixels[:, ::-1], alpha=0.8))[1]
    items.append(Item("val/copy.jpg", Example(cv2.imdecode(copy, 0), []), Split.VAL))
    split_items(items, 0.1, 0)
    assert "1 of 6 images" in caplog.text
    assert "val/copy.jpg = train/3.png" in caplog.text


@pytest.mark.parametrize("resize", [False, True])
@pytest.mark.parametrize("mosaic", [0, 1])
def test_boxes_follow_their_flaws_through_every_augmentation(mosaic, resize):
    pixels = np.full((300, 200), 10, np.uint8)
    pixels[100:140, 50:70] = 200
    example = Example(pixels, [Flaw.from_box("a", np.float32([50, 100, 70, 140]))])
    how = Augmentation(mosaic=mosaic, scale=1.5, gamma=1.2, brightness=1.1, noise=0.05, specks=0)
    crops, rng, seen = Crops([example], ("a",), how, resize=resize), np.random.default_rng(0), 0
    for _ in range(60):
        crop = crops.draw(rng, (128, 128))
        bright, boxed = crop.pixels > 110, np.zeros((128, 128), bool)
        for x1, y1, x2, y2 in (flaw.xyxy.round().astype(int) for flaw in crop.flaws):
            assert bright[y1 + 1 : y2 - 1, x1 + 1 : x2 - 1].all()
            boxed[max(0, y1 - 1) : y2 + 1, max(0, x1 - 1) : x2 + 1] = True
            seen += 1
        assert (bright & ~boxed).sum() < 300
    assert seen > 30


@pytest.mark.parametrize("flip", [False, True])
def test_crop_of_a_long_slanting_flaw_is_labelled_only_where_the_flaw_is(flip):
    pixels = np.full((600, 700), 10, np.uint8)
    cv2.line(pixels, (50, 50), (650, 550), 200, 9)
    flaw = Flaw.from_box("a", np.float32([50, 50, 650, 550]))
    example = with_chains(Example(pixels, [flaw]).mirrored(flip), 128)
    assert example.flaws[0].xyxy == pytest.approx(flaw.xyxy)
    crops, rng = Crops([example], ("a",), Augmentation(specks=0)), np.random.default_rng(0)
    drawn = [crops.draw(rng, (128, 128)) for _ in range(60)]
    assert 30 < sum(bool(crop.flaws) for crop in drawn) < 60
    for crop in drawn:
        for x, y in (point for flaw in crop.flaws for point in flaw.anchors_xy.astype(int)):
            assert crop.pixels[max(0, y - 6) : y + 7, max(0, x - 6) : x + 7].max() > 110


@pytest.mark.parametrize(("side", "specked"), [(4, False), (20, True)])
def test_specks_are_added_unless_the_flaws_look_like_them(side, specked):
    example = Example(
        np.full((99, 99), 100, np.uint8), [Flaw.from_box("a", np.float32([0, 0, side, side]))]
    )
    crops = Crops([example], ("a",), Augmentation(specks=1))
    assert bool(np.ptp(crops.draw(np.random.default_rng(0), (64, 64)).pixels)) == specked
