"""What an operator is to do about each cause."""

from agent.values.verdicts import Cause, Outcome, Reason

_AGAIN = "Send the part through again."
_ENGINEER = "If it comes back, call an engineer."
_FOR_FAULTS = {
    Cause.FRAME_LOST: f"Check the panel's cable and its sender. {_AGAIN}",
    Cause.FRAME_MALFORMED: f"{_AGAIN} If it comes back, have the sender's format checked.",
    Cause.FRAME_SIZE: "Check that the panel's mode and the recipe are the right ones.",
    Cause.FRAME_UNREADABLE: "Take the picture again.",
    Cause.FRAME_FROZEN: f"Restart the panel. {_AGAIN}",
    Cause.WRONG_POLARITY: "Hold the part, and have an engineer check the polarity.",
    Cause.SOURCE_DOWN: "Check the panel's power and cable.",
    Cause.DEADLINE_MISSED: f"{_AGAIN} {_ENGINEER}",
    Cause.OVERLOAD: "Slow the line down, and send any diverted part through again.",
    Cause.INFERENCE_FAILED: f"{_AGAIN} {_ENGINEER}",
    Cause.ENGINE_STALLED: "Restart Flawgate.",
    Cause.LOG_DOWN: "Leave Flawgate running. See if the disk is full, and call an engineer.",
    Cause.STOPPED: "Start Flawgate, and send any diverted part through again.",
    Cause.EVIDENCE_FULL: "Work through the review queue.",
    Cause.UNPAIRED: f"{_AGAIN} If it comes back, have the triggers and part ids checked.",
    Cause.TRIGGER_MISSED: "Send the diverted parts through again, and have the PLC checked.",
    Cause.WRONG_RECIPE: f"Choose the right recipe at the PLC. {_AGAIN}",
    Cause.ABORTED: _AGAIN,
    Cause.PLC_SILENT: "Check that the PLC runs.",
    Cause.NOT_APPROVED: "Call the quality department: this set-up has no approval.",
    Cause.CHECK_DUE: "Send the known-bad part.",
    Cause.CHECK_FAILED: "Stop the line. Hold all parts since the last good check.",
    Cause.TUBE_OFF: f"Switch the tube on, and check the doors. {_AGAIN}",
    Cause.EMPTY_BEAM: f"Check that the part is in the beam. {_AGAIN}",
    Cause.BURNT_OUT: f"Check the exposure. {_AGAIN}",
    Cause.NO_DATA: f"Check the panel and its cable. {_AGAIN}",
    Cause.TOO_NOISY: f"Check the tube and the exposure. {_AGAIN}",
    Cause.BAD_CLUSTER: "Have the panel checked, or calibrated anew.",
    Cause.NO_MATCH: f"Check that the part is of this type, and sits well. {_AGAIN}",
    Cause.NOT_COVERED: f"Check that the whole part is in sight. {_AGAIN}",
}
_FOR_PARTS = {Outcome.REVIEW: "Hold the part for review.", Outcome.REJECT: "Set the part aside."}


def advice_for(reason: Reason) -> str:
    """Say what to do next."""
    return _FOR_PARTS.get(reason.outcome) or _FOR_FAULTS.get(reason.cause, _ENGINEER)
