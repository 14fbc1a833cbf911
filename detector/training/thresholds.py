"""Trying a network on whole images: its held-out accuracy, its thresholds, and what it resolves."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from detector.arrays import FloatArray
from detector.evaluation.matching import Comparison, Ranking
from detector.indications import SCORE_FLOOR
from detector.labels import Example
from detector.models.card import Card
from detector.runtime.detector import Detector
from detector.runtime.engines.engine import Engine
from detector.training.training_data import TrainingData

FEW_PIXELS = 5_000_000

_SURE_PRECISION = 0.98
_SOUND_PASSED, _SOUND_NOT_REJECTED = 98.7, 99.7  # percent
_FLAWS_KEPT = 0.85
_HIGHEST_REVIEW, _HIGHEST_REVIEW_SEEN, _HIGHEST_REJECT = 0.7, 0.3, 0.8
_SMALLEST = 1  # percent of the flaws that are found lie under the size that is vouched for


def fair_choice(examples: Sequence[Example], pixels: float) -> Iterator[Example]:
    """Pick examples at random, until they hold about `pixels`."""
    for number in np.random.default_rng(0).permutation(len(examples)).tolist():
        yield (example := examples[number])
        if (pixels := pixels - example.pixels.size) <= 0:
            return


def compare(detector: Detector, examples: Iterable[Example]) -> list[Comparison]:
    """Inspect the examples."""
    return [Comparison(detector.detect(one.pixels).indications, one.flaws) for one in examples]


def sample_pixels(card: Card, data: TrainingData) -> float:
    """Say on how much a model is tried. A brief run is not kept waiting longer than it trained."""
    seen = max(FEW_PIXELS, card.training["images"] * data.side**2 / 20)
    return min(seen, card.family.trial_pixels) if card.family else seen


def calibrate(engine: Engine, card: Card, data: TrainingData) -> Card:
    """Complete a card from training images, so that the held-out ones stay untouched."""
    pixels = sample_pixels(card, data)
    flawed = compare(Detector(engine, card), fair_choice(data.sample, pixels))
    sound = compare(Detector(engine, card, outlines=False), fair_choice(data.sound, 3 * pixels))
    ranking = Ranking.of(flawed, by_centre=True)
    highest = np.array([frame.found.scores.max(initial=0) for frame in sound], np.float32)
    review, reject = choose_thresholds(ranking, highest, seen=not data.examples.outlined)
    figures = {"recall": ranking.recall(review), "false_calls": ranking.false_calls(review)}
    if sound and not data.manifest:
        figures["sound_passed"] = float(np.mean(highest < review))
    lengths = [length for frame in flawed for length in _lengths_found(frame, review)]
    # A model that resizes counts in the pixels of its window, which the lengths are not in.
    smallest = round(np.percentile(lengths, _SMALLEST)) if lengths and card.fit == "tile" else 0
    return card.replace(
        review_score=review,
        reject_score=reject,
        smallest_px=float(max(card.smallest_px, smallest)),
        training=card.training | {key: round(value, 3) for key, value in figures.items()},
    )


def _lengths_found(frame: Comparison, score: float) -> Iterator[float]:
    """Give the true length of each flaw that is found, or the measured one if it has only a box."""
    for found, number in zip(frame.found, frame.by_centre().tolist(), strict=True):
        if number >= 0 and found.score >= score:
            yield (frame.flaws[number].outline or found.outline).length_px


def choose_thresholds(ranking: Ranking, sound: FloatArray, *, seen: bool) -> tuple[float, float]:
    """Review from the gap with the best F score, and reject from where 98% of the calls are right.

    A network is surer of flaws that it has `seen` in training than it will be of new ones, so for
    those recall counts double (F2), and the cap is low. `sound` has the highest score of each sound
    part. Both thresholds rise to let nearly all of those pass, unless that loses too many flaws.
    """
    if not ranking.hits.any():
        return SCORE_FLOOR, _HIGHEST_REJECT
    calls, found = np.arange(1, len(ranking.hits) + 1), ranking.hits.cumsum()
    best = (found / ((4 if seen else 1) * ranking.flaws + calls)).argmax()
    # Where the flaws stand well clear of the rest, the next flaw may score less than any so far.
    last_in, first_out = np.append(ranking.scores, SCORE_FLOOR)[best:][:2]
    shares = _SOUND_PASSED, _SOUND_NOT_REJECTED
    passed, kept = np.percentile(np.append(sound, 0), shares, method="higher") + 0.01
    affordable = ranking.scores[np.searchsorted(found, _FLAWS_KEPT * found[best])]
    review = max(np.sqrt(last_in * first_out), min(passed, affordable))
    review = np.clip(review, SCORE_FLOOR, _HIGHEST_REVIEW_SEEN if seen else _HIGHEST_REVIEW)
    sure = ranking.scores[ranking.precisions >= _SURE_PRECISION].min(initial=_HIGHEST_REJECT)
    return round(float(review), 2), round(float(min(max(review, sure, kept), _HIGHEST_REJECT)), 2)
