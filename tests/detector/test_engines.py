"""The contract that both engines pass. The CUDA half runs wherever torch sees a GPU."""

import itertools

import numpy as np
import pytest
import torch

from detector.choices import Device
from detector.errors import InputError
from detector.models import heatmap
from detector.models.convert import to_network
from detector.runtime.detector import Detector
from detector.runtime.engines.cuda import CudaEngine
from detector.runtime.engines.reference import TorchEngine
from detector.runtime.engines.select import open_engine, resolve
from detector.synthesis.simulator import WeldSimulator
from tests.conftest import band

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


ENGINES = ["openvino", "cuda-logic-on-cpu", pytest.param("cuda", marks=needs_gpu)]


def engine_of(model, name):
    if name == "cuda-logic-on-cpu":
        return CudaEngine(model, "cpu")
    return open_engine(model, Device.CPU if name == "openvino" else Device.CUDA)


@pytest.fixture(scope="module", params=ENGINES)
def engine(request, weld):
    return engine_of(weld, request.param)


@pytest.fixture
def detector(engine, weld):
    return Detector(engine, weld.card)


def flawed_welds(count, shape=(256, 320)):
    rng = np.random.default_rng(7)
    return [WeldSimulator().part(rng, shape, flawed=True).pixels for _ in range(count)]


def exactly(detection):
    found = [(*one[:3], one.outline.corners()) for one in detection.indications]
    return found, detection.reversed_score


def sure(detection, score=0.5):
    return detection.indications[detection.indications.scores >= score]


def test_faint_pore_in_a_bright_16_bit_band_is_found(detector):
    [pore] = sure(detector.detect(band(pore_depth=100)))
    assert pore.name == "porosity"
    assert pore.xyxy == pytest.approx([144, 114, 156, 126], abs=2.5)
    assert not len(sure(detector.detect(band()), 0.3))


def test_engine_agrees_with_torch_in_float32(detector, weld):
    reference = Detector(TorchEngine(to_network(weld)), weld.card)
    for pixels in flawed_welds(12):
        both = [one.detect(pixels) for one in (reference, detector)]
        assert len(sure(both[0], 0.6))
        # Each way round, so that a call too many fails as a miss does.
        for wanted, found in itertools.permutations(both):
            for one in sure(wanted, weld.card.review_score):
                nearest = np.abs(found.indications.xyxy - one.xyxy).max(axis=1).argmin()
                [other] = found.indications[np.array([nearest])]
                assert (other.name, other.score) == (one.name, pytest.approx(one.score, abs=0.02))
                assert other.xyxy == pytest.approx(one.xyxy, abs=heatmap.STRIDE)


def test_result_does_not_depend_on_batch_companions(detector):
    frames = flawed_welds(detector.batch_limit((256, 320)))
    alone = [exactly(detector.detect(frame)) for frame in frames]
    for order in (slice(None), slice(None, None, -1), slice(1, 4)):
        detector.submit(frames[order])
        assert [exactly(one) for one in detector.collect()] == alone[order]


def test_no_slot_is_overwritten_while_batches_overlap(detector):
    rng = np.random.default_rng(0)
    pools = [flawed_welds(6, shape) for shape in [(64, 64), (96, 160), (333, 97), (640, 640)]]
    pools += [[frame[:, :width] for frame in pools[-1]] for width in (200, 400)]
    alone = {id(frame): exactly(detector.detect(frame)) for pool in pools for frame in pool}
    wanted, found = [], []
    for number in range(300 if getattr(detector.engine, "device", "") == "cuda" else 40):
        pool = pools[rng.integers(len(pools))]
        batch = [pool[n] for n in rng.integers(6, size=rng.integers(1, 5))]
        if number >= detector.engine.slots:
            found += detector.collect()
        detector.submit(batch)
        wanted += [alone[id(frame)] for frame in batch]
    while len(found) < len(wanted):
        found += detector.collect()
    assert [exactly(one) for one in found] == wanted


@pytest.mark.parametrize("shape", [(150, 177), (255, 161), (1000, 1333)])
def test_boxes_are_in_the_frames_own_pixels_at_any_size(detector, shape):
    [pore] = sure(detector.detect(band(400, shape)), 0.7)
    assert pore.xyxy == pytest.approx([144, 114, 156, 126], abs=2.5)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_missing_gpu_is_an_error_unless_the_choice_was_left_open(caplog):
    with pytest.raises(InputError, match='device is "cuda", but'):
        resolve(Device.CUDA)
    with caplog.at_level("INFO"):
        assert resolve(Device.AUTO) is Device.CPU
    assert "chose cpu" in caplog.text


@pytest.mark.parametrize("shape", [(130, 157), (120, 150), (128, 160), (123, 320)])
def test_pore_at_the_very_edge_is_found(detector, shape):
    assert len(sure(detector.detect(band(400, shape)), detector.card.review_score))
