"""Flaws in pictures of good parts.

A good part may hold pores that its code allows. A network that is told to ignore those, and to find
virtual ones, learns to tell real from virtual, and then misses real flaws.
"""

import logging
from collections import Counter
from collections.abc import Sequence

from detector.arrays import Pixels
from detector.data.dataset import Item
from detector.runtime.detector import Detector
from detector.synthesis.virtual import erase

logger = logging.getLogger(__name__)

_LONGEST_PX = 32
_NAMED = 3


def without_suspects(items: Sequence[Item], detector: Detector) -> list[Pixels]:
    """Level the small spots that a bundled model takes for flaws, and say where all calls were."""
    images, spots, others = [], Counter[str](), Counter[str]()
    for item in items:
        found = detector.detect(item.example.pixels).indications
        small = found.lengths_px < _LONGEST_PX
        spots[item.name], others[item.name] = int(small.sum()), int((~small).sum())
        images.append(erase(item.example.pixels, found.xyxy[small].tolist()))
    for counts, what in (
        (+spots, "small spots look like flaws, and will not be learnt as sound"),
        (+others, "larger shapes look like flaws, and WILL be learnt as sound"),
    ):
        if counts:
            names = ", ".join(name for name, _ in counts.most_common(_NAMED))
            logger.warning(
                "in %d of the %d good images, %d %s; see them with flawgate inspect, first in %s",
                *(len(counts), len(items), counts.total(), what, names),
            )
    return images
