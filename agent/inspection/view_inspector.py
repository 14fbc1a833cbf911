"""One view's stages: register, detect with each method, merge, and check fitness."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from agent.inspection.conditioning import Radiograph
from agent.inspection.fitness import gates
from agent.inspection.view_frames import Stills, ViewFrames
from agent.inspection.view_plan import ViewPlan
from agent.inspection.views.bead import find_bead
from agent.inspection.views.registration import Registration
from agent.inspection.welds.film import Film
from agent.inspection.welds.odometer import NO_WELD
from agent.values.scenes import Pose, Scene
from agent.values.verdicts import Cause, FrameResult, Outcome, Reason
from detector.arrays import Pixels
from detector.choices import Polarity
from detector.indications import Detection, Indications
from detector.runtime.detector import Detector


class ViewInspector:
    """Turns a frame into a scene that the rules can judge. Use it from one thread."""

    def __init__(self, plan: ViewPlan, methods: Sequence[Detector], polarity: Polarity) -> None:
        self.plan, self.methods, self._registration = plan, tuple(methods), None
        if reference := plan.layout.reference:
            view = plan.view
            limits = (
                plan.settings.px("max_shift", view.max_shift),
                view.max_turn_deg,
                view.min_match,
            )
            self._registration = Registration(reference.upright(polarity), *limits)

    def new_frames(self) -> ViewFrames:
        """Begin this view of another part."""
        return Film(self.plan.film) if self.plan.film else Stills()

    def inspect(self, frame: Radiograph, frames: ViewFrames | None = None) -> FrameResult:
        """Run all the stages. The line does the same, but detects in batches."""
        return self.conclude(frame, self.register(frame), self.detect(frame.pixels), frames)

    def register(self, frame: Radiograph) -> Pose | Reason:
        """Stage 1: find how the part lies."""
        if not self._registration:
            return Pose()
        return gates.wrong_size(self.plan, frame) or self._registration.find(frame.pixels)

    def detect(self, pixels: Pixels) -> list[Detection]:
        """Stage 2: look for flaws with each method."""
        return [method.detect(pixels) for method in self.methods]

    def conclude(
        self,
        frame: Radiograph,
        pose: Pose | Reason,
        detections: Sequence[Detection],
        frames: ViewFrames | None = None,
    ) -> FrameResult:
        """Stage 3: merge what was found, and put it on the part. Stage 4: check fitness."""
        plan, detection = self.plan, Detection.merge(detections)
        found = plan.listed(detection.indications)
        scene = Scene(plan.name, found, frame.id.index, pixel_mm=plan.settings.pixel_mm)
        fault = gates.wrong_size(plan, frame)
        fault = fault or gates.incomplete(plan, frame, self.methods, detection)
        result = replace(frame.id.result(plan.name), shape=frame.pixels.shape)
        if isinstance(placed := fault or self._place(frame, scene, pose), Reason):
            nowhere = np.zeros((len(found), len(plan.layout.zone_names)), bool)
            fault = fault or gates.missing_picture(plan, frame) or placed
            return replace(result, reasons=(fault,), scene=replace(scene, zones=nowhere))

        doubt = gates.unfit(plan, frame, detection, placed, self._second_look)
        result = replace(result, reasons=(doubt,) if doubt else (), scene=placed)
        if not isinstance(frames, Film) or (doubt and doubt.outcome is Outcome.FAULT):
            return result
        if isinstance(position := frames.odometer.locate(frame), Reason):
            return replace(result, reasons=(position,))
        return replace(result, position=position)

    def _second_look(self, pixels: Pixels) -> Indications:
        return Detection.merge(self.detect(pixels)).indications

    def _place(self, frame: Radiograph, scene: Scene, pose: Pose | Reason) -> Scene | Reason:
        """Give each indication its zones, and a still weld its direction and length."""
        if isinstance(pose, Reason):
            return pose
        scene, view = self.plan.layout.place(replace(scene, pose=pose)), self.plan.view
        if not self.plan.needs_direction:
            return scene
        if (area := self.plan.layout.inspected) and any(pose):
            area = shapely.transform(area, pose.inverse.apply)
        along_deg = None if view.along_deg is None else view.along_deg + pose.turn_deg
        if not (bead := find_bead(frame.pixels, along_deg, area)):
            return NO_WELD
        seen_px, length = bead.end_px - bead.start_px, view.weld_length
        if seen_px < 0.99 * (stated_px := self.plan.settings.px("weld_length", length) or 0):
            message = f"the frame shows only {seen_px / stated_px:.0%} of the weld's {length}"
            return Reason(Cause.NOT_COVERED, message)
        return replace(scene, along_deg=bead.direction_deg, weld_px=seen_px)
