"""Between a torch network and the model file."""

import copy
import io
import warnings

import safetensors.torch
import torch
from torch import Tensor, nn

from detector.models.card import Card
from detector.models.flawnet import Flawnet
from detector.models.model import Model


def to_model(network: Flawnet, card: Card, name: str) -> Model:
    """Pack a network, so that both engines start from the very same weights."""
    network = copy.deepcopy(network).cpu().eval()
    weights = {key: value.contiguous() for key, value in network.state_dict().items()}
    # Half precision halves the file, and is finer than either engine computes in.
    weights = {key: value.half() if value.ndim == 4 else value for key, value in weights.items()}
    network.load_state_dict(weights)
    counts = torch.zeros(1, 1, 128, 128)
    front, body = _onnx(network.front, counts), _onnx(network.body, network.front(counts))
    return Model(name, card, safetensors.torch.save(weights), front, body)


def to_network(model: Model) -> Flawnet:
    """Unpack a network, ready for inference."""
    network = Flawnet(len(model.card.classes))
    network.load_state_dict(safetensors.torch.load(model.weights))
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
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": {2: "height", 3: "width"}},
        )
    return graph.getvalue()
