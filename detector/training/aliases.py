"""What the user's labels call the simulator's flaws."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence

from detector.labels import Example
from detector.runtime.detector import Detector
from detector.training.thresholds import compare, fair_choice

logger = logging.getLogger(__name__)

_SAMPLE_PIXELS = 200_000_000
_LEAST_VOTES = 3


def find_aliases(detector: Detector, examples: Sequence[Example]) -> dict[str, str]:
    """Give each class of a bundled model the label that its indications most often lie on."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for frame in compare(detector, fair_choice(examples, _SAMPLE_PIXELS)):
        for name, number in zip(frame.found.names.tolist(), frame.by_centre(), strict=True):
            if number >= 0:
                votes[name][frame.flaws[number].name] += 1
    aliases = {
        name: label
        for name, labels in votes.items()
        for label, count in labels.most_common(1)
        if count >= _LEAST_VOTES
    }
    labelled = {flaw.name for example in examples for flaw in example.flaws}
    aliases |= {name: name for name in detector.card.classes if name in labelled}
    if renamed := [f"{name} as {label}" for name, label in aliases.items() if name != label]:
        logger.info("simulated flaws are mixed in, with %s", ", ".join(sorted(renamed)))
    return aliases
