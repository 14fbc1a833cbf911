"""`flawgate.Inspector`, against the command and against misuse."""

import asyncio
import gc
import itertools
import queue
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import cv2
import numpy as np
import pytest
import tifffile

import flawgate
from detector.runtime.detector import Detector
from tests.cli.conftest import lines, run_in
from tests.conftest import POROUS, SOUND, band
from tests.welds import LongWeld


@pytest.fixture(scope="module")
def inspector():
    with flawgate.Inspector() as opened:
        yield opened


def told(result):
    """Put a result in the command's words."""
    found = [asdict(one) for one in result.indications]
    for one in found:
        one["class"] = one.pop("class_name")
    found = [{k: v for k, v in one.items() if v is not None or k == "page"} for one in found]
    return result.verdict, result.reasons, found


def printed(folder, *arguments):
    rows = lines(run_in(folder, "inspect", *arguments, "--json"))
    return [(row["verdict"], row["reasons"], row["indications"]) for row in rows]


def test_verdict_equals_its_word_and_is_no_truth_value(inspector):
    sound, porous = inspector.inspect(SOUND), inspector.inspect(POROUS)
    assert (sound.verdict, sound.reasons, sound.indications) == ("accept", [], [])
    assert (porous.verdict, f"{porous.verdict}") == (flawgate.Outcome.REJECT, "reject")
    [pore] = porous.indications
    assert (pore.class_name, pore.box) == ("porosity", pytest.approx([144, 114, 156, 126], abs=2.5))
    with pytest.raises(TypeError, match="no truth value"):
        bool(porous)


def test_real_frames_get_what_the_command_prints(inspector, real_data, tmp_path):
    wanted = printed(tmp_path, clip := real_data / "pipe-welds/val/air-hole11")
    results = list(inspector.inspect_many(clip))
    assert list(map(told, results)) == wanted
    assert {verdict for verdict, *_ in wanted} >= {"accept", "reject"}
    assert [told(inspector.inspect(one.part_id)) for one in results[::10]] == wanted[::10]


def test_options_mean_what_the_commands_do(tmp_path):
    (recipe := tmp_path / "r.toml").write_text(
        'name = "r"\n[views.top]\n[views.side]\n[[rules]]\nmax_length = "0.8 mm"\n'
        'classes = ["porosity", "crack", "lack_of_fusion", "lack_of_penetration", "slag_inclusion"]'
    )
    cv2.imwrite(tmp_path / "film.png", ~POROUS)
    options = "--polarity", "voids-dark", "--recipe", recipe, "--pixel-mm", 0.1, "--view", "side"
    with flawgate.Inspector("weld", "voids-dark", recipe, 0.1, view="side") as inspector:
        result = inspector.inspect(~POROUS)
    assert [told(result)] == printed(tmp_path, "film.png", *options)
    assert result.indications[0].length_mm == pytest.approx(1.2, abs=0.3)


FORMS = {
    "8 bits": np.uint8(band(3000) >> 8),
    "8 bits in 16": np.uint16(band(3000) >> 8) * 257,
    "floats from 0 to 1": np.float32(POROUS / 65535),
    "half floats": np.float16(band(3000) / 65535),
    "signed": np.int32(POROUS) - 40_000,
    "big-endian": POROUS.astype(">u2"),
    "columns first": np.asfortranarray(POROUS),
    "a strided view": POROUS.repeat(2, axis=1)[:, ::2],
    "colour": np.dstack([POROUS] * 3),
}


@pytest.mark.parametrize("form", FORMS)
def test_array_gets_the_verdict_of_its_tiff_and_is_left_as_it_was(inspector, tmp_path, form):
    before = (array := FORMS[form]).copy()
    tifffile.imwrite(path := tmp_path / "a.tif", array)
    assert told(result := inspector.inspect(array)) == told(inspector.inspect(path))
    assert result.verdict == "reject"
    assert array.flags.writeable
    np.testing.assert_array_equal(array, before)


