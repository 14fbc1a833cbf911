"""Where a model's review and reject scores come from."""

import numpy as np

from detector.evaluation.matching import Ranking
from detector.indications import SCORE_FLOOR

_SURE_PRECISION = 0.98
_HIGHEST_REVIEW, _HIGHEST_REJECT = 0.5, 0.8


def choose_thresholds(ranking: Ranking) -> tuple[float, float]:
    """Review from the gap with the best F1, and reject from where 98% of the calls are right.

    Both are capped, since a network is surer of its training images than it will be of new ones.
    """
    if not ranking.hits.any():
        return SCORE_FLOOR, _HIGHEST_REJECT
    f1 = ranking.hits.cumsum() / (ranking.flaws + np.arange(1, len(ranking.hits) + 1))
    # Where the flaws stand well clear of the rest, the next flaw may score less than any so far.
    last_in, first_out = np.append(ranking.scores, SCORE_FLOOR)[f1.argmax() :][:2]
    review = np.clip(np.sqrt(last_in * first_out), SCORE_FLOOR, _HIGHEST_REVIEW)
    sure = ranking.scores[ranking.precisions >= _SURE_PRECISION].min(initial=_HIGHEST_REJECT)
    return round(float(review), 2), round(float(max(review, sure)), 2)
