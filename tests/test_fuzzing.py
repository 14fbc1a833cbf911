"""A file that we parse is read or refused, whatever is done to it, and nothing in it runs."""

import json
import pickle
import tomllib
import zipfile
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.recording.reader import Recording
from adapters.reports.truth import read_truth
from agent.rules.examples import run_example
from detector.data.dataset import load_items
from detector.errors import InputError
from detector.models.convert import to_network
from detector.models.model import Model, locate_model
from detector.runtime.engines.cpu import OpenVinoEngine
from flawgate.app.assembly.from_settings import load_cell
from flawgate.app.assembly.recipes import load_recipe
from tests.conftest import SOUND

CONFIG = Path(__file__).parents[1] / "config"
WELD = Model.load("weld")
ODD = st.sampled_from(
    [
        *(0, -1, 1, 2**63 - 1, 1e308, 1e-320, -0.5, float("inf"), float("nan"), True),
        *(
            "",
            " ",
            "\0",
            "ä",
            "../x",
            "0 mm",
            "-1 mm",
            "1e999 mm",
            "nan px",
            "1e30 px",
            "5 t",
            "9 %",
        ),
        *([], [[]], [0, 0], [[0, 0]] * 3, ["a"], {}, {"a": 1}),
    ]
)
CHANGES = st.lists(st.tuples(st.integers(0, 2000), ODD), min_size=1, max_size=2)
JUNK = st.sampled_from(
    [
        b"",
        b"-",
        b"1e999",
        b"nan",
        b"\0",
        b"\xff",
        b'"',
        b"<",
        b"[",
        b"\n",
        b" ",
        b"&a;",
        b"9" * 5000,
    ]
)
LABELS = {
    "a.txt": b"0 0.5 0.5 0.1 0.1\n1 0.1 0.1 0.2 0.1 0.2 0.2\n",
    "data.yaml": b"names:\n  0: pore\n  1: crack\n",
    "b.xml": b"<annotation><object><name>pore</name><bndbox><xmin>1</xmin><ymin>1</ymin>"
    b"<xmax>9</xmax><ymax>9</ymax></bndbox></object></annotation>",
    "coco.json": b'{"images": [{"id": 1, "file_name": "c.png"}],'
    b' "categories": [{"id": 1, "name": "a"}],'
    b' "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 9, 9]}]}',
    "ground_truth.txt": b"1 10 20 10 20\n",
}


def places(tree):
    keys = tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ()
    return [place for key in keys for place in [(tree, key), *places(tree[key])]]


def with_odd_values(tree, changes):
    for number, value in changes:
        holder, key = (every := places(tree))[number % len(every)]
        holder[key] = json.loads(json.dumps(value))
    return tree


def spliced(content, data):
    start = data.draw(st.integers(0, len(content)))
    return content[:start] + data.draw(JUNK) + content[start + data.draw(st.integers(0, 6)) :]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing")


@settings(max_examples=400)
@given(st.sampled_from(sorted((CONFIG / "recipes").glob("*.toml"))), CHANGES)
def test_recipe_is_refused_by_name_or_can_judge(folder, original, changes):
    tree = with_odd_values(tomllib.loads(original.read_text()), changes)
    (path := folder / "recipe.toml").write_text(tomlkit.dumps(tree))
    try:
        judge = load_recipe(path, WELD, lambda *_: 0.1).judge
    except InputError as error:
        assert "recipe.toml" in str(error)  # noqa: PT017
        return
    for example in judge.recipe.examples:
        with suppress(InputError):
            run_example(judge, example)


@settings(max_examples=150)
@given(st.sampled_from(sorted(CONFIG.glob("*.toml"))), CHANGES)
def test_settings_are_read_or_refused(folder, original, changes):
    tree = tomllib.loads(original.read_text())
    tree["recipe"], tree["web"] = [], {"host": "127.0.0.1", "port": 0, "names": ["a"]}
    (path := folder / "cell.toml").write_text(tomlkit.dumps(with_odd_values(tree, changes)))
    with suppress(InputError):
        assert load_cell(path)[0].source


