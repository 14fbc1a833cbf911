"""A network that OpenVINO has compiled for one shape, which runs a quarter faster than for any."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.arrays import FloatArray, Shape
from detector.runtime.engines.quiet_openvino import FLOAT32, PRECISION, openvino

# Pinned threads would stall behind the source and the writer, which share their cores.
_HINTS = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}


class Compiled:
    """One graph in float32, and maybe a second that follows it in another precision."""

    def __init__(
        self,
        core: Any,
        graphs: Sequence[Any],
        precision: str,
        shape: Shape,
        dtype: type[np.generic],
        hints: Mapping[str, int],
    ) -> None:
        self._channels: int = graphs[0].input().partial_shape[1].get_length()
        graphs = [graph.clone() for graph in graphs]
        graphs[0].reshape([1, self._channels, *shape])
        for body in graphs[1:]:
            body.reshape(graphs[0].output().partial_shape)
        steps = list(map(openvino.preprocess.PrePostProcessor, graphs))
        steps[0].input().tensor().set_element_type(openvino.Type(dtype))
        # Maps are computed with channels last, so handing them over that way saves copies.
        ports = [steps[0].output(), steps[1].input()] if steps[1:] else []
        gives_map = len(graphs[-1].output(0).partial_shape) == 4
        for port in ports + [steps[-1].output(0)] * gives_map:
            port.model().set_layout(openvino.Layout("NCHW"))
            port.tensor().set_layout(openvino.Layout("NHWC"))
        self._graphs = [
            core.compile_model(step.build(), "CPU", {**_HINTS, **hints, **own})
            for step, own in zip(steps, [FLOAT32, {PRECISION: precision}], strict=False)
        ]
        self._front = self._graphs[0].create_infer_request() if steps[1:] else None
        # Making a request waits for all that are queued, so each is kept.
        self._requests: dict[Hashable, Any] = {}

    def prepare(self, window: NDArray[Any], place: Hashable) -> Any:
        """Give a request that is ready to run. The output for the same place before is lost."""
        if place not in self._requests:
            self._requests[place] = self._graphs[-1].create_infer_request()
        request, values = self._requests[place], window[None, None]
        if self._channels > 1:
            tensor = openvino.Tensor(values.repeat(self._channels, axis=1))
        else:
            tensor = openvino.Tensor(values, shared_memory=True)
        if self._front:
            self._front.set_input_tensor(tensor)
            self._front.set_output_tensor(request.get_input_tensor())
            self._front.infer(share_outputs=True)
        else:
            request.set_input_tensor(tensor)
        return request


def output_of(request: Any) -> FloatArray:
    """Look at a finished request's output, with a map's channels first."""
    output = np.asarray(request.get_output_tensor(0).data[0], np.float32)
    return output.transpose(2, 0, 1) if output.ndim == 3 else output
