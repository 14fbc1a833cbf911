"""The one training loop. Its schedule follows its budget, so any budget gives a finished model."""

import contextlib
import logging
import math
import statistics
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from detector.data.splits import MANIFEST
from detector.errors import InputError
from detector.evaluation.matching import Ranking
from detector.layers.conv import Conv
from detector.models.convert import to_model
from detector.models.model import Model
from detector.models.network import Network
from detector.models.objectives.objective import Objective
from detector.runtime.detector import Detector
from detector.runtime.engines.reference import TorchEngine
from detector.training.batches import Batches
from detector.training.checkpoint import RunSoFar, restore_checkpoint, save_checkpoint
from detector.training.job import Job
from detector.training.known import with_known_pictures
from detector.training.muon import Muon
from detector.training.thresholds import FEW_PIXELS, calibrate, compare, fair_choice

logger = logging.getLogger(__name__)

_WARM_UP = 0.04
_POINTS = 20  # of the loss curve; the state is saved at each, and at least once a minute
_POINTS_A_VALIDATION = 5


def train(job: Job, device: str, checkpoint: Path) -> tuple[Model, RunSoFar]:
    """Train on "cpu" or "cuda", going on from `checkpoint` if that file exists."""
    network, objective = job.prepare()
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser, history = _optimiser(job, network), RunSoFar(job=job.digest)
    if checkpoint.exists():
        history = restore_checkpoint(checkpoint, job.digest, network, optimiser)
        logger.info("going on from %.0f%% in %s", 100 * history.share, checkpoint)

    cores, on_gpu = torch.get_num_threads(), device == "cuda"
    workers = cores - 1 if on_gpu else cores // 2 if job.data.is_drawn else 0
    batches = Batches(job.data.examples, objective, job.data.side, [job.seed, history.images])
    with contextlib.ExitStack() as stack:
        stack.callback(torch.set_num_threads, cores)
        torch.set_num_threads(max(1, cores - workers))
        supply = batches.of(job.preset.batch, workers=workers, pinned=on_gpu)
        stack.callback(supply.close)
        began, saved_at, losses = time.monotonic() - history.seconds, history.seconds, []
        while history.share < 1:
            for group in optimiser.param_groups:
                group["lr"] = _peak_rate(job) * _schedule(history.share)
            batch = [tensor.to(device, non_blocking=True) for tensor in next(supply)]
            losses.append(_step(network, objective, optimiser, batch))
            before = history.share
            history.images += job.preset.batch
            history.seconds = time.monotonic() - began
            history.share = min(1, job.share_done(history.seconds, history.images))
            if (
                int(history.share * _POINTS) > int(before * _POINTS)
                or history.seconds > saved_at + 60
            ):
                _note(job, network, history, statistics.fmean(losses), before)
                save_checkpoint(checkpoint, history, network, optimiser)
                saved_at, losses = history.seconds, []
    return _finish(job, network, history), history


def _optimiser(job: Job, network: Network) -> torch.optim.Optimizer:
    preset, name = job.preset, job.preset.optimiser or job.family.optimiser
    learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
    hidden = {block[0].weight for block in network.modules() if isinstance(block, Conv)}
    hidden = hidden if name == "muon" else set()
    groups: list[dict[str, Any]] = [
        {"params": [p for p in learnt if p.ndim > 1 and p not in hidden]},
        {"params": [p for p in learnt if p.ndim == 1], "weight_decay": 0.0},
        {"params": [p for p in learnt if p in hidden], "orthogonal": True},
    ]
    if name == "sgd":
        return torch.optim.SGD(
            groups, momentum=preset.momentum, weight_decay=preset.weight_decay, nesterov=True
        )
    return Muon(groups, betas=(preset.momentum, 0.99), weight_decay=preset.weight_decay, fused=True)


def _peak_rate(job: Job) -> float:
    usual = 1e-2 if job.preset.optimiser == "sgd" else job.family.rate
    return job.preset.rate or (usual / 2 if job.start else usual)


def _schedule(share: float) -> float:
    return min(0.02 + share / _WARM_UP, (1 + math.cos(math.pi * share)) / 2)


def _step(
    network: Network, objective: Objective, optimiser: torch.optim.Optimizer, batch: list[Tensor]
) -> float:
    counts, *targets = batch
    half = torch.cuda.is_bf16_supported() if counts.is_cuda else _cpu_has_bf16()
    image = network.front(counts.float()).contiguous(memory_format=torch.channels_last)
    with torch.autocast(counts.device.type, torch.bfloat16, enabled=half):
        output = network.body.for_loss(image)
    loss = objective(output, *targets)
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    torch.nn.utils.clip_grad_norm_(network.parameters(), 10, foreach=True)
    optimiser.step()
    if not math.isfinite(value := loss.item()):
        raise InputError("training diverged; give a preset with a lower rate")
    return value


def _cpu_has_bf16() -> bool:
    return torch.cpu._is_avx512_bf16_supported()


def _note(job: Job, network: Network, history: RunSoFar, loss: float, share_before: float) -> None:
    """Extend the curves, and say how it goes."""
    history.losses.append((history.images, loss))
    line = f"{history.share:4.0%}  {history.seconds / 60:.1f} min, "
    line += f"epoch {history.images / job.data.epoch:.1f}, loss {loss:.2f}"
    stages = [int(s * _POINTS / _POINTS_A_VALIDATION) for s in (share_before, history.share)]
    if job.data.validation and stages[1] > stages[0]:
        detector = Detector(TorchEngine(network.eval()), job.card, outlines=False)
        frames = compare(detector, fair_choice(job.data.validation, FEW_PIXELS))
        network.train()
        ranking = Ranking.of(frames, by_centre=True)
        history.validation.append((history.images, ranking.average_precision))
        line += f", held-out centre-hit AP {ranking.average_precision:.2f}"
    logger.info("%s", line)


def _finish(job: Job, network: Network, history: RunSoFar) -> Model:
    figures = {
        "minutes": round(history.seconds / 60, 1),
        "epochs": round(history.images / job.data.epoch, 1),
        "images": history.images,
    }
    card = job.card.replace(training=figures)
    card = calibrate(engine := TorchEngine(network.eval()), card, job.data)
    manifest = MANIFEST.dump_json(list(job.data.manifest))
    model = replace(to_model(network, card, "trained"), split_json=manifest)
    return with_known_pictures(model, engine, job.data)
