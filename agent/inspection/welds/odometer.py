"""Where on the weld each frame lies: from an encoder, a set speed, or the images."""

from collections import deque
from statistics import median

from agent.inspection.conditioning import Radiograph
from agent.inspection.views.bead import Bead, find_bead
from agent.inspection.welds.matching import Strip
from agent.inspection.welds.plan import FilmPlan
from agent.values.scenes import Pose, WeldPosition
from agent.values.verdicts import Cause, Reason

_EDGE_PX = 4  # at each end of a frame, in which a flaw is not found
_POOR, _USUAL = 0.6, 0.85  # shares of the latest matches; between them, a second look decides
_SURPRISE, _BASELINE = 0.4, 0.25  # shares of a frame: off the expected step, and back to an anchor

NO_WELD = Reason(
    Cause.NO_MATCH, "no straight weld shows in the inspected area; check the part, or set along_deg"
)


class Odometer:
    """Follows one film. Its frames must come in order, and on one thread."""

    def __init__(self, plan: FilmPlan) -> None:
        self._plan = plan
        # Places grow against the motion, so that what is filmed later lies further along.
        self._along_deg = None if plan.moves_deg is None else plan.moves_deg + 180
        self._origin: complex | None = None
        self._first_count = 0.0
        self._previous: Strip | None = None
        self._travel, self._speed, self._furthest, self._index = 0j, 0j, 0.0, 0
        self._anchors = deque[tuple[Strip, complex]](maxlen=6)
        self._matches = deque[float](maxlen=5)

    def locate(self, radiograph: Radiograph) -> WeldPosition | Reason:
        """Place the next frame."""
        if not (bead := find_bead(radiograph.pixels, self._along_deg, self._plan.layout.inspected)):
            return NO_WELD
        frame_id, plan, lost = radiograph.id, self._plan, False
        if plan.px_a_count and frame_id.encoder is None:
            return Reason(
                Cause.FRAME_MALFORMED, "the frame has no encoder value, which travel needs"
            )
        if self._origin is None:
            self._origin, self._along_deg = (
                complex(bead.start_px, bead.across_px),
                bead.direction_deg,
            )
            self._first_count = frame_id.encoder or 0
        if plan.px_a_count:
            self._travel = complex(((frame_id.encoder or 0) - self._first_count) * plan.px_a_count)
        elif plan.px_a_frame:
            self._travel = complex(frame_id.index * plan.px_a_frame)
        else:
            lost = self._follow(radiograph, bead)
        shift = self._travel - self._origin
        self._furthest = max(self._furthest, bead.end_px + self._travel.real)
        pose = Pose(bead.direction_deg, shift.real, shift.imag)
        # A weld that leaves through a side at a slant is in full sight over less than its middle.
        slant = min(abs(pose.matrix[0, :2])) / max(abs(pose.matrix[0, :2]))
        start, end = bead.start_px + shift.real, bead.end_px + shift.real
        return WeldPosition(pose, start, end, _EDGE_PX + slant * bead.width_px / 2, lost)

    def _follow(self, radiograph: Radiograph, bead: Bead) -> bool:
        """Add the step from the frame before, and say if it could not be measured."""
        strip, index = Strip(radiograph.pixels, bead), radiograph.id.index
        frames, self._index, previous = index - self._index, index, self._previous
        step = self._step(strip, previous, frames * self._speed) if previous else None
        self._previous = strip
        if step is not None:
            rough = self._travel + step
            # Against a frame further back, errors add up less often and the mottle lies apart.
            near = [
                one for one in self._anchors if abs(rough - one[1]) <= _BASELINE * strip.length_px
            ]
            anchor, place = near[0] if near else (previous or strip, self._travel)
            travel = place + strip.refined(anchor, rough - place)
            self._travel, self._speed = travel, (travel - self._travel) / frames
        elif previous:
            # It may be anywhere, so it is put where it shares nothing with what came before.
            beyond = self._furthest + strip.length_px / 4 - bead.start_px
            self._travel = complex(beyond, self._travel.imag + previous.across_px - bead.across_px)
            self._anchors.clear()
        if not self._anchors or abs(self._travel - self._anchors[-1][1]) > strip.length_px / 20:
            self._anchors.append((strip, self._travel))
        return step is None and previous is not None

    def _step(self, strip: Strip, previous: Strip, expected: complex) -> complex | None:
        """Frames that share nothing can match by chance, but seldom as well as those before did."""
        if not (step := strip.shift_from(previous, expected)):
            return None
        share = step.match / median(self._matches) if self._matches else 1
        surprising = self._matches and abs(step.px - expected) > _SURPRISE * strip.length_px
        if (
            surprising
            or share < _POOR
            or (share < _USUAL and not strip.confirms(previous, step.px))
        ):
            self._matches.popleft()  # so that a lasting change is learnt
            return None
        self._matches.append(step.match)
        return step.px
