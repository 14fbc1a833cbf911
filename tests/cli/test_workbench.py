"""train, evaluate, models and export, and ONNX files from elsewhere."""

import cv2
import numpy as np
import onnx
import pytest

from tests.cli.conftest import lines
from tests.conftest import POROUS, SOUND, band, write_labelled


@pytest.fixture
def labelled(tmp_path):
    (folder := tmp_path / "labelled").mkdir()
    for seed in range(8):
        write_labelled(folder / f"<b>{seed}.png", band(400, seed=seed), [144, 114, 156, 126])
    return folder


def test_trained_model_finds_its_flaw_and_is_judged_on_what_it_held_out(
    flawgate, labelled, tmp_path
):
    train = "train", labelled, "--out", "m.flawgate", "--from", "weld", "--epochs", 100
    [card] = lines(flawgate(*train, "--json"))
    assert card["classes"] == ["void"]
    assert {path.name for path in tmp_path.glob("m.*")} == {"m.flawgate", "m.flawgate.curves.png"}
    assert "exists already" in flawgate(*train, status=2).stderr

    cv2.imwrite(tmp_path / "new.png", np.roll(band(400, seed=99), 40, axis=1))
    [found] = lines(flawgate("inspect", "new.png", "--model", "m.flawgate", "--json", status=1))
    assert found["indications"][0]["box"] == pytest.approx([184, 114, 196, 126], abs=4)

    [held_out] = lines(flawgate("evaluate", "m.flawgate", labelled, "--json"))
    assert (held_out["images"], held_out["all"]["centre_hit_ap"]) == (1, 1)
    seen = flawgate("evaluate", "m.flawgate", labelled, "--split", "train")
    assert "7 of 7 images to judge on repeat a training image" in seen.stderr


def test_report_stands_alone_and_keeps_names_as_text(flawgate, labelled, tmp_path):
    write_labelled(labelled / "missed.png", SOUND, [20, 100, 60, 140])
    write_labelled(labelled / "unmarked.png", POROUS)
    result = flawgate("evaluate", "weld", labelled, "--report", "out/r.html")
    assert "no class void, so all classes count as one" in result.stderr
    page = (tmp_path / "out/r.html").read_text()
    assert "missed.png: void" in page.partition("Worst misses")[2].partition("<h2>")[0]
    assert "unmarked.png: flaw" in page.partition("Worst false calls")[2].partition("<h2>")[0]
    assert "&lt;b&gt;0.png" in page
    assert page.count("src=") == page.count('src="data:') == 12


def test_models_lists_sizes(flawgate):
    [listing] = lines(flawgate("models", "--json"))
    assert listing["models"]["weld"]["gflops"] == listing["networks"]["flawnet"]["gflops"] < 2.1
    assert listing["networks"]["yolov10n"]["deployed_parameters"] == 2_277_359 - 2 * 16 * 9


def test_exported_model_gives_the_same_indications(flawgate, tmp_path):
    cv2.imwrite(tmp_path / "a.png", band(100))
    flawgate("export", "weld", "--out", "weld.onnx")
    onnx.checker.check_model(tmp_path / "weld.onnx")
    own, exported = (
        lines(flawgate("inspect", "a.png", "--model", model, "--json", status=1))[0]["indications"]
        for model in ("weld", "weld.onnx")
    )
    assert [one["box"] for one in exported] == [pytest.approx(one["box"], abs=0.5) for one in own]


@pytest.fixture
def foreign(tmp_path):
    """A model in the yolov8 layout: one box, whose second class scores the brightest pixel."""
    graph = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        g (float[1,3,128,128] images) => (float[1,6,1] output0) {
            box = Constant <value = float[1,5,1] {64, 64, 32, 16, 0}> ()
            brightest = ReduceMax <axes = [1, 2, 3]> (images)
            shape = Constant <value = int64[3] {1, 1, 1}> ()
            score = Reshape (brightest, shape)
            output0 = Concat <axis = 1> (box, score)
        }""")
    onnx.save(graph, tmp_path / "theirs.onnx")
    cv2.imwrite(tmp_path / "a.png", np.full((128, 256), 204, np.uint8))
    return tmp_path / "theirs.toml"


def test_onnx_model_from_elsewhere_runs_with_a_short_card(flawgate, foreign):
    foreign.write_text('classes = ["pore", "crack"]\nlayout = "yolov8"')
    [found] = lines(flawgate("inspect", "a.png", "--model", "theirs.onnx", "--json", status=1))
    assert found["indications"] == [{"class": "crack", "score": 0.8, "box": [96, 48, 160, 80]}]


@pytest.mark.parametrize(
    ("card", "message"),
    [
        (None, "needs this card"),
        ('classes = ["pore"]\nlayout = "yolov8"', "is not layout yolov8 with 1 classes"),
        ('classes = ["a", "b"]\nlayout = "yolov8"\nwindow = [640, 640]', "takes only [128, 128]"),
        ('classes = ["a", "b"]\nlayuot = "yolov8"', "layuot: unknown key"),
    ],
)
def test_card_that_does_not_fit_its_onnx_model_is_refused(flawgate, foreign, card, message):
    if card:
        foreign.write_text(card)
    assert message in flawgate("inspect", "a.png", "--model", "theirs.onnx", status=2).stderr


@pytest.mark.parametrize(("last_score", "status"), [(0.2, 0), (0.3, 2)])
def test_end_to_end_list_that_is_full_is_a_fault(flawgate, tmp_path, last_score, status):
    graph = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        g (float[1,1,64,64] images) => (float[1,2,6] output0) {{
            rows = Constant <value = float[1,2,6] {{1,1,3,3,0.9,0, 5,5,7,7,{last_score},0}}> ()
            nothing = Sub (images, images)
            zero = ReduceMax <keepdims = 0> (nothing)
            output0 = Add (rows, zero)
        }}""")
    onnx.save(graph, tmp_path / "theirs.onnx")
    (tmp_path / "theirs.toml").write_text('classes = ["pore"]\nlayout = "end-to-end"')
    (tmp_path / "r.toml").write_text('name = "r"\nrules = [{classes = ["pore"], max_count = 5}]')
    cv2.imwrite(tmp_path / "a.png", SOUND)
    result = flawgate(
        "inspect", "a.png", "--model", "theirs.onnx", "--recipe", "r.toml", status=status
    )
    assert ("is full" in result.stdout) == bool(status)
