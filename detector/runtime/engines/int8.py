"""A network's body in eight bits: the range of each of its maps, and the graph that rounds them.

NNCF takes a map's mean peak for its range, which clips the plainest flaws. On the bundled models
that moved scores three times as far as the percentile here does.
"""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.arrays import FloatArray, Pixels
from detector.models.model import Model
from detector.runtime.engines.quiet_openvino import FLOAT32, openvino, ops

_UNCLIPPED = 92  # percent of the windows in which a map stays within its range
_LEAST_RANGE = 1e-3


def find_ranges(model: Model, windows: Iterable[Pixels]) -> dict[str, float]:
    """See how far each map reaches on windows whose sides suit the network."""
    core = openvino.Core()
    front, body = map(core.read_model, (model.front_onnx, model.body_onnx))
    maps = _maps(body)
    peaks = [ops.reduce_max(ops.absolute(one), [0, 1, 2, 3]) for one in maps.values()]
    graph = joined(front, openvino.Model(peaks, body.get_parameters()))
    run = core.compile_model(graph, "CPU", FLOAT32)
    seen = [run(window[None, None].astype(np.float32)).to_tuple() for window in windows]
    reaches = np.percentile(seen, _UNCLIPPED, axis=0).clip(_LEAST_RANGE)
    return {name: round(float(reach), 3) for name, reach in zip(maps, reaches, strict=True)}


def quantize(body: Any, ranges: Mapping[str, float]) -> Any:
    """Round a body's maps and weights. Only its input has a sign, since all else follows a ReLU."""
    for name, values in _maps(body).items():
        readers, high = values.get_target_inputs(), np.float32(ranges[name])
        signed = values.get_node().get_type_name() == "Parameter"
        low = high * np.float32(-128 / 127 if signed else 0)
        rounded = ops.fake_quantize(values, low, high, low, high, levels=256).output(0)
        for reader in readers:
            reader.replace_source_output(rounded)
    for node in _nodes(body, "Convolution"):
        weights = node.input_value(1).get_node().get_data()
        steps = np.abs(weights).max(axis=(1, 2, 3), keepdims=True).clip(1e-12) / 127
        whole = ops.convert(_rounded(weights / steps), "f32")
        node.input(1).replace_source_output(ops.multiply(whole, steps).output(0))
    return body


def joined(front: Any, body: Any) -> Any:
    """Make one graph of two."""
    for reader in body.input().get_target_inputs():
        reader.replace_source_output(front.get_result().input_value(0))
    return openvino.Model(body.get_results(), front.get_parameters())


@functools.cache
def sums_exactly() -> bool:
    """Try the processor. Without VNNI, a sum of two products silently saturates at 16 bits."""
    ones = np.ones((1, 64, 4, 4), np.float32)
    values = ops.parameter(ones.shape, np.float32)
    positive = ops.relu(values)
    positive.output(0).set_names({"positive"})
    sums = ops.convolution(positive, ones.repeat(16, axis=0), [1, 1], [0, 0], [0, 0], [1, 1])
    graph = quantize(openvino.Model([sums], [values]), {"positive": 1})
    return bool(
        np.allclose(openvino.Core().compile_model(graph, "CPU", FLOAT32)(ones)[0], ones.size)
    )


def _rounded(weights: FloatArray) -> NDArray[np.int8]:
    """Keep each kernel's sum, and so its answer to an even map. That halves the loss of score."""
    taps = weights.reshape(*weights.shape[:2], -1)
    rests = taps - (whole := np.rint(taps))
    owed = np.rint(rests.sum(axis=2, keepdims=True))
    turns = np.argsort(-rests * np.sign(owed), kind="stable").argsort()
    whole += np.sign(owed) * (turns < np.abs(owed))
    return np.array(whole.clip(-127, 127).reshape(weights.shape), np.int8)


def _maps(body: Any) -> dict[str, Any]:
    """List the maps that are kept in eight bits, by their names in the ONNX graph."""
    maps = (node.input_value(0) for node in _nodes(body, "Convolution", "Interpolate"))
    return {one.any_name: one for one in maps}


def _nodes(graph: Any, *kinds: str) -> list[Any]:
    return [node for node in graph.get_ordered_ops() if node.get_type_name() in kinds]
