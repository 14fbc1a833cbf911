"""A plain torch engine in float32: for a network in training, and to hold the real engines to."""

import torch

from detector.arrays import FloatArray
from detector.models.network import Network
from detector.runtime.engines.engine import BlockingEngine


class TorchEngine(BlockingEngine):
    """Runs a network on the device where it is."""

    name, precision = "torch", "f32"

    def __init__(self, network: Network) -> None:
        super().__init__()
        self._network, self._device = network, next(network.parameters()).device
        self.hardware = str(self._device)

    @torch.no_grad()
    def _run(self, window: FloatArray) -> FloatArray:
        output: FloatArray = (
            self._network(torch.tensor(window, device=self._device))[0].cpu().numpy()
        )
        return output
