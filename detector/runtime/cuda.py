"""The CUDA engine: resident weights, and two pinned slots so that uploads hide behind compute."""

import functools
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from detector.arrays import FloatArray
from detector.layers.conv import Conv
from detector.models.convert import to_network
from detector.models.model import Model
from detector.runtime.engine import SLOTS, Size, batch_limit

_SHAPES_KEPT = 4


class CudaEngine:
    """Uploads raw counts on one stream, and normalises and computes on another."""

    name = "cuda"
    precision = "f16"

    def __init__(self, model: Model) -> None:
        self.hardware = torch.cuda.get_device_name()
        network = to_network(model)
        for block in list(network.body.modules()):
            if isinstance(block, Conv):
                block.fold_norm()
        self._front = network.front.cuda()
        self._body = network.body.to("cuda", torch.float16, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._copy, self._compute = torch.cuda.Stream(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
        self._lanes = functools.lru_cache(_SHAPES_KEPT)(self._make_lanes)
        self._active: dict[int, _Lane] = {}

    def buffer(self, slot: int, size: Size) -> NDArray[np.uint16]:
        self._active[slot] = self._lanes(size)[slot]
        return self._active[slot].host_counts.numpy()

    def launch(self, slot: int, count: int) -> None:
        lane = self._active[slot]
        lane.count = count
        with torch.cuda.stream(self._copy):
            lane.counts[:count].copy_(lane.host_counts[:count], non_blocking=True)
            lane.uploaded.record()
        with torch.cuda.stream(self._compute):
            lane.uploaded.wait()
            lane.graph.replay()
            lane.host_output[:count].copy_(lane.output[:count], non_blocking=True)
            lane.done.record()

    def wait(self, slot: int) -> list[FloatArray]:
        lane = self._active[slot]
        lane.done.synchronize()
        return list(lane.host_output.numpy()[: lane.count])

    def _make_lanes(self, size: Size) -> list["_Lane"]:
        return [_Lane(self._run, size, self._compute) for _ in range(SLOTS)]

    @torch.no_grad()
    def _run(self, counts: Tensor) -> Tensor:
        outputs = []
        for batch in torch.split(counts, batch_limit((counts.shape[1], counts.shape[2]))):
            image = self._front(batch[:, None].float())
            outputs.append(self._body(image.to(torch.float16, memory_format=torch.channels_last)))
        return torch.cat(outputs).float().contiguous()


class _Lane:
    """One slot's memory on both sides, and its captured graph, for one frame shape.

    The graph always computes a full batch. cuDNN rounds differently at different batch sizes, and
    a verdict must not depend on how many frames happened to be waiting.
    """

    def __init__(
        self, run: Callable[[Tensor], Tensor], size: Size, stream: torch.cuda.Stream
    ) -> None:
        self.count = 0
        self.host_counts = torch.zeros(size, dtype=torch.uint16, pin_memory=True)
        self.counts = self.host_counts.cuda()
        self.uploaded, self.done = torch.cuda.Event(), torch.cuda.Event()  # type: ignore[no-untyped-call]
        self.graph = torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            run(self.counts)  # cuDNN plans on its first call, which cannot be captured
        with torch.cuda.graph(self.graph, stream=stream):
            self.output = run(self.counts)
        self.host_output = torch.empty(self.output.shape, pin_memory=True)
