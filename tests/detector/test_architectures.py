"""Every network, on every engine. The CUDA half runs wherever torch sees a GPU."""

import functools
import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torch import nn

from detector.choices import Modification
from detector.errors import InputError
from detector.layers.akconv import AKConv
from detector.layers.dysample import DySample
from detector.models.architecture import Architecture
from detector.models.convert import to_model, to_network
from detector.models.families import FAMILIES, networks
from detector.models.yolov5 import YoloV5
from detector.models.yolov10 import YoloV10
from detector.runtime.detector import Detector
from detector.runtime.engines.reference import TorchEngine
from detector.runtime.engines.sparse_heatmap import SparseHeatmap
from detector.runtime.tiling import Tiling
from detector.synthesis.fields import texture
from detector.synthesis.simulator import WeldSimulator
from detector.training.job import Job
from detector.training.preset import Preset
from detector.training.training_data import TrainingData
from tests.conftest import band
from tests.detector.test_engines import ENGINES, engine_of

PAPERS = {
    "yolov5s": [Modification.NCA, Modification.BIFPN, Modification.EIOU],
    "yolov10n": [Modification.AKCONV, Modification.FASTER, Modification.DYSAMPLE],
}
DYNAMIC = Architecture.named("afd-yolov10", [Modification.DYNAMIC_SCOPE])
ABLATIONS = [
    Architecture.named(baseline, some)
    for baseline, switches in PAPERS.items()
    for count in range(4)
    for some in itertools.combinations(switches, count)
]
SCORE_ERRORS = {"f32": 1e-3, "f16": 0.02, "bf16": 0.06}


def parameters(module):
    return sum(parameter.numel() for parameter in module.parameters())


def job_for(architecture):
    return Job(TrainingData("test", WeldSimulator(), 96, 1, []), architecture, Preset(), minutes=1)


@pytest.mark.parametrize(
    ("family", "arch", "classes", "count"),
    [
        (YoloV5, "yolov5s", 80, 7_235_389),
        (YoloV5, "yolov5s", 4, 7_030_417),
        (YoloV10, "yolov10n", 80, 2_775_520),
        (YoloV10, "yolov10n", 2, 2_707_820),
        (YoloV10, "yolov10n", 5, 2_708_990),
        (YoloV10, "afd-yolov10", 5, 2_398_188),
    ],
)
def test_parameter_count_with_three_channels_is_exact(family, arch, classes, count):
    assert parameters(family(Architecture.named(arch), classes, channels=3)) == count


@pytest.mark.parametrize(("arch", "count"), [("yolov10n", 2_277_359), ("afd-yolov10", 1_966_557)])
def test_deployed_count_leaves_out_one_head(arch, count):
    body = YoloV10(Architecture.named(arch), 5, channels=3)
    assert parameters(body) - parameters(body.one_to_many) == count


def test_switches_name_the_papers_models_and_are_refused_elsewhere():
    assert str(Architecture.named("yolov5s", PAPERS["yolov5s"])) == "x-yolov5s"
    assert str(Architecture.named("x-yolov5s", remove=[Modification.NCA])) == "yolov5s+bifpn+eiou"
    with pytest.raises(InputError, match="has no modification akconv"):
        Architecture.named("yolov5s", [Modification.AKCONV])


def test_new_family_needs_only_its_entry_in_the_registry(monkeypatch):
    monkeypatch.setitem(FAMILIES, "twin", replace(FAMILIES["flawnet"], receptive_field_px=320))
    model = lively_model.__wrapped__(Architecture.named("twin"))
    assert (model.card.layout, model.card.window) == ("outlined-heatmap", None)
    assert Detector(engine_of(model, "openvino"), model.card).detect(band()).reversed_score < 1
    assert Tiling.plan((8192, 8192), model.card.family).margin_px == 320
    with pytest.raises(InputError, match=r"there are flawnet, yolov5s, .* twin"):
        Architecture.named("yolov3")
    with pytest.raises(ValidationError, match="family: must be one of"):
        Architecture(family="yolov3")


@pytest.mark.parametrize("architecture", [*ABLATIONS, DYNAMIC], ids=str)
def test_every_ablation_row_gives_every_weight_a_gradient(architecture, monkeypatch):
    monkeypatch.setattr(Job, "_flaw_sizes", lambda _: np.float32([[8, 8], [30, 30], [90, 90]]))
    network, objective = job_for(architecture).prepare()
    flaws = torch.tensor([[[10, 10, 18, 18, 0], [40, 40, 70, 70, 1], [2, 2, 94, 94, 2.0]]] * 2)
    output = network.body.for_loss(torch.randn(2, 1, 96, 96))
    objective(output, flaws).backward()
    learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
    assert all(
        parameter.grad is not None and parameter.grad.isfinite().all() for parameter in learnt
    )


def mottled(shape):
    rng = np.random.default_rng(1)
    windows = [sum(texture(rng, length, shape) for length in (2, 8, 32)) for _ in range(2)]
    return (30_000 + 1000 * np.array(windows)).astype(np.uint16)


@functools.cache
def lively_model(architecture):
    """An untrained model whose norms fit real input, and whose sampling points really move."""
    network, _ = (job := job_for(architecture)).prepare()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
            # At the usual gain an untrained network is chaotic, and magnifies any rounding.
            nn.init.constant_(module.weight, 0.3)
            nn.init.constant_(module.bias, 0.3)
        if isinstance(module, AKConv | DySample):
            nn.init.normal_(module.offsets.weight, std=1 if isinstance(module, AKConv) else 0.05)
    with torch.no_grad():
        network.body.for_loss(
            network.front(torch.tensor(np.float32(mottled((192, 1280))[:, None])))
        )
    return to_model(network, job.card, "lively")


def outputs(engine, windows):
    engine.buffer(0, windows.shape)[:] = windows
    engine.launch(0, len(windows))
    return np.array(
        [one.whole() if isinstance(one, SparseHeatmap) else one for one in engine.wait(0)]
    )


@pytest.mark.parametrize("engine_name", ENGINES)
@pytest.mark.parametrize("architecture", [*map(Architecture.named, networks()), DYNAMIC], ids=str)
def test_engine_gives_torchs_output_at_sizes_other_than_the_exported_one(architecture, engine_name):
    model = lively_model(architecture)
    engine, network = engine_of(model, engine_name), to_network(model)
    # A processor is slow in half precision.
    for shape in [(64, 96), (192, 1280)][: 1 if engine_name.endswith("on-cpu") else 2]:
        windows = mottled(shape)
        found, wanted = outputs(engine, windows), outputs(TorchEngine(network), windows)
        scores = [network.body.confidences(torch.tensor(one)) for one in (found, wanted)]
        np.testing.assert_allclose(*scores, rtol=SCORE_ERRORS[engine.precision])
        if architecture.family != "flawnet":
            np.testing.assert_allclose(found[..., :2], wanted[..., :2], atol=1)
            np.testing.assert_allclose(found[..., 2:4], wanted[..., 2:4], atol=1, rtol=0.05)
