"""A run's state on disk, so that it can go on after a kill."""

from pathlib import Path

import safetensors
import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError

from detector.errors import InputError
from detector.files import written_whole
from detector.models.network import Network


class RunSoFar(BaseModel):
    """How far a run has come, and its curves as pairs of images seen and value."""

    job: str
    """A digest of what is trained and how, so that no other run takes this one up."""
    seconds: float = 0
    images: int = 0
    share: float = 0
    losses: list[tuple[int, float]] = []
    validation: list[tuple[int, float]] = []


def save_checkpoint(
    path: Path, history: RunSoFar, network: Network, optimiser: torch.optim.Optimizer
) -> None:
    """Replace the file whole or not at all."""
    tensors = {f"network/{key}": value for key, value in network.state_dict().items()}
    for number, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{number}/{key}": value for key, value in state.items()}
    tensors = {key: value.contiguous() for key, value in tensors.items()}
    with written_whole(path) as partial:
        safetensors.torch.save_file(tensors, partial, {"history": history.model_dump_json()})


def restore_checkpoint(
    path: Path, job: str, network: Network, optimiser: torch.optim.Optimizer
) -> RunSoFar:
    """Load a run's state into a fresh network and optimiser."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            history = RunSoFar.model_validate_json(file.metadata()["history"])
    except (safetensors.SafetensorError, ValidationError, KeyError, TypeError) as error:
        raise InputError(f"{path}: is damaged; remove it to start afresh") from error
    if history.job != job:
        raise InputError(
            f"{path}: is of a run with other data or options; repeat those, or remove it"
        )
    owners: dict[str, dict[str, torch.Tensor]] = {}
    for name, value in safetensors.torch.load_file(path).items():
        owner, key = name.split("/")
        owners.setdefault(owner, {})[key] = value
    network.load_state_dict(owners.pop("network"))
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    for number, state in owners.items():
        # A fused optimiser takes its state to lie in memory just as the parameter does.
        parameter = parameters[int(number)]
        optimiser.state[parameter] = {
            key: torch.empty_like(parameter).copy_(value)
            if value.ndim
            else value.to(parameter.device)
            for key, value in state.items()
        }
    return history
