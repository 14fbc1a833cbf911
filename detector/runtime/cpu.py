"""The CPU engine, on OpenVINO."""

import sys

import numpy as np

from detector.arrays import FloatArray
from detector.errors import InputError
from detector.models.model import Model
from detector.runtime.engine import BlockingEngine

# Importing OpenVINO sends a usage event. With its telemetry package hidden it uses a silent stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

# Pinned threads would stall behind the source and the writer, which share their cores.
_FAST = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
_EXACT = _FAST | {"INFERENCE_PRECISION_HINT": "f32"}


class OpenVinoEngine(BlockingEngine):
    """Runs the front end in float32, and the body in the fastest precision that is safe for it."""

    name = "openvino"

    def __init__(self, model: Model) -> None:
        super().__init__()
        core = openvino.Core()
        try:
            *front, body = (core.read_model(g) for g in (model.front_onnx, model.body_onnx) if g)
            # bfloat16 silently spoils sampling coordinates, and any raw counts in a single graph.
            samples = any(node.get_type_name() == "GridSample" for node in body.get_ops())
            graphs = [core.compile_model(graph, "CPU", _EXACT) for graph in front]
            graphs.append(
                core.compile_model(body, "CPU", _FAST if front and not samples else _EXACT)
            )
        except (RuntimeError, openvino.frontend.OpConversionFailure) as error:
            detail = " ".join(str(error).split())
            raise InputError(f'model "{model.name}": OpenVINO cannot run it: {detail}') from error
        self.precision: str = graphs[-1].get_property("INFERENCE_PRECISION_HINT").get_type_name()
        self.hardware: str = core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        self._channels: int = graphs[0].input().partial_shape[1].get_length()
        self._requests = [graph.create_infer_request() for graph in graphs]

    def _run(self, window: FloatArray) -> FloatArray:
        values = window if self._channels == 1 else window.repeat(self._channels, axis=1)
        for request in self._requests:
            values = request.infer(values, share_inputs=True, share_outputs=True)[0]
        return np.array(values[0], np.float32)
