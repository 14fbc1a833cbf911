"""OpenVINO, which is imported nowhere else."""

import sys

# Importing OpenVINO sends a usage event. With its telemetry package hidden it uses a silent stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402
from openvino import opset13 as ops  # noqa: E402

__all__ = ["FLOAT32", "PRECISION", "openvino", "ops"]

PRECISION = "INFERENCE_PRECISION_HINT"
FLOAT32 = {PRECISION: "f32"}
"""Left to itself, OpenVINO picks bfloat16 wherever the processor has it."""
