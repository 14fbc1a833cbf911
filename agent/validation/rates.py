"""A share of parts, with Clopper and Pearson's exact bounds."""

import bisect
from dataclasses import dataclass

from scipy.special import betaincinv

_MOST_PARTS = 10**7


@dataclass(frozen=True)
class Rate:
    """So many events among so many parts."""

    events: int
    parts: int

    @property
    def share(self) -> float | None:
        """The plain estimate."""
        return self.events / self.parts if self.parts else None

    @property
    def interval(self) -> tuple[float, float]:
        """Two-sided, at 95%."""
        return 1 - Rate(self.parts - self.events, self.parts).at_most(0.975), self.at_most(0.975)

    def at_most(self, confidence: float = 0.95) -> float:
        """Give the one-sided upper bound."""
        rest = self.parts - self.events
        return float(betaincinv(self.events + 1, rest, confidence)) if rest else 1.0

    def parts_needed(self, limit: float) -> int:
        """Say how many more parts, with no further event, bring that bound down to a limit."""

        def suffice(more: int) -> bool:
            return Rate(self.events, self.parts + more).at_most() <= limit

        return bisect.bisect(range(_MOST_PARTS), False, key=suffice)
