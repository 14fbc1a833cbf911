"""Muon (K. Jordan and others, 2024) for the hidden convolutions, and AdamW for all else.

It moves a layer equally far in every direction that its gradient has, and not only in the few
strongest. Torch's own takes only matrices, and leaves the other parameters to a second optimiser.
"""

from typing import Any

import torch
from torch import Tensor

_QUINTIC = (3.4445, -4.775, 2.0315)
_ADAM_SIZE = 0.2  # root mean square of an AdamW step, so that one rate serves both


class Muon(torch.optim.AdamW):
    """Takes the steps of the groups that are marked `orthogonal` itself."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in (group for group in self.param_groups if group.get("orthogonal")):
            for weight in group["params"]:
                beta, state = group["betas"][0], self.state[weight]
                momentum = state.setdefault("momentum", torch.zeros_like(weight))
                ahead = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - beta), beta).flatten(1)
                step = _orthogonal(ahead).view(weight.shape)
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(step, alpha=group["lr"] * _ADAM_SIZE * max(ahead.shape) ** 0.5)
                weight.grad = None
        return super().step(closure)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Bring all singular values near to 1, by Newton and Schulz's iteration."""
    a, b, c = _QUINTIC
    matrix = matrix / (torch.linalg.norm(matrix) + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