HOLED = np.ma.array(SOUND, mask=np.pad(np.ones((20, 20), bool), ((110, 126), (140, 160))))


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (np.zeros_like(SOUND), "tube"),
        (np.full(SOUND.shape, np.nan), "tube"),
        (HOLED, "data"),
        (HOLED.astype(float).filled(np.nan), "data"),
        (np.stack([SOUND] * 40), r"shape \(40, 256, 320\)"),
        (SOUND[0], "shape"),
        (SOUND[:0], "under the limit"),
        (np.broadcast_to(np.uint8(1), (30_000, 30_000)), "over the limit"),
        (np.dstack([SOUND] * 3).astype(object), "object pixels"),
        (np.ma.masked_all(SOUND.shape), "tube"),
        (SOUND > 0, "bool pixels"),
        (SOUND.astype(complex), "complex128 pixels"),
        ("nowhere.tif", "nowhere.tif: No such file"),
        (__file__, "is not a whole TIFF"),
    ],
    ids=lambda one: one if isinstance(one, str) and "/" not in one else "",
)
def test_what_cannot_be_inspected_is_a_fault_that_says_why(inspector, image, reason):
    result = inspector.inspect(image)
    assert result.verdict == "fault"
    assert re.search(reason, result.reasons[0]), result.reasons


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"polarity": "dark"}, "polarity: .*'voids-bright' or 'voids-dark'"),
        ({"model": "forging"}, "bundled models: casting, weld"),
        ({"recipe": "nowhere.toml"}, "nowhere.toml"),
        ({"pixel_mm": 0}, "pixel_mm"),
        ({"pixel_mm": float("nan")}, "pixel_mm"),
        ({"view": "top"}, "which of main"),
    ],
)
def test_wrong_option_is_refused_by_name(keys, message):
    with pytest.raises(flawgate.InputError, match=message):
        flawgate.Inspector(**keys)


def test_folder_or_list_is_no_image(inspector, tmp_path):
    with pytest.raises(flawgate.InputError, match="give it to inspect_many"):
        inspector.inspect(tmp_path)
    with pytest.raises(TypeError, match="no list"):
        inspector.inspect([SOUND])


def test_stream_keeps_its_order_though_one_buffer_is_filled_again(inspector, tmp_path):
    kinds = np.random.default_rng(0).choice(["accept", "reject", "fault"], 150).tolist()

    def images():
        buffer = np.empty_like(SOUND)
        for kind in kinds:
            buffer[:] = POROUS if kind == "reject" else SOUND
            yield tmp_path / "missing.png" if kind == "fault" else buffer

    assert [result.verdict for result in inspector.inspect_many(images())] == kinds


def test_generator_may_write_each_image_to_the_same_file(inspector, tmp_path):
    def images():
        for pixels in [POROUS, SOUND] * 10:
            cv2.imwrite(tmp_path / "latest.png", pixels)
            yield tmp_path / "latest.png"

    assert [one.verdict for one in inspector.inspect_many(images())] == ["reject", "accept"] * 10


@pytest.mark.parametrize("hidden", [np.nan, -1, 3e8, 1e20])
def test_what_lies_under_a_mask_changes_nothing(inspector, hidden):
    (values := POROUS.astype(float))[:, 50] = np.nan
    masked = np.ma.array(np.nan_to_num(values, nan=hidden), mask=np.isnan(values))
    assert told(inspector.inspect(masked)) == told(inspector.inspect(values))


def test_stream_answers_each_image_without_waiting_for_the_next(inspector):
    (camera := queue.SimpleQueue()).put(SOUND)
    results = inspector.inspect_many(waiting(camera))
    assert next(results).verdict == "accept"
    camera.put(POROUS)
    assert next(results).verdict == "reject"
    camera.put(None)
    assert list(results) == []


def waiting(camera):
    while (image := camera.get()) is not None:
        yield image


