"""train, evaluate, models and export, and ONNX files from elsewhere."""

import cv2
import numpy as np
import onnx
import pytest
import torch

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
    train = "train", labelled, "--out", "m.flawgate", "--epochs", 60
    [card] = lines(flawgate(*train, "--json"))
    assert card["classes"] == ["void"]
    assert "from weld" in card["trained_on"]
    assert {path.name for path in tmp_path.glob("m.*")} == {"m.flawgate", "m.flawgate.curves.png"}
    assert "exists already" in flawgate(*train, status=2).stderr

    cv2.imwrite(tmp_path / "new.png", np.roll(band(400, seed=99), 40, axis=1))
    [found] = lines(flawgate("inspect", "new.png", "--model", "m.flawgate", "--json", status=1))
    assert found["indications"][0]["box"] == pytest.approx([184, 114, 196, 126], abs=4)

    [held_out] = lines(flawgate("evaluate", "m.flawgate", labelled, "--json"))
    assert (held_out["images"], held_out["all"]["centre_hit_ap"]) == (1, 1)
    seen = flawgate("evaluate", "m.flawgate", labelled, "--split", "train")
    assert "7 of 7 images to judge on repeat a training image" in seen.stderr


@pytest.fixture
def good(tmp_path):
    """Good parts with a designed recess, which the bundled model takes for a flaw."""
    (folder := tmp_path / "good").mkdir()
    for seed in range(6):
        cv2.imwrite(folder / f"{seed}.png", recessed(seed))
    return folder


def recessed(seed, pore_depth=0):
    recess = np.zeros(SOUND.shape, np.float32)
    cv2.ellipse(recess, (240, 140), (30, 9), 20, 0, 360, 500, cv2.FILLED)
    return band(pore_depth, seed=seed) + cv2.GaussianBlur(recess, (0, 0), 1.5).astype(np.uint16)


def test_good_parts_alone_teach_what_is_design_and_flaws_are_still_found(flawgate, good, tmp_path):
    cv2.imwrite(tmp_path / "sound.png", recessed(98))
    cv2.imwrite(tmp_path / "porous.png", recessed(99, pore_depth=150))
    flawgate("inspect", "sound.png", status=1)
    train = "train", "--good", good, "--out", "m.flawgate", "--epochs", 3, "--pixel-mm", 0.05
    [card] = lines(flawgate(*train, "--json"))
    assert (card["classes"][0], card["pixel_mm"]) == ("porosity", 0.05)
    flawgate("inspect", "sound.png", "--model", "m.flawgate")
    judge = "inspect", "porous.png", "--model", "m.flawgate", "--pixel-mm", 0.05, "--json"
    [pore] = lines(flawgate(*judge, status=1))[0]["indications"]
    assert (pore["length_mm"], pore["width_mm"]) == pytest.approx((0.6, 0.6), abs=0.12)


@pytest.fixture
def core_for_a_loader():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.mark.usefixtures("core_for_a_loader")
def test_labels_and_good_parts_mix_and_a_pore_in_a_good_part_is_named(flawgate, good, labelled):
    cv2.imwrite(good / "porous.png", band(400, seed=50))
    result = flawgate(
        "train", labelled, "--good", good, "--out", "m.flawgate", "--epochs", 2, "--json"
    )
    assert "porous.png" in result.stderr
    assert lines(result)[0]["classes"][:2] == ["void", "porosity"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "or --good"),
        (["--good", "labelled"], "is labelled as flawed"),
        (["--good", "nowhere"], "no such folder"),
        (["simulated:forging"], "simulated:weld, simulated:casting"),
        (["labelled", "--pixel-mm", "nan"], "must be above 0"),
    ],
)
def test_training_that_makes_no_sense_is_refused(flawgate, labelled, arguments, message):
    assert message in flawgate("train", *arguments, "--out", "m.flawgate", status=2).stderr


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
    cv2.imwrite(
        tmp_path / "a.png", np.uint8(np.where(abs(np.indices((128, 256))[0] - 64) < 50, 204, 99))
    )
    return tmp_path / "theirs.toml"


def test_onnx_model_from_elsewhere_runs_with_a_short_card(flawgate, foreign):
    foreign.write_text('classes = ["pore", "crack"]\nlayout = "yolov8"')
    [found] = lines(flawgate("inspect", "a.png", "--model", "theirs.onnx", "--json", status=1))
    [one] = found["indications"]
    assert (one["class"], one["score"], one["box"]) == ("crack", 0.8, [96, 48, 160, 80])
    assert one["area_px2"] == 64 * 32, "nothing stands out in the box, so all of it counts"


def test_frame_that_is_shrunk_too_far_for_the_recipe_is_a_fault(flawgate, foreign, tmp_path):
    foreign.write_text('classes = ["pore", "crack"]\nlayout = "yolov8"')
    rule = '{classes = ["pore", "crack"], max_length = "6 px"}'
    (tmp_path / "r.toml").write_text(f'name = "r"\nrules = [{rule}]')
    result = flawgate("inspect", "a.png", "--model", "theirs.onnx", "--recipe", "r.toml", status=2)
    assert "resolves only 8.0 px" in result.stdout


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


def test_onnx_model_from_elsewhere_runs_a_line_on_its_own_known_pictures(
    flawgate, foreign, tmp_path
):
    (tmp_path / "theirs.toml").write_text('classes = ["pore", "crack"]\nlayout = "yolov8"')
    demo = "demo", "--parts", 2, "--model", "theirs.onnx", "--record", "line.mcap"
    assert "put theirs.known-bad.png and" in flawgate(*demo, status=2).stderr
    for name, level in (("bad", 255), ("good", 10)):
        cv2.imwrite(tmp_path / f"theirs.known-{name}.png", np.full((128, 128), level, np.uint8))
    flawgate(*demo)
    (tmp_path / "theirs.toml").unlink()
    assert "0 flipped" in flawgate("replay", "line.mcap").stdout
