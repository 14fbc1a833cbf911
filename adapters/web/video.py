"""The live picture over WebRTC."""

import asyncio
import time
import warnings
from fractions import Fraction

from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from av import VideoFrame

from adapters.web.screen import Screen
from detector.overlay import Picture

_LOOK_S, _REPEAT_S, _SHARPENING, _CLOCK_HZ = 0.05, 0.5, 2, 90_000

warnings.filterwarnings("ignore", "The libvpx encoder did not use")  # one of aiortc's own options


class Call:
    """One viewer's connection."""

    def __init__(self, screen: Screen) -> None:
        # With None, aiortc would ask a public STUN server.
        self._peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        self._peer.addTrack(_Track(screen))

    async def answer(self, offer: str) -> str:
        """Take an offer without its addresses, so that we only answer whoever reaches us."""
        addresses = "a=candidate", "a=end-of-candidates"
        kept = "".join(one for one in offer.splitlines(True) if not one.startswith(addresses))
        await self._peer.setRemoteDescription(RTCSessionDescription(kept, "offer"))
        await self._peer.setLocalDescription(await self._peer.createAnswer())
        return self._peer.localDescription.sdp

    async def close(self) -> None:
        """Hang up."""
        await self._peer.close()


class _Track(MediaStreamTrack):
    """A picture is repeated, which sharpens it and shows the page that the stream is alive."""

    kind = "video"

    def __init__(self, screen: Screen) -> None:
        super().__init__()
        self._screen, self._began_at, self._repeats = screen, time.monotonic(), 0
        self._sent: Picture | None = None

    async def recv(self) -> VideoFrame:
        due = time.monotonic() + (_LOOK_S if self._repeats < _SHARPENING else _REPEAT_S)
        while (picture := await self._screen.picture()) is self._sent and time.monotonic() < due:  # noqa: ASYNC110
            await asyncio.sleep(_LOOK_S)
        self._sent, self._repeats = picture, self._repeats + 1 if picture is self._sent else 0
        frame = VideoFrame.from_ndarray(picture, format="bgr24")
        frame.pts = round((time.monotonic() - self._began_at) * _CLOCK_HZ)
        frame.time_base = Fraction(1, _CLOCK_HZ)
        return frame
