"""The training loop. Its schedule follows the clock, so any budget ends on a finished model."""

import contextlib
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from detector.errors import InputError
from detector.labels import Examples
from detector.models import heatmap
from detector.models.card import Card
from detector.models.convert import to_model
from detector.models.flawnet import Flawnet
from detector.models.model import Model
from detector.training.batches import batches
from detector.training.loss import heatmap_loss
from detector.training.metrics import CentreHits

_PEAK_RATE = 4e-3
_WARM_UP = 0.04
_FIT_CROPS = 200


@dataclass(frozen=True)
class Progress:
    """How far a run has come."""

    share: float
    images: int
    loss: float


def train(
    examples: Examples,
    *,
    minutes: float,
    device: str = "cpu",
    seed: int = 0,
    report: Callable[[Progress], None] = lambda _: None,
) -> Model:
    """Train Flawnet from scratch on `device`, which is "cpu" or "cuda"."""
    torch.manual_seed(seed)
    network = Flawnet(len(examples.classes)).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = _optimiser(network)
    on_gpu, cores = device == "cuda", os.cpu_count() or 1
    side, size, workers = (320, 48, cores - 1) if on_gpu else (256, 16, cores // 2)
    torch.set_num_threads(max(1, cores - workers))
    supply = batches(examples, side=side, size=size, workers=workers, seed=seed, pinned=on_gpu)
    half = torch.cuda.is_bf16_supported() if on_gpu else torch.cpu._is_avx512_bf16_supported()

    start, steps, share = time.monotonic(), 0, 0.0
    with contextlib.closing(supply):
        while share < 1:
            counts, *targets = (tensor.to(device, non_blocking=True) for tensor in next(supply))
            for group in optimiser.param_groups:
                group["lr"] = _rate(share)
            contrast = network.front(counts).contiguous(memory_format=torch.channels_last)
            with torch.autocast(device, torch.bfloat16, enabled=half):
                output = network.body(contrast)
            loss = heatmap_loss(output.float(), *targets)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(network.parameters(), 10)
            optimiser.step()
            steps, share = steps + 1, (time.monotonic() - start) / (60 * minutes)
            if not math.isfinite(value := loss.item()):
                raise InputError(f"training diverged at step {steps}; try another seed")
            report(Progress(min(share, 1), steps * size, value))

    card = Card(classes=examples.classes, trained_on=examples.description)
    fit = _fit(network.eval(), examples, side, device, seed)
    figures = {
        "minutes": minutes,
        "steps": steps,
        "images": steps * size,
        "recall": round(fit.recall(card.review_score), 3),
        "false_calls": round(fit.false_calls(card.review_score), 3),
    }
    return to_model(network, card.model_copy(update={"training": figures}), "trained")


def _optimiser(network: Flawnet) -> torch.optim.Optimizer:
    kernels = [parameter for parameter in network.parameters() if parameter.ndim > 1]
    others = [parameter for parameter in network.parameters() if parameter.ndim == 1]
    groups = [{"params": kernels, "weight_decay": 0.03}, {"params": others, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


def _rate(share: float) -> float:
    return _PEAK_RATE * min(0.02 + share / _WARM_UP, (1 + math.cos(math.pi * share)) / 2)


@torch.no_grad()
def _fit(network: Flawnet, examples: Examples, side: int, device: str, seed: int) -> CentreHits:
    """Score fresh crops of the training data. It shows a failed run, and is no validation."""
    rng, frames = np.random.default_rng([seed, 0]), []
    for _ in range(_FIT_CROPS):
        example = examples.draw(rng, (side, side))
        counts = torch.tensor(example.pixels[None, None], dtype=torch.float32, device=device)
        output = network.body(network.front(counts))[0].cpu().numpy()
        detection = heatmap.decode(output, examples.classes, (side, side))
        frames.append((detection.indications, example.flaws))
    return CentreHits.match(frames)
