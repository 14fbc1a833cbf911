"""The CUDA engine: resident weights, and two pinned slots so that uploads hide behind compute."""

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
from detector.runtime.engine import Size, batch_limit

# Destroying a graph frees a workspace that the others on its stream still use. So the first sizes
# keep their graphs for good, and any further size runs the same kernels without one.
_CAPTURED_SIZES = 4


class CudaEngine:
    """Uploads raw counts on one stream, and normalises and computes on another."""

    name = "cuda"
    precision = "f16"
    slots = 2

    def __init__(self, model: Model) -> None:
        network = to_network(model)
        for block in list(network.body.modules()):
            if isinstance(block, Conv):
                block.fold_norm()
        try:
            self.hardware = torch.cuda.get_device_name()
            self._front = network.front.cuda()
            self._body = network.body.to("cuda", torch.float16, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self._copy, self._compute = torch.cuda.Stream(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
        except RuntimeError as error:
            raise InputError(f'device "cuda" cannot take the model: {error}') from error
        self._captured: dict[Size, list[_Lane]] = {}
        self._active: dict[int, _Lane] = {}

    def depth(self, shape: Shape) -> int:
        return self.slots

    def buffer(self, slot: int, size: Size) -> NDArray[np.uint16]:
        if size not in self._captured and len(self._captured) < _CAPTURED_SIZES:
            self._captured[size] = [self._lane(size, capture=True) for _ in range(self.slots)]
        if size in self._captured:
            self._active[slot] = self._captured[size][slot]
        elif slot not in self._active or self._active[slot].counts.shape != size:
            self._active[slot] = self._lane(size, capture=False)
        return self._active[slot].host_counts.numpy()

    def launch(self, slot: int, count: int) -> None:
        lane = self._active[slot]
        lane.count = count
        with torch.cuda.stream(self._copy):
            lane.counts[:count].copy_(lane.host_counts[:count], non_blocking=True)
            lane.uploaded.record()
        with torch.cuda.stream(self._compute):
            lane.uploaded.wait()
            lane.host_output[:count].copy_(lane.compute()[:count], non_blocking=True)
            lane.done.record()

    def wait(self, slot: int) -> list[FloatArray]:
        lane = self._active[slot]
        lane.done.synchronize()
        return list(lane.host_output.numpy()[: lane.count])

    def _lane(self, size: Size, *, capture: bool) -> "_Lane":
        return _Lane(self._run, size, self._compute, capture=capture)

    @torch.no_grad()
    def _run(self, counts: Tensor) -> Tensor:
        outputs = []
        for batch in torch.split(counts, batch_limit((counts.shape[1], counts.shape[2]))):
            image = self._front(batch[:, None].float())
            outputs.append(self._body(image.to(torch.float16, memory_format=torch.channels_last)))
        return torch.cat(outputs).float().contiguous()


class _Lane:
    """One slot's memory on both sides, for one size of batch.

    It always computes a full batch. cuDNN rounds differently at different batch sizes, and a
    verdict must not depend on how many frames happened to be waiting.
    """

    def __init__(
        self,
        run: Callable[[Tensor], Tensor],
        size: Size,
        stream: torch.cuda.Stream,
        *,
        capture: bool,
    ) -> None:
        self.count, self._run = 0, run
        self.host_counts = torch.zeros(size, dtype=torch.uint16, pin_memory=True)
        self.counts = self.host_counts.cuda()
        self.uploaded, self.done = torch.cuda.Event(), torch.cuda.Event()  # type: ignore[no-untyped-call]
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            # cuDNN plans on its first call, which cannot be captured.
            self.host_output = torch.empty(run(self.counts).shape, pin_memory=True)
        torch.cuda.synchronize()
        self._graph = torch.cuda.CUDAGraph() if capture else None
        if self._graph:
            with torch.cuda.graph(self._graph, stream=stream):
                self._output = run(self.counts)

    def compute(self) -> Tensor:
        """Queue the network on the current stream, and return where its output will be."""
        if not self._graph:
            return self._run(self.counts)
        self._graph.replay()
        return self._output
