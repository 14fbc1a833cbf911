"""INT8 is used only where both the model and the processor were found fit for it."""

import os
import platform
import subprocess
import sys
from dataclasses import replace

import pytest

from detector.errors import InputError
from detector.models.model import RANGES, Model
from detector.runtime.engines import int8
from detector.runtime.engines.cpu import OpenVinoEngine
from detector.synthesis.simulator import SIMULATORS
from detector.training import quantization
from detector.training.preset import Preset
from detector.training.training_data import TrainingData

needs_int8 = pytest.mark.skipif(not int8.sums_exactly(), reason="needs a processor with VNNI")


@pytest.fixture
def data():
    whole = TrainingData.simulated(SIMULATORS["weld"], Preset(window=128), seed=0)
    return replace(whole, sample=[whole.sample[number] for number in range(20)])


def with_ranges(model, factor):
    ranges = RANGES.validate_json(model.ranges_json)
    return replace(model, ranges_json=RANGES.dump_json({k: factor * v for k, v in ranges.items()}))


@needs_int8
@pytest.mark.parametrize("name", SIMULATORS)
def test_bundled_model_runs_in_int8_and_its_ranges_count_in_its_digest(name):
    wide = replace(model := Model.load(name), ranges_json=b"")
    assert OpenVinoEngine(model).precision == "int8" != OpenVinoEngine(wide).precision
    assert model.sha256 != wide.sha256


@needs_int8
def test_ranges_are_found_and_survive_the_file(weld, data, tmp_path, monkeypatch):
    monkeypatch.setattr(
        quantization, "_MOST_AP_LOST", 0.03
    )  # on so few images, one box weighs more
    quantization.quantized(replace(weld, ranges_json=b""), data).save(tmp_path / "m.flawgate")
    found = RANGES.validate_json(Model.load("m.flawgate", tmp_path).ranges_json)
    assert found == pytest.approx(RANGES.validate_json(weld.ranges_json), rel=0.5)


@needs_int8
def test_model_that_would_lose_the_faint_pore_keeps_its_precision(weld, data, monkeypatch, caplog):
    coarse = RANGES.validate_json(with_ranges(weld, 200).ranges_json)
    monkeypatch.setattr(int8, "find_ranges", lambda *_: coarse)
    with caplog.at_level("INFO"):
        assert not quantization.quantized(replace(weld, ranges_json=b""), data).ranges_json
    assert "misses a faint pore" in caplog.text


@needs_int8
def test_loss_of_average_precision_is_noticed(weld, data):
    never_finds_it = weld.card.model_copy(update={"review_score": 0.99})
    clipped = replace(with_ranges(weld, 0.1), card=never_finds_it)
    assert "of its centre-hit AP" in quantization.harm_of(clipped, data)


@needs_int8
@pytest.mark.parametrize("content", [b"{}", b'{"input": -1}', b"["])
def test_ranges_that_do_not_fit_are_refused(weld, content):
    with pytest.raises(InputError, match=r"ranges\.json does not fit"):
        OpenVinoEngine(replace(weld, ranges_json=content))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 processor")
def test_processor_whose_sums_saturate_runs_in_a_wider_precision():
    script = "from detector.runtime.engines.cpu import *\n"
    script += "print(OpenVinoEngine(Model.load('weld')).precision)"
    older = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=older).strip() in (
        b"f32",
        b"bf16",
    )
