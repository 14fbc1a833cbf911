"""The CPU engine, on OpenVINO."""

import functools
import sys
from typing import Any

import numpy as np

from detector.arrays import FloatArray, Shape
from detector.errors import InputError
from detector.models.model import Model
from detector.runtime.engine import BlockingEngine

# Importing OpenVINO sends a usage event. With its telemetry package hidden it uses a silent stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

# Pinned threads would stall behind the source and the writer, which share their cores.
_HINTS = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
_PRECISION = "INFERENCE_PRECISION_HINT"
_SHAPES_KEPT = 6


class OpenVinoEngine(BlockingEngine):
    """Runs the front end in float32, and the body in the fastest precision that is safe for it."""

    name = "openvino"

    def __init__(self, model: Model) -> None:
        super().__init__()
        self._core = core = openvino.Core()
        try:
            self._graphs = [core.read_model(g) for g in (model.front_onnx, model.body_onnx) if g]
        except (RuntimeError, openvino.frontend.OpConversionFailure) as error:
            detail = " ".join(str(error).split())
            raise InputError(f'model "{model.name}": OpenVINO cannot run it: {detail}') from error
        # bfloat16 silently spoils sampling coordinates, and any raw counts in a single graph.
        samples = any(node.get_type_name() == "GridSample" for node in self._graphs[-1].get_ops())
        fastest = core.get_property("CPU", _PRECISION).get_type_name()
        self.precision: str = fastest if model.front_onnx and not samples else "f32"
        self.hardware: str = core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        self._channels: int = self._graphs[0].input().partial_shape[1].get_length()
        self._requests = functools.lru_cache(_SHAPES_KEPT)(self._compile)

    def _compile(self, shape: Shape) -> list[Any]:
        """Compile for one shape, which runs a quarter faster than a graph that takes any."""
        first, *rest = (graph.clone() for graph in self._graphs)
        first.reshape([1, self._channels, *shape])
        graphs = [(first, "f32")]
        for body in rest:
            body.reshape(first.output().partial_shape)
            # Both compute with channels last, so handing over that way saves two copies.
            giver, taker = map(openvino.preprocess.PrePostProcessor, (first, body))
            for port in (giver.output(), taker.input()):
                port.model().set_layout(openvino.Layout("NCHW"))
                port.tensor().set_layout(openvino.Layout("NHWC"))
            graphs = [(giver.build(), "f32"), (taker.build(), self.precision)]
        compiled = (self._core.compile_model(g, "CPU", _HINTS | {_PRECISION: p}) for g, p in graphs)
        return [graph.create_infer_request() for graph in compiled]

    def _run(self, window: FloatArray) -> FloatArray:
        values = window if self._channels == 1 else window.repeat(self._channels, axis=1)
        for request in self._requests(window.shape[2:]):
            values = request.infer(values, share_inputs=True, share_outputs=True)[0]
        return np.array(values[0], np.float32)
