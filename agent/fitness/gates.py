"""All the gates that need only the picture, in the order in which they name a cause."""

from agent.conditioning import Radiograph
from agent.fitness.blank import blankness
from agent.fitness.cuts import find_cut
from agent.verdicts import Cause, Reason


def unfitness(radiograph: Radiograph, *, condemned: bool) -> Reason | None:
    """Say why a frame cannot be judged. `condemned` tells whether it already breaks a rule."""
    if radiograph.bad and len(holes := radiograph.bad.holes_xy):
        return _no_data(*holes[0])
    if cut := find_cut(radiograph.pixels):
        return _no_data(*cut)
    blank = blankness(radiograph)
    # A flat plate looks like an empty beam, but a flaw in it shows that it is there.
    return None if blank and blank.cause is Cause.EMPTY_BEAM and condemned else blank


def _no_data(x: int, y: int) -> Reason:
    message = f"part of the frame holds no data, at x {x}, y {y}; check the panel and its link"
    return Reason(Cause.NO_DATA, message)
