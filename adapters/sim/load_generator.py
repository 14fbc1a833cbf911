"""A rig that sends parts as fast as the agent takes them, and then at half that pace."""

import asyncio
import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection

from adapters.sim.plc import Passage
from adapters.sim.rig import Rig, simulated_rig
from detector.arrays import Pixels

DEADLINE_S = 30.0

_PARTS_IN_FLIGHT = 3


@dataclass(frozen=True)
class LoadResult:
    """What the rig saw."""

    frames_sent: int
    frames_per_s: float
    passages: list[Passage]
    sent_at: dict[str, float]
    """For each part at half the pace, when its last frame left, on `time.monotonic`."""


def generate_load(parts: Sequence[Sequence[Pixels]], seconds: float, pipe: Connection) -> None:
    """Send the rig's settings, and later its result. This is meant for a process of its own."""

    async def run() -> None:
        async with simulated_rig(timeout_s=DEADLINE_S + 1) as rig:
            pipe.send((rig.feed.settings, rig.settings))
            pipe.send(await _LoadGenerator(rig, itertools.cycle(parts)).strain(seconds))
            await asyncio.to_thread(pipe.poll, None)  # the agent stops first

    asyncio.run(run())


class _LoadGenerator:
    def __init__(self, rig: Rig, parts: Iterator[Sequence[Pixels]]) -> None:
        self._rig, self._parts, self._frames = rig, parts, 0
        self._passages: list[asyncio.Future[Passage]] = []

    async def strain(self, seconds: float) -> LoadResult:
        await self._hurry(seconds / 2)  # meanwhile the station starts, and the caches fill
        rate, sent_at = await self._hurry(seconds), dict[str, float]()
        due = itertools.count(began_at := time.monotonic(), 2 / rate)
        while time.monotonic() < began_at + 2 * seconds:
            sent_at.update([await self._send(due)])
        return LoadResult(self._frames, rate, await asyncio.gather(*self._passages), sent_at)

    async def _hurry(self, seconds: float) -> float:
        await self._rig.plc.until(lambda: self._rig.plc.ready)
        began_at, before = time.monotonic(), self._frames
        while time.monotonic() < began_at + seconds:
            await asyncio.gather(*self._passages[-_PARTS_IN_FLIGHT : 1 - _PARTS_IN_FLIGHT])
            await self._send(itertools.repeat(0))
        await asyncio.gather(*self._passages)
        return (self._frames - before) / (time.monotonic() - began_at)

    async def _send(self, due: Iterator[float]) -> tuple[str, float]:
        plc, part_id, frames = self._rig.plc, f"bench-{len(self._passages)}", next(self._parts)
        await plc.until(lambda: plc.ready)
        self._passages.append(await plc.start_part(part_id))
        for number, pixels in enumerate(frames, start=1):
            await asyncio.sleep(next(due) - time.monotonic())
            sent_at = time.monotonic()
            await self._rig.feed.send(part_id, pixels, index=number - 1, last=number == len(frames))
        self._frames += len(frames)
        return part_id, sent_at
