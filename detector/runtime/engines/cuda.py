"""The CUDA engine: resident weights, and two pinned slots so that uploads hide behind compute."""

import functools
import math
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from detector.arrays import FloatArray, Shape
from detector.errors import InputError
from detector.layers.conv import Conv
from detector.models.convert import to_network
from detector.models.model import Model
from detector.runtime.engines.engine import Output, Size, batch_limit
from detector.runtime.engines.sparse_heatmap import SparseHeatmap
from detector.runtime.engines.sparse_output import pack_sparse

# Destroying a graph frees a workspace that the others on its stream still use. So the first sizes
# keep their graphs for good, and any further size runs the same kernels without one.
_CAPTURED_SIZES = 4


class CudaEngine:
    """Uploads raw counts on one stream, and normalises, computes and packs on another."""

    name = "cuda"
    precision = "f16"
    slots = 2

    def __init__(self, model: Model, device: str = "cuda") -> None:
        """On torch's "cpu" device all runs in turn and with no graph, which serves for tests."""
        network = to_network(model)
        for block in list(network.body.modules()):
            if isinstance(block, Conv):
                block.fold_norm()
        self.card, self.device, self.api = model.card, device, torch.get_device_module(device)
        try:
            self.hardware = torch.cuda.get_device_name() if device == "cuda" else device
            self._front = network.front.to(device)
            self._body = network.body.to(device, torch.float16, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self.copying, self.computing = self.api.Stream(), self.api.Stream()
        except RuntimeError as error:
            raise InputError(f'device "cuda" cannot take the model: {error}') from error
        self._captured: dict[Size, list[Slot]] = {}
        self.active: dict[int, Slot] = {}

    def depth(self, shape: Shape) -> int:
        return self.slots

    def buffer(self, slot: int, size: Size) -> NDArray[np.uint16]:
        if size not in self._captured and len(self._captured) < _CAPTURED_SIZES:
            self._captured[size] = [Slot(self, size, capture=True) for _ in range(self.slots)]
        if size in self._captured:
            self.active[slot] = self._captured[size][slot]
        elif slot not in self.active or self.active[slot].host_counts.shape != size:
            self.active[slot] = Slot(self, size, capture=False)
        return self.active[slot].host_counts.numpy()

    def launch(self, slot: int, count: int) -> None:
        self.active[slot].upload(count)
        self.active[slot].compute()

    def wait(self, slot: int) -> list[Output]:
        return self.active[slot].outputs()

    @torch.no_grad()
    def run(self, counts: Tensor) -> Tensor:
        """Queue the network on the current stream."""
        image = self._front(counts[:, None].float())
        output: Tensor = self._body(image.to(torch.float16, memory_format=torch.channels_last))
        return output.float()


class Slot:
    """Memory on both sides, for one size of batch.

    cuDNN rounds differently at different batch sizes, and a verdict must not depend on how many
    frames happened to be waiting. So a whole frame is always computed alone, which also spares a
    lone one any wait, and small windows always in full groups.
    """

    def __init__(self, engine: CudaEngine, size: Size, *, capture: bool) -> None:
        self._engine, self._count, on_gpu = engine, 0, engine.device == "cuda"
        self._group = batch_limit(size[1:]) if engine.card.window else 1
        self._is_sparse = engine.card.is_heatmap
        self.host_counts = torch.zeros(size, dtype=torch.uint16, pin_memory=on_gpu)
        rows = self._group * math.ceil(size[0] / self._group)
        self._counts = torch.zeros(rows, *size[1:], dtype=torch.uint16).to(engine.device)
        self._uploaded, self._done = engine.api.Event(), engine.api.Event()
        engine.api.synchronize()
        with engine.api.stream(engine.computing):
            # cuDNN plans on its first call, which cannot be captured.
            output = engine.run(self._counts[: self._group])
            self._whole = output.new_empty(rows, *output.shape[1:])
            self._back = self._whole
            if self._is_sparse:
                self._back = output.new_empty(rows, pack_sparse(output).shape[1])
        engine.api.synchronize()
        self._host_back = torch.empty(self._back.shape, pin_memory=on_gpu)
        self._canvas = np.zeros(output.shape[1:], np.float32)
        self._steps: list[Callable[[], None]] = [
            functools.partial(self._step, slice(first, first + self._group))
            for first in range(0, rows, self._group)
        ]
        if capture and on_gpu:
            pool = torch.cuda.graph_pool_handle()  # no step leaves anything in it
            for number, step in enumerate(self._steps):
                with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), pool, engine.computing):
                    step()
                self._steps[number] = graph.replay

    def upload(self, count: int) -> None:
        """Queue the copy of the first windows to the card."""
        self._count = count
        with self._engine.api.stream(self._engine.copying):
            self._counts[:count].copy_(self.host_counts[:count], non_blocking=True)
            self._uploaded.record()

    def compute(self) -> None:
        """Queue their computing, and the one copy back."""
        with self._engine.api.stream(self._engine.computing):
            self._uploaded.wait()
            for step in self._steps[: math.ceil(self._count / self._group)]:
                step()
            self._host_back[: self._count].copy_(self._back[: self._count], non_blocking=True)
            self._done.record()

    def outputs(self) -> list[Output]:
        """Wait for them."""
        self._done.synchronize()
        rows = enumerate(self._host_back.numpy()[: self._count])
        return [
            SparseHeatmap(row, self._canvas, functools.partial(self._fetch, number))
            if self._is_sparse
            else row
            for number, row in rows
        ]

    def _step(self, rows: slice) -> None:
        self._whole[rows] = output = self._engine.run(self._counts[rows])
        if self._is_sparse:
            self._back[rows] = pack_sparse(output)

    def _fetch(self, number: int) -> FloatArray:
        return self._whole[number].cpu().numpy()
