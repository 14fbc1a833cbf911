"""Finding lost and repeated frames from a feed's sequence numbers."""

from collections import OrderedDict

from agent.values.frames import FrameId, Gap
from agent.values.verdicts import Cause, Reason

_REMEMBERED = 4096


class SequenceCheck:
    """Follows one feed, whose sender numbers its frames one by one and may restart."""

    def __init__(self) -> None:
        self._stream: str | None = None
        self._next: int | None = None
        self._unnumbered = 0
        self._seen: OrderedDict[tuple[str, FrameId], int] = OrderedDict()

    def begin(self, stream: str) -> None:
        """Expect number 0 of a stream whose start was announced."""
        self._stream, self._next, self._unnumbered = stream, 0, 0

    def note_unnumbered(self) -> None:
        """Count a message that was reported already, though its number could not be read."""
        self._unnumbered += 1

    def is_repeat(self, stream: str, frame_id: FrameId, checksum: int = 0) -> bool:
        """Say whether this very frame came before."""
        return self._seen.get((stream, frame_id)) == checksum

    def advance(self, stream: str, frame_id: FrameId, checksum: int = 0) -> Gap | None:
        """Take a new frame, and return the gap before it if there is one."""
        self._seen[stream, frame_id] = checksum
        if len(self._seen) > _REMEMBERED:
            self._seen.popitem(last=False)
        # The first frame of a stream proves no loss: the sender may have started long before.
        first = self._next if stream == self._stream else None
        reported, self._unnumbered = self._unnumbered, 0
        self._stream, self._next = stream, frame_id.sequence + 1
        if first is None or (lost := frame_id.sequence - first - reported) <= 0:
            return None
        frames = "1 frame was" if lost == 1 else f"{lost} frames were"
        message = f"{frames} lost between sequence numbers {first - 1} and {frame_id.sequence}"
        return Gap(None, Reason(Cause.FRAME_LOST, message))
