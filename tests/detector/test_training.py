import dataclasses
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

from detector.data.dataset import Item
from detector.errors import InputError
from detector.labels import Example, Flaw
from detector.models import heatmap
from detector.models.architecture import Architecture
from detector.models.convert import to_model, to_network
from detector.models.model import Model
from detector.runtime.detector import Detector
from detector.runtime.engines.cpu import OpenVinoEngine
from detector.training import loop
from detector.training.job import Job
from detector.training.preset import Preset
from detector.training.training_data import TrainingData

PRESETS = sorted((Path(__file__).parents[2] / "config/training").glob("*.toml"))


def spot(seed):
    rng = np.random.default_rng(seed)
    pixels, (x, y) = rng.normal(100, 4, (64, 64)), rng.integers(4, 40, 2)
    pixels[y : y + 18, x : x + 18] += 60
    box = np.float32([x, y, x + 18, y + 18])
    return Example(pixels.astype(np.uint8), [Flaw.from_box("spot", box)])


def job_for(arch, epochs, preset=None, **more):
    preset = preset or Preset(batch=8)
    items = [Item(f"{n}.png", spot(n), None) for n in range(20)]
    data = TrainingData.labelled("spots", items, preset, 0.1, 0)
    return Job(data, Architecture.named(arch), preset, None, epochs, **more)


@pytest.mark.parametrize("way", range(8))
def test_mirrored_example_keeps_its_box_on_its_flaw(way):
    mirrored = spot(0).mirrored(way)
    x1, y1, x2, y2 = mirrored.flaws[0].xyxy.astype(int)
    assert mirrored.pixels[y1:y2, x1:x2].min() > 130


@pytest.mark.parametrize("arch", ["flawnet", "x-yolov5s", "afd-yolov10"])
def test_network_learns_a_plain_flaw_and_finds_it_on_openvino(arch, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "save_checkpoint", lambda *_: None)  # it has a test of its own
    model, history = loop.train(job_for(arch, epochs=90), "cpu", tmp_path / "state")
    detector, found = Detector(OpenVinoEngine(model), model.card), 0
    for new in map(spot, range(100, 120)):
        called = detector.detect(new.pixels).indications
        called = called[called.scores >= model.card.review_score]
        found += (np.abs(called.xyxy - new.flaws[0].xyxy) <= 4).all(axis=1).any()
    assert found >= 15
    assert history.losses[-1][1] < history.losses[0][1]


@pytest.mark.parametrize("optimiser", ["muon", "adamw", "sgd"])
def test_run_goes_on_from_its_checkpoint_and_no_other_does(tmp_path, monkeypatch, optimiser):
    job, save, states = (
        job_for("flawnet", 8, Preset(batch=8, optimiser=optimiser)),
        loop.save_checkpoint,
        [],
    )

    def save_and_die(path, history, network, optimiser):
        save(path, history, network, optimiser)
        if history.share >= 0.5:
            states.append((network.state_dict(), optimiser.state_dict()["state"]))
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "save_checkpoint", save_and_die)
        with pytest.raises(KeyboardInterrupt):
            loop.train(job, "cpu", tmp_path / "state")
    with pytest.raises(InputError, match="other data or options"):
        loop.train(dataclasses.replace(job, epochs=9), "cpu", tmp_path / "state")

    step, steps = loop._step, []

    def check_and_step(network, objective, optimiser, batch):
        if not steps:
            torch.testing.assert_close(
                (network.state_dict(), optimiser.state_dict()["state"]), states[0]
            )
        steps.append(None)
        return step(network, objective, optimiser, batch)

    monkeypatch.setattr(loop, "_step", check_and_step)
    assert loop.train(job, "cpu", tmp_path / "state")[1].images == 8 * 18
    assert len(steps) == 9


def test_fine_tuning_keeps_all_but_the_outputs_that_name_classes(weld):
    network, _ = job_for("flawnet", 1, start=weld).prepare()
    theirs = to_network(weld).state_dict()
    changed = [key for key, value in network.state_dict().items() if not value.equal(theirs[key])]
    assert changed == ["body.head.weight", "body.head.bias"]
    kept = slice(heatmap.CLASSES.start)
    assert network.body.head.weight[kept].equal(theirs["body.head.weight"][kept])


@pytest.mark.parametrize("path", PRESETS, ids=lambda path: path.name)
def test_preset_loads_and_gives_crops(path):
    data = job_for("flawnet", 1, Preset.load(path)).data
    rng, shape = np.random.default_rng(0), (data.side,) * 2
    assert all(data.examples.draw(rng, shape).pixels.shape == shape for _ in range(20))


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


def test_weights_that_are_not_finite_never_become_a_model(weld):
    network = to_network(weld)
    network.body.stem[1].running_var[0] = torch.nan
    with pytest.raises(InputError, match="not finite"):
        to_model(network, weld.card, "broken")
