"""One view's way from a frame and its detection to a scene that the rules can judge."""

from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from agent.inspection.conditioning import Radiograph
from agent.inspection.fitness.area import ZonedFrame
from agent.inspection.fitness.blank import blankness
from agent.inspection.fitness.polarity import wrong_polarity
from agent.inspection.view_frames import Stills, ViewFrames
from agent.inspection.views.bead import find_bead
from agent.inspection.views.registration import Registration
from agent.inspection.welds.film import Film
from agent.inspection.welds.odometer import NO_WELD
from agent.inspection.welds.plan import plan_film
from agent.rules.judge import Judge
from agent.rules.view import ELSEWHERE
from agent.values.scenes import Pose, Scene, WeldPosition
from agent.values.verdicts import Cause, FrameResult, Outcome, Reason
from detector.arrays import Shape
from detector.choices import Polarity
from detector.indications import Detection, Indications
from detector.runtime.detector import Detector


class ViewInspector:
    """It does pixel work, so after it is built only the inference thread calls `survey`."""

    def __init__(
        self,
        view: str,
        judge: Judge,
        detector: Detector,
        polarity: Polarity,
        *,
        average: int = 1,
        min_score: float = 1,
    ) -> None:
        """Indications from `min_score` up are listed even if no rule looks at them."""
        self.view, self.detector, self._judge = view, detector, judge
        self._setting = setting = judge.settings[view]
        self._checks, self._min_score = judge.checks_in(view), min_score
        if setting.view.travel:  # weaker sightings would change the tracks, and so the verdict
            self._min_score = 1
        self._listed_from = {
            name: min(self._min_score, check.review_score)
            for check in sorted(self._checks, key=lambda check: -check.review_score)
            for name in check.rule.classes
        }
        self._finest_px = min(check.finest_px for check in self._checks)
        held = sorted((c for c in self._checks if not c.rule.ignore), key=lambda c: -c.review_score)
        self._judged = {name: check.review_score for check in held for name in check.rule.classes}
        self._elsewhere = any(ELSEWHERE in (check.rule.zones or [ELSEWHERE]) for check in held)
        self._needs_direction = any(check.needs_direction for check in self._checks)
        self._registration = None
        if reference := setting.layout.reference:
            own = setting.view
            limits = setting.px("max_shift", own.max_shift), own.max_turn_deg, own.min_match
            self._registration = Registration(reference.upright(polarity), *limits)
        self._film = plan_film(view, judge, average)

    @property
    def shape(self) -> Shape | None:
        """The size that its frames must have, if the recipe says."""
        return self._setting.layout.shape

    @property
    def is_filmed(self) -> bool:
        """Whether the weld moves."""
        return self._film is not None

    def new_frames(self) -> ViewFrames:
        """Begin this view of another part."""
        return Film(self._film) if self._film else Stills()

    def inspect(self, frame: Radiograph, detection: Detection, take: ViewFrames) -> FrameResult:
        """Put the indications on the part, and say what makes the frame unfit."""
        found = self._listed(detection.indications)
        scene = Scene(self.view, found, frame.id.index, pixel_mm=self._setting.pixel_mm)

        def result(
            reason: Reason | None, scene: Scene, position: WeldPosition | None = None
        ) -> FrameResult:
            begun = frame.id.result(self.view, *filter(None, [reason]))
            return replace(begun, shape=frame.pixels.shape, scene=scene, position=position)

        def unplaced(reason: Reason) -> FrameResult:
            nowhere = np.zeros((len(found), len(self._setting.layout.zone_names)), bool)
            return result(reason, replace(scene, zones=nowhere))

        if fault := self._unusable(frame, detection):
            return unplaced(fault)
        blank = blankness(frame)
        pose = self._registration.find(frame.pixels) if self._registration else Pose()
        if isinstance(pose, Reason):
            return unplaced(blank or self._gap_in(frame) or pose)
        placed = self._setting.layout.place(replace(scene, pose=pose))
        if self._needs_direction and not self._film:
            if isinstance(directed := self._directed(frame, placed), Reason):
                return unplaced(blank or self._gap_in(frame) or directed)
            placed = directed
        reason = self._unfitness(frame, detection, placed, blank)
        if not isinstance(take, Film) or (reason and reason.outcome is Outcome.FAULT):
            return result(reason, placed)
        if isinstance(position := take.odometer.locate(frame), Reason):
            return result(position, placed)
        return result(reason, placed, position)

    def _listed(self, found: Indications) -> Indications:
        """Keep what reaches some rule's review score, ignored classes included."""
        least = [self._listed_from.get(name, self._min_score) for name in found.names.tolist()]
        return found[found.scores >= np.array(least, np.float32)]

    def _unusable(self, frame: Radiograph, detection: Detection) -> Reason | None:
        (height, width), shape = frame.pixels.shape, self.shape
        if shape and shape != (height, width):
            message = (
                f"the frame is {width}x{height}, but the recipe is drawn on {shape[1]}x{shape[0]}"
            )
            return Reason(Cause.FRAME_SIZE, message)
        if detection.cut_at >= min(check.review_score for check in self._checks):
            message = f"the model's list of indications is full, and ends at {detection.cut_at:.2f}"
            return Reason(Cause.INFERENCE_FAILED, message)
        # Other models are held to the recipe at the start, when no frame's size is known.
        least_px = self.detector.resolves_px((height, width))
        if self.detector.card.fit == "resize" and self._finest_px < least_px:
            message = (
                f"the model shrinks this frame, and resolves only {least_px:.1f} px of it, "
                f"but a rule limits size to {self._finest_px:.1f} px; tile the frame"
            )
            return Reason(Cause.FRAME_SIZE, message)
        return None

    def _gap_in(self, frame: Radiograph) -> Reason | None:
        """Look for missing data, which is the likelier cause where a part is not recognised."""
        faults = ZonedFrame(frame, self._setting.view, self._setting.layout, Pose()).faults(
            Indications().xyxy
        )
        return next((fault for fault in faults if fault.cause is Cause.NO_DATA), None)

    def _directed(self, frame: Radiograph, scene: Scene) -> Scene | Reason:
        stated = self._setting.view.along_deg
        along_deg = None if stated is None else stated + scene.pose.turn_deg
        if not (bead := find_bead(frame.pixels, along_deg, self._inspected(scene.pose))):
            return NO_WELD
        seen_px, length = bead.end_px - bead.start_px, self._setting.view.weld_length
        if seen_px < 0.99 * (stated_px := self._setting.px("weld_length", length) or 0):
            message = f"the frame shows only {seen_px / stated_px:.0%} of the weld's {length}"
            return Reason(Cause.NOT_COVERED, message)
        return replace(scene, along_deg=bead.direction_deg, weld_px=seen_px)

    def _inspected(self, pose: Pose) -> BaseGeometry | None:
        area = self._setting.layout.inspected
        return shapely.transform(area, pose.inverse.apply) if area and any(pose) else area

    def _unfitness(
        self, frame: Radiograph, detection: Detection, scene: Scene, blank: Reason | None
    ) -> Reason | None:
        def plainest() -> float:
            """The highest score in a frame that breaks a rule anyway, and else 0."""
            return float(scene.indications.scores.max()) if self._judge([scene]) else 0

        view, layout = self._setting.view, self._setting.layout
        # A flat plate looks like an empty beam. A flaw in it, or a match, shows that it is there.
        shown = blank and blank.cause is Cause.EMPTY_BEAM and (self._registration or plainest())
        if blank and not shown and not _is_at_level(frame, view.plain_level):
            return blank
        found = scene.indications
        flaws = found.xyxy[found.scores >= [self._judged.get(n, 2) for n in found.names.tolist()]]
        area = ZonedFrame(frame, view, layout, scene.pose)
        fault = next(area.faults(flaws, elsewhere=self._elsewhere), None)
        return fault or wrong_polarity(
            frame.pixels,
            detection,
            lambda pixels: self.detector.detect(pixels).indications,
            plainest,
        )


def _is_at_level(frame: Radiograph, counts: tuple[float, float] | None) -> bool:
    sample = ~frame.pixels[::8, ::8] if frame.inverted else frame.pixels[::8, ::8]
    return bool(counts and not frame.stretched and counts[0] <= sample.mean() <= counts[1])
