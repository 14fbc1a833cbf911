"""One flaw from its sightings in many frames."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from agent.values.scenes import Scene, WeldPosition
from detector.arrays import BoolArray, DoubleArray, Shape
from detector.outlines import Outline

_SLACK_PX, _SLIP = 4, 0.03  # a sighting's error, and its growth with the travel since the last
_AT_THE_EDGE_PX = 3
_MOST_SIGHTINGS = 64
_FAIR_SHARE = 0.15
_LONGER = 1.2  # a cut sighting that is so much longer shows that the whole ones missed a part


@dataclass(frozen=True, eq=False)
class _Sighting:
    points: DoubleArray
    length_px: float
    cut: bool


class Track:
    """A flaw, with its points in the weld's own pixels."""

    def __init__(self) -> None:
        self.score, self.seen_at_px, self.count = 0.0, 0.0, 0
        self._first_px = 0.0
        self.box = np.zeros(4)
        """Of the latest sighting, which the next is likeliest to match."""
        self.zones: BoolArray | None = None
        self.edges_px: DoubleArray | None = None
        self.reported = False
        self._votes, self._best = dict[str, float](), dict[str, float]()
        self._sightings: list[_Sighting] = []
        self._around = np.empty((0, 2))

    @property
    def name(self) -> str:
        """The class that its sightings gave the most score to."""
        return max(self._votes, key=self._votes.__getitem__)

    @property
    def rivals(self) -> set[str]:
        """The other classes that it may well be. A rule on one of them gives review.

        Each got a fair share of the scores, or once a score as high as any that its name got.
        """
        most, best = self._votes[name := self.name], self._best[name]
        return {
            other
            for other, votes in self._votes.items()
            if other != name and (votes >= _FAIR_SHARE * most or self._best[other] >= best)
        }

    @property
    def points(self) -> DoubleArray:
        """A whole sighting of the upper quartile in length, or else a band around them all."""
        whole = sorted((one for one in self._sightings if not one.cut), key=lambda s: s.length_px)
        longest_cut = max((one.length_px for one in self._sightings if one.cut), default=0)
        if not whole or longest_cut > _LONGER * (chosen := whole[len(whole) * 3 // 4]).length_px:
            return self._around
        # Behind a mask, each sighting of a long flaw looks whole, but they lie at different places.
        ends = np.sort([_box(one.points)[::2] for one in self._sightings], axis=0)
        outliers, slack = (
            int(len(ends) > 4),
            2 * _SLACK_PX + _SLIP * abs(self.seen_at_px - self._first_px),
        )
        reach = ends[-1 - outliers, 1] - ends[outliers, 0]
        return (
            self._around if reach > _LONGER * np.ptp(chosen.points[:, 0]) + slack else chosen.points
        )

    def add(self, sighting: _Sighting, scene: Scene, number: int, at_px: float) -> None:
        """Take indication `number` of a frame's scene."""
        name, score = str(scene.indications.names[number]), float(scene.indications.scores[number])
        self._votes[name] = self._votes.get(name, 0) + score
        self._best[name] = max(self._best.get(name, 0), score)
        self._first_px = self._first_px if self.count else at_px
        self.score, self.seen_at_px, self.count = max(self.score, score), at_px, self.count + 1
        self.box = _box(sighting.points)
        if len(self._sightings) >= _MOST_SIGHTINGS:
            del self._sightings[::2]
        self._sightings.append(sighting)
        origin = sighting.points[0]
        local = [(points - origin).astype(np.float32) for points in (self._around, sighting.points)]
        self._around = Outline.around(local).points_xy + origin
        if scene.zones is not None and scene.edges_px is not None:
            self._reach(scene.zones[number], scene.edges_px[number])

    def absorb(self, piece: Track) -> None:
        """Be as sure as a piece of it was, and lie wherever that did."""
        self.score = max(self.score, piece.score)
        if piece.zones is not None and piece.edges_px is not None:
            self._reach(piece.zones, piece.edges_px)

    def _reach(self, zones: BoolArray, edges_px: DoubleArray) -> None:
        self.zones = zones if self.zones is None else self.zones | zones
        self.edges_px = edges_px if self.edges_px is None else np.minimum(self.edges_px, edges_px)


class Tracker:
    """Two indications in one frame are two flaws. One that lies where another was is the same."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._boxes = np.empty((0, 5))

    def __len__(self) -> int:
        return len(self._tracks)

    def add(self, scene: Scene, shape: Shape, position: WeldPosition) -> None:
        """Take a frame's indications."""
        sightings = {
            number: _sighting(outline, shape, position)
            for number, outline in enumerate(scene.indications.outlines)
            if scene.zones is None or scene.zones[number].any()
        }
        matched = dict(self._matches(sightings, position.start_px))
        if fresh := [number for number in sightings if number not in matched]:
            matched |= {number: len(self._tracks) + n for n, number in enumerate(fresh)}
            self._tracks += [Track() for _ in fresh]
            self._boxes = np.vstack([self._boxes, np.zeros((len(fresh), 5))])
        for number, place in matched.items():
            (track := self._tracks[place]).add(sightings[number], scene, number, position.start_px)
            self._boxes[place] = *track.box, track.seen_at_px

    def flaws(self) -> list[Track]:
        """List them. A piece that was seldom seen apart from a longer flaw goes into that one."""
        boxes = np.array([_box(track.points) for track in self._tracks]).reshape(-1, 4)
        counts, names = (
            np.array([getattr(t, key) for t in self._tracks]) for key in ("count", "name")
        )

        flaws = []
        for number, track in enumerate(self._tracks):
            low, high = boxes[number, :2] + _SLACK_PX, boxes[number, 2:] - _SLACK_PX
            holds = (boxes[:, :2] <= low).all(axis=1) & (boxes[:, 2:] >= high).all(axis=1)
            longer = boxes[:, 2] - boxes[:, 0] > 2 * (boxes[number, 2] - boxes[number, 0])
            longer &= boxes[:, 2] - boxes[:, 0] > 3 * (boxes[:, 3] - boxes[:, 1])
            wholes = holds & longer & (counts > 3 * counts[number]) & (names == names[number])
            if not wholes.any() or track.rivals:
                flaws.append(track)
                continue
            for place in np.flatnonzero(wholes):
                self._tracks[place].absorb(track)
        return flaws

    def forget_before(self, place_px: float) -> None:
        """Drop the flaws that are far behind."""
        kept = self._boxes[:, 2] >= place_px
        self._tracks = [track for track, keep in zip(self._tracks, kept, strict=True) if keep]
        self._boxes = self._boxes[kept]

    def _matches(self, sightings: dict[int, _Sighting], at_px: float) -> Iterator[tuple[int, int]]:
        """Pair the nearest first, among those whose boxes meet."""
        candidates = []
        slack = _SLACK_PX + _SLIP * np.abs(at_px - self._boxes[:, 4])
        for number, sighting in sightings.items():
            box = _box(sighting.points)
            apart = np.maximum(self._boxes[:, :2] - box[2:], box[:2] - self._boxes[:, 2:4]).max(
                axis=1
            )
            candidates += [
                (np.abs(self._boxes[place, :4] - box).sum(), number, place)
                for place in np.flatnonzero(apart <= slack).tolist()
            ]
        numbers, places = set(), set()
        for _, number, place in sorted(candidates):
            if number not in numbers and place not in places:
                numbers.add(number)
                places.add(place)
                yield number, place


def _sighting(outline: Outline, shape: Shape, position: WeldPosition) -> _Sighting:
    low, high = np.split(_box(outline.points_xy.astype(float)), 2)
    points = position.pose.apply(outline.points_xy)
    room = *low, *(shape[::-1] - high), points[:, 0].min() - position.start_px
    cut = min(*room, position.end_px - points[:, 0].max()) < _AT_THE_EDGE_PX
    return _Sighting(points, outline.length_px, bool(cut))


def _box(points: DoubleArray) -> DoubleArray:
    return np.concatenate([points.min(axis=0), points.max(axis=0)])
