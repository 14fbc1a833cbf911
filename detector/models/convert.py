"""Between an architecture, a torch network and the model file."""

import copy
import io
import warnings

import safetensors.torch
import torch
from torch import Tensor, nn

from detector.errors import InputError
from detector.models.architecture import Architecture
from detector.models.card import Card
from detector.models.families import FAMILIES
from detector.models.model import Model
from detector.models.network import Network


def build(architecture: Architecture, classes: int) -> Network:
    """Make an untrained network."""
    return FAMILIES[architecture.family].build(architecture, classes)[0]


def to_model(network: Network, card: Card, name: str) -> Model:
    """Pack a network, so that both engines start from the very same weights."""
    network = copy.deepcopy(network).cpu().eval()
    weights = {key: value.contiguous() for key, value in network.state_dict().items()}
    # Half precision halves the file, and is as fine as either engine needs.
    weights = {key: value.half() if value.ndim == 4 else value for key, value in weights.items()}
    # OpenVINO's ReLU turns NaN into 0, which would read as "nothing found".
    if not all(value.isfinite().all() for value in weights.values()):
        raise InputError("training diverged: the weights are not finite; give a lower rate")
    network.load_state_dict(weights)
    counts = torch.zeros(1, 1, 128, 160)
    front, body = _onnx(network.front, counts), _onnx(network.body, network.front(counts))
    return Model(name, card, body, front, safetensors.torch.save(weights))


def to_network(model: Model) -> Network:
    """Unpack one of our own networks, ready for inference."""
    if not model.card.architecture:
        raise InputError(f'model "{model.name}": its card names no architecture')
    network = build(model.card.architecture, len(model.card.classes))
    try:
        network.load_state_dict(safetensors.torch.load(model.weights))
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise InputError(f'model "{model.name}": its weights are damaged, or do not fit') from error
    return network.eval()


def _onnx(module: nn.Module, example: Tensor) -> bytes:
    graph = io.BytesIO()
    # The tracing exporter warns of its successor, which takes seconds and a further dependency.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            (example,),
            graph,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=18,
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": {2: "height", 3: "width"}},
        )
    return graph.getvalue()
