"""The gates that a frame must pass, in the order in which their faults are named."""

from collections.abc import Callable, Sequence
from functools import partial

from agent.inspection.conditioning import Radiograph
from agent.inspection.fitness.area import ZonedFrame
from agent.inspection.fitness.blank import blankness
from agent.inspection.fitness.polarity import wrong_polarity
from agent.inspection.view_plan import ViewPlan
from agent.values.scenes import Pose, Scene
from agent.values.verdicts import Cause, Reason
from detector.arrays import Pixels
from detector.indications import Detection, Indications
from detector.runtime.detector import Detector


def wrong_size(plan: ViewPlan, frame: Radiograph) -> Reason | None:
    """Refuse a frame on which the recipe's zones were not drawn."""
    if not plan.shape or plan.shape == frame.pixels.shape:
        return None
    found, wanted = (f"{width}x{height}" for height, width in (frame.pixels.shape, plan.shape))
    return Reason(Cause.FRAME_SIZE, f"the frame is {found}, but the recipe is drawn on {wanted}")


def incomplete(
    plan: ViewPlan, frame: Radiograph, methods: Sequence[Detector], detection: Detection
) -> Reason | None:
    """Refuse a detection that may lack something which a rule would judge."""
    if detection.cut_at >= plan.lowest_score:
        message = f"the model's list of indications is full, and ends at {detection.cut_at:.2f}"
        return Reason(Cause.INFERENCE_FAILED, message)
    # Other models are held to the recipe at the start, when no frame's size is known.
    for method in (method for method in methods if method.card.fit == "resize"):
        if plan.finest_px < (least_px := method.resolves_px(frame.pixels.shape)):
            message = (
                f"the model shrinks this frame, and resolves only {least_px:.1f} px of it, "
                f"but a rule limits size to {plan.finest_px:.1f} px; tile the frame"
            )
            return Reason(Cause.FRAME_SIZE, message)
    return None


def missing_picture(plan: ViewPlan, frame: Radiograph) -> Reason | None:
    """Look for a blank frame or missing data, the likelier causes where no part is recognised."""
    faults = ZonedFrame(frame, plan.view, plan.layout, Pose()).faults(Indications().xyxy)
    return blankness(frame) or next((one for one in faults if one.cause is Cause.NO_DATA), None)


def unfit(
    plan: ViewPlan,
    frame: Radiograph,
    detection: Detection,
    scene: Scene,
    detect: Callable[[Pixels], Indications],
) -> Reason | None:
    """Check a frame whose part was found. `detect` takes a second look at a doubtful polarity."""
    breach_score = partial(plan.breach_score, scene)
    if blank := blankness(frame):
        # A flat plate looks like an empty beam. A flaw in it, or a match, shows that it is there.
        is_plate = blank.cause is Cause.EMPTY_BEAM and (plan.layout.reference or breach_score())
        if not (is_plate or _is_at_level(frame, plan.view.plain_level)):
            return blank
    area = ZonedFrame(frame, plan.view, plan.layout, scene.pose)
    faults = area.faults(plan.judged_xyxy(scene.indications), elsewhere=plan.holds_elsewhere)
    return next(faults, None) or wrong_polarity(frame.pixels, detection, detect, breach_score)


def _is_at_level(frame: Radiograph, counts: tuple[float, float] | None) -> bool:
    sample = ~frame.pixels[::8, ::8] if frame.inverted else frame.pixels[::8, ::8]
    return bool(counts and not frame.stretched and counts[0] <= sample.mean() <= counts[1])
