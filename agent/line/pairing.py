"""The two ways in which a frame is proved to show a part."""

from agent.line.part_inspection import PartInspection
from agent.values.frames import FrameId


class ByFeed:
    """With no PLC the feed names the parts. A view that comes again begins a new inspection."""

    def takes_backlog(self, part: PartInspection | None) -> bool:
        """Whether a frame that waited in its sender for an unknown time may serve."""
        return True

    def is_surplus(self, part: PartInspection, frame_id: FrameId) -> bool:
        """Whether a frame belongs to the part's next inspection."""
        frames = part.views.get(part.view_of(frame_id))
        return not part.awaited or (not part.is_open and (not frames or frames.has(frame_id)))

    def unproved(self, part: PartInspection) -> list[str]:
        """List the views whose frames do not count yet."""
        return []

    def may_close(self, part: PartInspection) -> bool:
        """Whether a verdict may fall before the deadline."""
        return True


class ByTrigger:
    """A part is accepted only if the PLC triggered each of its views."""

    def takes_backlog(self, part: PartInspection | None) -> bool:
        return bool(part and part.is_open and part.triggers)

    def is_surplus(self, part: PartInspection, frame_id: FrameId) -> bool:
        return False

    def unproved(self, part: PartInspection) -> list[str]:
        return part.untriggered

    def may_close(self, part: PartInspection) -> bool:
        # Until then, the PLC could not be told which trigger the verdict answers.
        return part.ended or bool(part.faults and part.triggers)
