"""The CPU engine, on OpenVINO."""

import sys

import numpy as np

from detector.arrays import FloatArray, Shape
from detector.models.model import Model
from detector.runtime.engine import SLOTS, batch_limit

# Importing OpenVINO sends a usage event. With its telemetry package hidden it uses a silent stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402


class OpenVinoEngine:
    """Runs the front end in float32, and the body in the fastest precision that the CPU has."""

    name = "openvino"

    def __init__(self, model: Model) -> None:
        core = openvino.Core()
        # Pinned threads would stall behind the source and the writer, which share their cores.
        hints = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
        exact = hints | {"INFERENCE_PRECISION_HINT": "f32"}
        front = core.compile_model(core.read_model(model.front_onnx), "CPU", exact)
        body = core.compile_model(core.read_model(model.body_onnx), "CPU", hints)
        self.precision: str = body.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        self.hardware: str = core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        self._requests = front.create_infer_request(), body.create_infer_request()
        self._buffers = [np.empty((0, 0, 0), np.float32)] * SLOTS
        self._counts = [0] * SLOTS

    def buffer(self, slot: int, shape: Shape) -> FloatArray:
        if self._buffers[slot].shape[1:] != shape:
            self._buffers[slot] = np.empty((batch_limit(shape), *shape), np.float32)
        return self._buffers[slot]

    def launch(self, slot: int, count: int) -> None:
        # One frame fills every core, so work begun here would only delay the batch before it.
        self._counts[slot] = count

    def wait(self, slot: int) -> FloatArray:
        return np.stack([self._run(frame) for frame in self._buffers[slot][: self._counts[slot]]])

    def _run(self, frame: FloatArray) -> FloatArray:
        values = frame[None, None]
        for request in self._requests:
            values = request.infer(values, share_inputs=True, share_outputs=True)[0]
        output: FloatArray = values[0].copy()
        return output
