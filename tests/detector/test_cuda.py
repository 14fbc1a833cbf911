"""What is peculiar to the CUDA engine. Its logic runs on torch's CPU device too."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from detector.errors import InspectionError
from detector.models import heatmap
from detector.runtime.detector import Detector
from detector.runtime.engines.cuda import CudaEngine
from detector.runtime.engines.sparse_heatmap import SparseHeatmap
from detector.runtime.engines.sparse_output import pack_sparse
from tests.conftest import band
from tests.detector.test_engines import exactly, flawed_welds, needs_gpu


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def engine(request, weld):
    return CudaEngine(weld, request.param)


def random_map(seed, flaws):
    rng = np.random.default_rng(seed)
    output = rng.normal(0, 1, (heatmap.CLASSES.start + 5, 40, 52)).astype(np.float32)
    output[heatmap.FLAW] -= 9
    output[heatmap.FLAW, rng.integers(40, size=flaws), rng.integers(52, size=flaws)] += 10
    return output


def sifted(output):
    row = pack_sparse(torch.tensor(output[None]))[0].numpy()
    stale = np.random.default_rng(0).normal(0, 9, output.shape).astype(np.float32)
    return SparseHeatmap(row, stale, lambda: output)


@given(seed=st.integers(0, 999), flaws=st.integers(0, 15), cut=st.integers(0, 31))
def test_sifted_map_reads_exactly_like_the_whole_one(weld, seed, flaws, cut):
    whole, shape = random_map(seed, flaws), (320 - cut, 416 - cut)
    spread = sifted(whole).spread(heatmap.FLOOR_LOGIT)
    read = [heatmap.decode(one, weld.card, shape, 0.05, outlines=True) for one in (spread, whole)]
    assert exactly(read[0]) == exactly(read[1])


def test_row_that_is_not_enough_is_not_used():
    assert sifted(random_map(0, 900)).spread(heatmap.FLOOR_LOGIT) is None
    assert sifted(random_map(0, 3)).spread(heatmap.FLOOR_LOGIT - 1) is None


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("channel", [heatmap.FLAW, heatmap.OFFSET.start, -1])
def test_value_that_is_not_finite_is_never_sifted_out(channel, value):
    output = random_map(0, 3)
    output[channel, 30, 7] = value
    assert sifted(output).spread(heatmap.FLOOR_LOGIT) is None


def test_sifting_reads_no_value_and_brings_little_back():
    maps = torch.empty(1, 28, 384, 384, device="meta")  # any look at a value would raise
    assert pack_sparse(maps).numel() < maps.numel() / 14


@pytest.mark.parametrize("room", [1024, 4])
def test_engine_gives_the_same_whether_or_not_the_cells_fit(engine, weld, monkeypatch, room):
    frames = flawed_welds(4)
    with monkeypatch.context() as patch:
        patch.setattr(SparseHeatmap, "spread", lambda *_: None)
        wanted = [exactly(Detector(engine, weld.card).detect(frame)) for frame in frames]
    monkeypatch.setattr("detector.runtime.engines.sparse_heatmap._LEAST_CELLS", room)
    detector = Detector(CudaEngine(weld, engine.device), weld.card)
    detector.submit(frames)
    assert list(map(exactly, detector.collect())) == wanted


def test_weight_that_went_bad_on_the_card_is_a_fault(engine, weld):
    broken = CudaEngine(weld, engine.device)
    broken._body.head.bias.data[-1] = torch.nan
    with pytest.raises(InspectionError, match="not finite"):
        Detector(broken, weld.card).detect(band())


@needs_gpu
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
def test_nothing_waits_for_the_card_until_a_batch_is_collected(weld):
    detector, frames = Detector(CudaEngine(weld), weld.card), flawed_welds(2)
    detector.warm_up(frames[0].shape)
    torch.cuda.set_sync_debug_mode("error")
    try:
        detector.submit(frames)
        detector.submit(frames[::-1])
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert list(map(exactly, detector.collect())) == list(map(exactly, detector.collect()))[::-1]
