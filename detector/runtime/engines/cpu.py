"""The CPU engine, on OpenVINO."""

import functools
import itertools
import weakref
from typing import Any

import numpy as np
from pydantic import ValidationError

from detector.arrays import FloatArray, Shape
from detector.errors import InputError
from detector.models.model import RANGES, Model
from detector.runtime.engines import int8
from detector.runtime.engines.compiled import Compiled, output_of
from detector.runtime.engines.cpu_streams import STREAMS, Share, Task, work_through
from detector.runtime.engines.engine import HostSlots
from detector.runtime.engines.quiet_openvino import PRECISION, openvino

_SHAPES_KEPT = 6
_STREAM_PIXELS = 1536**2  # beyond it, each stream's own memory and the longer wait are not worth it


class OpenVinoEngine(HostSlots):
    """Runs the front end in float32, and the body in the fastest precision that is safe for it.

    A lone window gets all the cores. Windows that wait together get a stream each, which gives the
    same bits.
    """

    name = "openvino"
    slots = 3  # reading one batch takes about as long as computing the next

    def __init__(self, model: Model) -> None:
        super().__init__(np.uint16 if model.card.architecture else np.float32)
        self._core = core = openvino.Core()
        try:
            self._graphs = [core.read_model(g) for g in (model.front_onnx, model.body_onnx) if g]
        except (RuntimeError, openvino.frontend.OpConversionFailure) as error:
            detail = " ".join(str(error).split())
            raise InputError(f'model "{model.name}": OpenVINO cannot run it: {detail}') from error
        # bfloat16 silently spoils sampling coordinates, and any raw counts in a single graph.
        samples = any(node.get_type_name() == "GridSample" for node in self._graphs[-1].get_ops())
        fastest = core.get_property("CPU", PRECISION).get_type_name()
        self.precision: str = fastest if model.front_onnx and not samples else "f32"
        if model.ranges_json and int8.sums_exactly():
            self._graphs, self.precision = [_quantized(model, *self._graphs)], "int8"
        self.hardware: str = core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        self._compiled = functools.lru_cache(len(Share) * _SHAPES_KEPT)(self._compile)
        self._tasks: dict[int, list[Task]] = {}
        weakref.finalize(self, _wait_for_all, self._tasks)

    def depth(self, shape: Shape) -> int:
        return self.slots if STREAMS > 1 and shape[0] * shape[1] <= _STREAM_PIXELS else 1

    def launch(self, slot: int, count: int) -> None:
        windows = enumerate(self._buffers[slot][:count])
        self._tasks[slot] = [Task(window, (slot, number)) for number, window in windows]

    def wait(self, slot: int) -> list[FloatArray]:
        tasks = self._tasks.pop(slot)
        later = [task for some in self._tasks.values() for task in some if self._is_small(task)]
        if self._is_small(tasks[0]) and (tasks[1:] or later or tasks[0].has_begun):
            work_through(tasks, later, self._prepare)
        else:
            for task in tasks:
                task.begin(self._prepare, Share.ALL)
        if errors := [task.error for task in tasks if task.error]:
            raise errors[0]
        return [output_of(task.request) for task in tasks]

    def _is_small(self, task: Task) -> bool:
        return self.depth(task.window.shape) > 1

    def _prepare(self, task: Task, share: Share) -> Any:
        return self._compiled(task.window.shape, share).prepare(task.window, task.place)

    def _compile(self, shape: Shape, share: Share) -> Compiled:
        return Compiled(self._core, self._graphs, self.precision, shape, self._dtype, share.hints)


def _wait_for_all(tasks: dict[int, list[Task]]) -> None:
    """Keep the streams from reading a slot that has been freed."""
    for task in itertools.chain(*tasks.values()):
        task.has_ended(wait=True)


def _quantized(model: Model, front: Any, body: Any) -> Any:
    """What is not rounded stays in float32, so here both parts can be one graph."""
    try:
        return int8.joined(front, int8.quantize(body, RANGES.validate_json(model.ranges_json)))
    except (ValidationError, KeyError) as error:
        raise InputError(f'model "{model.name}": its ranges.json does not fit it') from error
