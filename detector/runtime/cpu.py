"""The CPU engine, on OpenVINO."""

import concurrent.futures
import functools
from concurrent.futures import Future
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from detector.arrays import FloatArray, Shape
from detector.errors import InputError
from detector.models.model import RANGES, Model
from detector.runtime import int8
from detector.runtime.engine import BlockingEngine
from detector.runtime.lanes import CORES, LANES, on_a_lane
from detector.runtime.quiet_openvino import FLOAT32, PRECISION, openvino

# Pinned threads would stall behind the source and the writer, which share their cores.
_HINTS = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
_SHAPES_KEPT = 6
_LANE_PIXELS = 1536**2  # beyond it, each lane's own memory and the longer wait are not worth it


class OpenVinoEngine(BlockingEngine):
    """Runs the front end in float32, and the body in the fastest precision that is safe for it.

    A lone window gets all the cores. Windows that wait together get a lane each, which wastes no
    time on meeting after every layer, and leaves the caller free. The results are the same bits.
    """

    name = "openvino"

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
            self._graphs, self.precision = [_narrowed(model, *self._graphs)], "int8"
        self.hardware: str = core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        self._channels: int = self._graphs[0].input().partial_shape[1].get_length()
        self._gives_map = model.card.layout.endswith("heatmap")
        self._requests = functools.lru_cache(_SHAPES_KEPT * (LANES + 1))(self._compile)
        self._pending: dict[int, list[Future[FloatArray]]] = {}

    def launch(self, slot: int, count: int) -> None:
        super().launch(slot, count)
        self._pending[slot] = []
        if LANES > 1 and sum(self._counts[one] for one in self._pending) > 1:
            for one, futures in self._pending.items():
                windows = self._buffers[one][: self._counts[one], None, None]
                if not futures and windows[0].size <= _LANE_PIXELS:
                    futures += [on_a_lane(functools.partial(self._run, w)) for w in windows]

    def wait(self, slot: int) -> list[FloatArray]:
        if not (futures := self._pending.pop(slot)):
            return super().wait(slot)
        concurrent.futures.wait(futures)  # all of them, so that after an error none reads the slot
        return [future.result() for future in futures]

    def _compile(self, shape: Shape, lane: int | None) -> list[Any]:
        """Compile for one shape, which runs a quarter faster than a graph that takes any."""
        graphs = [graph.clone() for graph in self._graphs]
        graphs[0].reshape([1, self._channels, *shape])
        for body in graphs[1:]:
            body.reshape(graphs[0].output().partial_shape)
        steps = list(map(openvino.preprocess.PrePostProcessor, graphs))
        steps[0].input().tensor().set_element_type(openvino.Type(self._dtype))
        # They compute with channels last, so handing over that way saves copies.
        ports = [steps[0].output(), steps[1].input()] if steps[1:] else []
        for port in ports + [steps[-1].output()] * self._gives_map:
            port.model().set_layout(openvino.Layout("NCHW"))
            port.tensor().set_layout(openvino.Layout("NHWC"))
        hints = _HINTS | ({} if lane is None else {"INFERENCE_NUM_THREADS": CORES // LANES})
        return [
            self._core.compile_model(step.build(), "CPU", hints | precision).create_infer_request()
            for step, precision in zip(steps, [FLOAT32, {PRECISION: self.precision}], strict=False)
        ]

    def _run(self, window: NDArray[Any], lane: int | None = None) -> FloatArray:
        values = window if self._channels == 1 else window.repeat(self._channels, axis=1)
        for request in self._requests(window.shape[2:], lane):
            values = request.infer(values, share_inputs=True, share_outputs=True)[0]
        output = np.array(values[0], np.float32)
        return output.transpose(2, 0, 1) if self._gives_map else output


def _narrowed(model: Model, front: Any, body: Any) -> Any:
    """What is not rounded stays in float32, so here both parts can be one graph."""
    try:
        return int8.joined(front, int8.narrow(body, RANGES.validate_json(model.ranges_json)))
    except (ValidationError, KeyError) as error:
        raise InputError(f'model "{model.name}": its ranges.json does not fit it') from error
