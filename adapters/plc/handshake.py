"""The agent's side of the handshake, written once for every transport. See docs/plc.md."""

import asyncio
import contextlib
import logging
import secrets
import time
from collections.abc import Callable, Mapping, Sequence

from adapters.plc.link import Link
from adapters.plc.results import ResultQueue
from adapters.plc.signals import LAST_COUNT, Command, FromPlc, ToPlc, following
from adapters.plc.transport import LinkError
from agent.ports import Delivery, Line
from agent.values.frames import Gap, Trigger
from agent.values.verdicts import Cause, Mode, Reason, Verdict

logger = logging.getLogger(__name__)

_BEAT_S = 0.1
_PLC_SILENT_S = 2.0
_RECONNECT_S = 0.2
_FRESH_S = 0.1


class Handshake:
    """Polls the PLC for triggers and acknowledgements, and writes the agent's state and results."""

    def __init__(
        self,
        link: Link,
        *,
        recipes: Callable[[], Mapping[int, Sequence[str]]],
        mode: Mode,
        poll_s: float,
    ) -> None:
        """`recipes` gives the views of each recipe, by its number."""
        self._link, self._recipes, self._poll_s = link, recipes, poll_s
        self._results = ResultQueue()
        self._wake = asyncio.Event()
        self._seen = FromPlc()
        self._block = ToPlc(mode=list(Mode).index(mode), recipe=next(iter(recipes())))
        self._written: ToPlc | None = None
        self._read_at = self._beat_at = self._plc_beat_at = 0.0
        self._trigger = self._fault_code = 0
        self._is_down = False

    @property
    def connected(self) -> bool:
        return self._written is not None

    @property
    def obstacle(self) -> Cause | None:
        return self._own_obstacle(time.monotonic()) if self.connected else None

    async def deliver(self, verdict: Verdict) -> Delivery:
        done = self._results.add(verdict)
        self._wake.set()
        return await done

    async def serve(self, line: Line) -> None:
        try:
            while True:
                await self._session(line)
                await asyncio.sleep(_RECONNECT_S)
        finally:
            farewell = self._block._replace(ready=0, valid=0, fault_code=Cause.STOPPED)
            with contextlib.suppress(LinkError):
                await self._link.write(farewell)
            await self._link.close()

    async def _session(self, line: Line) -> None:
        """Exchange signals over one connection, until it fails."""
        try:
            await self._link.connect()
            while True:
                # A verdict goes out first, unless the PLC may have moved on since the last read.
                is_fresh = self._written and time.monotonic() < self._read_at + _FRESH_S
                if self._wake.is_set() and is_fresh:
                    self._wake.clear()
                    await self._write(line)
                self._wake.clear()
                await self._read(line)
                await self._write(line)
                if self._is_down:
                    self._is_down = False
                    logger.info("the PLC is back")
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(self._poll_s):
                        await self._wake.wait()
        except LinkError as error:
            if not self._is_down:
                logger.error("no link to the PLC, still trying: %s", error)
            self._block = (self._written or self._block)._replace(valid=0)
            self._is_down, self._written = True, None
            self._results.link_lost()
            await self._link.close()

    async def _read(self, line: Line) -> None:
        now = time.monotonic()
        seen = await self._link.read(FromPlc)
        if not self._block.boot_id:
            # It differs from the last run's, so no trigger left in the PLC is taken for ours.
            boot_id = following(seen.boot_id, 1 + secrets.randbelow(LAST_COUNT - 1))
            self._block, self._seen = self._block._replace(boot_id=boot_id), seen
        if seen.heartbeat != self._seen.heartbeat:
            self._plc_beat_at = now
        if seen.fault_reset and not self._seen.fault_reset:
            self._fault_code = 0
        self._seen = seen
        self._results.acknowledge(seen.result_ack)
        if seen.recipe in self._recipes():
            self._block = self._block._replace(recipe=seen.recipe)
            line.choose(seen.recipe)
        if not seen.trigger:
            self._trigger = 0
        elif seen.trigger != self._trigger and seen.boot_id == self._block.boot_id:
            # The first read may have caught the PLC in mid-scan. It holds still until we answer.
            self._seen = await self._link.read(FromPlc)
            if self._seen.trigger == seen.trigger:
                self._take_trigger(self._seen, line)
        self._read_at = now

    def _take_trigger(self, seen: FromPlc, line: Line) -> None:
        if self._trigger and seen.trigger not in (1, following(self._trigger)):
            message = f"the PLC's triggers between {self._trigger} and {seen.trigger} were missed"
            line.report(Gap(None, Reason(Cause.TRIGGER_MISSED, message)))
        self._trigger = seen.trigger
        part_id = seen.part_id.decode(errors="surrogateescape")
        views = self._recipes().get(seen.recipe, ())
        if seen.command == Command.END_FILM:
            line.end_film(part_id)
            return
        trigger = Trigger(
            seen.trigger,
            part_id,
            views[seen.view - 1] if 1 <= seen.view <= len(views) else str(seen.view),
            # It may have been set just after the read before, and its deadline runs from then.
            at=self._read_at,
            last=seen.command != Command.VIEW,
            recipe=seen.recipe,
            refusal=self._refusal(seen),
        )
        line.trigger(trigger)

    def _refusal(self, seen: FromPlc) -> Reason | None:
        if seen.command == Command.ABORT:
            return Reason(Cause.ABORTED, "the PLC aborted the part")
        if not (views := self._recipes().get(seen.recipe)):
            loaded = ", ".join(map(str, self._recipes()))
            message = f"the PLC asks for recipe {seen.recipe}, but the cell has {loaded}"
            return Reason(Cause.WRONG_RECIPE, message)
        if seen.command not in (Command.VIEW, Command.LAST_VIEW):
            return Reason(Cause.UNPAIRED, f"the PLC sent the unknown command {seen.command}")
        if not 1 <= seen.view <= len(views):
            message = f"the PLC named view {seen.view}, but the recipe has 1 to {len(views)}"
            return Reason(Cause.UNPAIRED, message)
        return None if seen.part_id else Reason(Cause.UNPAIRED, "the PLC sent no part id")

    async def _write(self, line: Line) -> None:
        """Write until the PLC holds all that there is to say."""
        self._refresh_state(line)
        while True:
            # On a new connection nothing is known of the PLC's words, so the flag is cleared first.
            if self._written:
                now = time.monotonic()
                self._block = self._results.next_block(self._block, self._seen.result_ack, now)
            if self._block == self._written:
                return
            await self._link.write(self._block)
            self._written = self._block

    def _own_obstacle(self, now: float) -> Cause | None:
        if now - self._plc_beat_at > _PLC_SILENT_S:
            return Cause.PLC_SILENT
        if self._seen.recipe != self._block.recipe:
            return Cause.WRONG_RECIPE
        return Cause.OVERLOAD if self._results.is_behind(now) else None

    def _refresh_state(self, line: Line) -> None:
        now, status, heartbeat = time.monotonic(), line.status(), self._block.heartbeat
        if status.alive and now - self._beat_at >= _BEAT_S:
            heartbeat, self._beat_at = following(heartbeat), now
        obstacle = status.obstacle or self._own_obstacle(now)
        self._block = self._block._replace(
            heartbeat=heartbeat,
            ready=bool(self._seen.enable) and not obstacle,
            fault_code=obstacle or self._fault_code,
            trigger_ack=self._trigger if status.armed else self._block.trigger_ack,
            exposed=status.exposed,
        )
        # An interruption of production stays on show until the PLC resets it, however brief.
        if obstacle and self._written and self._written.ready:
            self._fault_code = obstacle
