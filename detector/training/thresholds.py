"""Where a model's review and reject scores come from."""

import numpy as np

from detector.evaluation.matching import Ranking
from detector.indications import SCORE_FLOOR

_SURE_PRECISION = 0.98
_HIGHEST_REVIEW, _HIGHEST_REJECT = 0.5, 0.8


def choose_thresholds(ranking: Ranking, *, seen: bool) -> tuple[float, float]:
    """Review from the gap with the best F score, and reject from where 98% of the calls are right.

    A network is surer of images that it has `seen` in training than it will be of new ones, so
    for those recall counts double (F2). Both scores are capped.
    """
    if not ranking.hits.any():
        return SCORE_FLOOR, _HIGHEST_REJECT
    calls = np.arange(1, len(ranking.hits) + 1)
    merit = ranking.hits.cumsum() / ((4 if seen else 1) * ranking.flaws + calls)
    # Where the flaws stand well clear of the rest, the next flaw may score less than any so far.
    last_in, first_out = np.append(ranking.scores, SCORE_FLOOR)[merit.argmax() :][:2]
    review = np.clip(np.sqrt(last_in * first_out), SCORE_FLOOR, _HIGHEST_REVIEW)
    sure = ranking.scores[ranking.precisions >= _SURE_PRECISION].min(initial=_HIGHEST_REJECT)
    return round(float(review), 2), round(float(max(review, sure)), 2)