def test_endless_stream_reads_only_a_little_ahead_and_can_be_left(inspector):
    counter = itertools.count()
    for number, result in enumerate(inspector.inspect_many(SOUND for _ in counter)):
        assert (result.verdict, inspector.inspect(POROUS).verdict) == ("accept", "reject")
        if number == 20:
            break
    assert next(counter) < 60
    assert inspector.inspect(POROUS).verdict == "reject"


def test_error_in_the_callers_iterator_comes_after_the_results_before_it(inspector):
    results = inspector.inspect_many(POROUS if n else 1 / n for n in (1, 1, 0))
    assert [next(results).verdict, next(results).verdict] == ["reject"] * 2
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_threads_that_share_an_inspector_each_get_their_own_result(inspector):
    flawed = (np.random.default_rng(1).random(200) < 0.5).tolist()
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda one: inspector.inspect(POROUS if one else SOUND), flawed)
        assert [result.verdict == "reject" for result in results] == flawed


async def test_it_works_inside_a_running_event_loop():
    with flawgate.Inspector() as inspector:
        assert inspector.inspect(POROUS).verdict == "reject"
        assert [one.verdict for one in inspector.inspect_many([SOUND])] == ["accept"]
        assert (await asyncio.to_thread(inspector.inspect, SOUND)).verdict == "accept"


def test_filmed_weld_has_its_sections(tmp_path):
    (recipe := tmp_path / "r.toml").write_text(
        'name = "r"\n[views.weld]\nalong_deg = 180\n'
        'travel = { by = "speed", speed = "60 mm/s", frame_rate = 25, section = "50 mm" }\n'
        "[[rules]]\n"
        'classes = ["porosity", "crack", "lack_of_fusion", "lack_of_penetration", "slag_inclusion"]'
    )
    (folder := tmp_path / "film").mkdir()
    weld = LongWeld(1300, [(700, 0)])
    for number in range(30):
        cv2.imwrite(folder / f"{number}.png", weld.frame(24 * number))
    with flawgate.Inspector(recipe=recipe, pixel_mm=0.1) as inspector:
        result = inspector.inspect(folder)
    wanted = printed(tmp_path, folder, "--recipe", recipe, "--pixel-mm", 0.1)
    assert list(map(told, [*result.sections, result])) == wanted
    assert result.sections[1].indications[0].position_mm == pytest.approx(70, abs=1)


def test_engine_that_keeps_failing_gives_faults_and_then_an_error(monkeypatch):
    with flawgate.Inspector() as inspector:
        monkeypatch.setattr(Detector, "submit", lambda *_: 1 / 0)
        assert [inspector.inspect(SOUND).verdict for _ in range(5)] == ["fault"] * 5
        with pytest.raises(flawgate.InputError, match="failed 5 times in a row"):
            list(inspector.inspect_many([SOUND] * 100))


@pytest.mark.parametrize("closed", [True, False])
def test_inspector_that_is_closed_or_dropped_leaves_no_thread(tmp_path, closed):
    cv2.imwrite(tmp_path / "a.png", SOUND)
    before, inspector = set(threading.enumerate()), flawgate.Inspector()
    assert len(list(inspector.inspect_many(tmp_path))) == 1
    if closed:
        inspector.close()
        with pytest.raises(flawgate.InputError, match="is closed"):
            inspector.inspect(SOUND)
    else:
        del inspector
        gc.collect()
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive(), thread


def test_script_that_never_closes_ends_cleanly_and_loads_no_torch(tmp_path):
    cv2.imwrite(tmp_path / "a.png", POROUS)
    script = """
import itertools, sys, flawgate
results = flawgate.Inspector(device="cpu").inspect_many(itertools.repeat("a.png"))
print(next(results).verdict, *map(sys.modules.get, ["torch", "openvino_telemetry", "sqlalchemy"]))
"""
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"reject None None None\n", b"")
