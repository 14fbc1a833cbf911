"""The front end of the papers' networks."""

from torch import Tensor, nn


class Standardise(nn.Module):
    """Give each window zero mean and unit spread.

    The papers divide 8-bit pictures by 255. A panel's counts fill no fixed range, and a model that
    met a darker one would find nothing.
    """

    def forward(self, counts: Tensor) -> Tensor:
        centred = counts - counts.mean(dim=(2, 3), keepdim=True)
        return centred / (centred.square().mean(dim=(2, 3), keepdim=True) + 1).sqrt()