@settings(max_examples=400)
@given(st.sampled_from(sorted(LABELS)), st.data())
def test_labels_are_refused_or_lie_in_their_images(folder, name, data):
    (images := folder / "labelled").mkdir(exist_ok=True)
    for image in {"a.png", "b.png", "c.png", "d_1.png"} - {p.name for p in images.iterdir()}:
        cv2.imwrite(images / image, SOUND[:64, :64])
    for own, content in LABELS.items():
        (images / own).write_bytes(spliced(content, data) if own == name else content)
    with suppress(InputError):
        for flaw in (flaw for item in load_items(images) for flaw in item.example.flaws):
            assert 0 <= flaw.xyxy.min() < flaw.xyxy.max() <= 64


@given(st.data())
def test_truth_table_is_refused_or_has_sound_sizes(folder, data):
    content = b'part;disposition;size_mm\n"A;1";bad;1,5\nB;good;\n'
    (path := folder / "truth.csv").write_bytes(spliced(content, data))
    with suppress(InputError):
        assert all(0 < (one.size or 1) < float("inf") for one in read_truth(path).values())


def repacked(path, **members):
    with zipfile.ZipFile(locate_model("weld")) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, members.get(name.partition(".")[0]) or old.read(name))
    return str(path)


@given(CHANGES)
def test_model_card_is_refused_or_has_thresholds_in_order(folder, changes):
    card = json.dumps(with_odd_values(WELD.card.model_dump(mode="json"), changes))
    with suppress(InputError):
        card = Model.load(repacked(folder / "odd.flawgate", card=card)).card
        assert 0 < card.review_score <= card.reject_score < 1


@given(st.data())
def test_damaged_model_file_is_refused_or_is_the_same_model(folder, data):
    content = bytearray(locate_model("weld").read_bytes())
    content[data.draw(st.integers(-500, 500))] ^= 1 << data.draw(st.integers(0, 7))
    (path := folder / "damaged.flawgate").write_bytes(content)
    with suppress(InputError):
        assert Model.load(str(path)).body_onnx == WELD.body_onnx


@pytest.mark.parametrize("suffix", [".flawgate", ".onnx"])
def test_model_that_names_another_file_is_refused(tmp_path, suffix):
    tensor = onnx.numpy_helper.from_array(np.zeros(4, np.float32))
    onnx.external_data_helper.set_external_data(tensor, "other.bin")
    body = onnx.load_from_string(WELD.body_onnx)
    body.graph.node.append(onnx.helper.make_node("Constant", [], ["extra"], value=tensor))
    (tmp_path / "a.onnx").write_bytes(content := body.SerializeToString())
    repacked(tmp_path / "a.flawgate", body=content)
    with pytest.raises(InputError, match="in another file"):
        Model.load(f"a{suffix}", tmp_path)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("name", ["weights", "body", "a.pt", "a.onnx", "a.mcap"])
def test_a_pickle_is_never_run(tmp_path, name):
    (path := tmp_path / name).write_bytes(trap := pickle.dumps(Trap(tmp_path / "ran")))
    openers = {
        "weights": lambda: to_network(Model.load(repacked(path, weights=trap))),
        "body": lambda: OpenVinoEngine(Model.load(repacked(path, body=trap))),
        "a.mcap": lambda: Recording(path),
    }
    with pytest.raises(InputError):
        openers.get(name, lambda: Model.load(str(path)))()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("name", "mib"), [("a.toml", 1), ("a.onnx", 512), ("a.txt", 256)])
def test_a_file_over_its_limit_is_refused_unread(tmp_path, name, mib):
    cv2.imwrite(tmp_path / "a.png", SOUND)
    with (path := tmp_path / name).open("wb") as file:
        file.truncate(mib * 2**20 + 1)
    openers = {
        "a.toml": lambda: load_recipe(path, WELD),
        "a.onnx": lambda: Model.load(str(path)),
        "a.txt": lambda: load_items(tmp_path),
    }
    with pytest.raises(InputError, match=f"over the limit of {mib} MiB"):
        openers[name]()
