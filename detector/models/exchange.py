"""Plain ONNX files: ours going out, with the card inside, and others' coming in, with it beside."""

from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message
from pydantic import ValidationError

from detector.errors import InputError
from detector.models.boxes import check_layout
from detector.models.card import Card
from detector.schema import explain, read_toml

_CARD_KEY = "flawgate.card"
_USUAL_WINDOW = (640, 640)
_USUAL_NMS_IOU = {"yolov8": 0.7}
_KEYS = {"classes", "layout", "window", "fit", "nms_iou", "review_score", "reject_score"}
_KEYS |= {"pixel_mm", "smallest_px"}


def write_onnx(card: Card, front_onnx: bytes, body_onnx: bytes) -> bytes:
    """Join a model's two graphs into one."""
    front, body = (onnx.load_from_string(graph) for graph in (front_onnx, body_onnx))
    whole = onnx.compose.merge_models(
        front, body, [("output", "input")], prefix1="front/", prefix2="body/"
    )
    onnx.helper.set_model_props(whole, {_CARD_KEY: card.model_dump_json()})
    return bytes(whole.SerializeToString())


def read_onnx(path: Path) -> tuple[Card, bytes]:
    """Read an ONNX file, and its card."""
    content = path.read_bytes()
    model = parse_onnx(path, content)
    try:
        weights = list(map(onnx.numpy_helper.to_array, model.graph.initializer))
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path}: its weights are damaged ({error})") from error
    if not model.graph.output:
        raise InputError(f"{path}: damaged, or not an ONNX file: it has no output")
    if any(values.dtype.kind == "f" and np.isnan(values).any() for values in weights):
        raise InputError(f"{path}: some of its weights are not numbers")
    own = {entry.key: entry.value for entry in model.metadata_props}.get(_CARD_KEY)
    card_path = path.with_suffix(".toml")
    try:
        card = Card.model_validate_json(own) if own else _foreign_card(card_path, model.graph)
    except ValidationError as error:
        raise InputError(f"{path if own else card_path}: {explain(error)}") from error
    return card, content


def parse_onnx(path: Path, content: bytes) -> onnx.ModelProto:
    """Refuse a graph that would have an engine read other files, which no digest covers."""
    try:
        model = onnx.load_from_string(content)
    except DecodeError as error:
        raise InputError(f"{path}: damaged, or not an ONNX file") from error
    if _names_a_file(model):
        raise InputError(f"{path}: keeps its weights in another file; export it as one")
    return model


def _names_a_file(message: Message) -> bool:
    if isinstance(message, onnx.TensorProto):
        return onnx.external_data_helper.uses_external_data(message)
    fields = (value for field, value in message.ListFields() if field.message_type)
    return any(any(map(_names_a_file, [v] if isinstance(v, Message) else v)) for v in fields)


def _foreign_card(path: Path, graph: onnx.GraphProto) -> Card:
    if not path.is_file():
        raise InputError(
            f'{path}: an ONNX model needs this card, with lines such as classes = ["pore", '
            '"crack"] and layout = "yolov8" (or "yolov5" or "end-to-end")'
        )
    keys = read_toml(path)
    if unknown := sorted(keys.keys() - _KEYS):
        raise InputError(f"{path}: {unknown[0]}: unknown key; check its spelling")
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [_sizes(value) for value in graph.input if value.name not in weights]
    if len(inputs) != 1 or len(inputs[0]) != 4 or inputs[0][0] > 1 or inputs[0][1] not in (1, 3):
        raise InputError(f"{path}: the model must take one image, 1 x (1 or 3) x height x width")
    fixed = inputs[0][2:] if all(inputs[0][2:]) else None
    usual = {"window": fixed or _USUAL_WINDOW, "fit": "resize"}
    card = Card.model_validate(usual | keys)
    if fixed and card.window != fixed:
        raise InputError(f"{path}: window: the model takes only {list(fixed)}")
    if card.pixel_mm and card.fit == "resize":
        raise InputError(f'{path}: pixel_mm: a resized frame has no fixed scale; add fit = "tile"')
    if problem := check_layout(card, _sizes(graph.output[0])[1:]):
        raise InputError(f"{path}: {problem}")
    if "nms_iou" in keys:
        return card
    return card.replace(nms_iou=_USUAL_NMS_IOU.get(card.layout, card.nms_iou))


def _sizes(value: onnx.ValueInfoProto) -> tuple[int, ...]:
    """Give a tensor's shape, with 0 for a size that may vary."""
    return tuple(size.dim_value for size in value.type.tensor_type.shape.dim)
