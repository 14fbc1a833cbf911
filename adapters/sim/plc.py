"""A simulated PLC's program: it scans, triggers, times out and works a gate."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from adapters.plc.signals import (
    Command,
    FromPlc,
    ToPlc,
    VerdictCode,
    following,
    from_words,
    to_words,
)
from adapters.plc.transport import Transport

_SCAN_S = 0.002
_AGENT_SILENT_S = 1.0


class Gate(StrEnum):
    """Where a part goes."""

    PASS = "pass"
    DIVERT = "divert"


@dataclass(frozen=True)
class Passage:
    """What the PLC did with a part."""

    gate: Gate
    verdict: VerdictCode
    """`NONE` if no result came in time."""
    reason: int
    latency_ms: float
    """From the first trigger to the gate."""


@dataclass
class _Tracked:
    part_id: bytes
    boot_id: int
    triggered_at: float
    passage: asyncio.Future[Passage]
    aborted: bool = False


class SimulatedPlc:
    """The PLC's half of docs/plc.md. It diverts every part unless all the checks hold."""

    def __init__(self, memory: Transport, *, timeout_s: float, recipe: int = 1) -> None:
        self.inputs = ToPlc()
        self.outputs = FromPlc(enable=1, recipe=recipe)
        self._memory, self._timeout_s = memory, timeout_s
        self._tracked: dict[int, _Tracked] = {}
        self.marks: list[tuple[bytes, int, VerdictCode]] = []
        """The verdict on each section of a weld, with the weld's id and the section's number."""
        self._beat_at = 0.0
        self._scanned = asyncio.Condition()

    @property
    def ready(self) -> bool:
        """Whether a part may be sent in."""
        return bool(self.inputs.ready) and self._agent_alive

    async def run(self) -> None:
        """Scan until cancelled."""
        while True:
            self._scan(from_words(ToPlc, await self._memory.read()))
            await self._memory.write(to_words(self.outputs))
            async with self._scanned:
                self._scanned.notify_all()
            await asyncio.sleep(_SCAN_S)

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for a scan after which the condition holds."""
        async with self._scanned:
            await self._scanned.wait_for(condition)

    async def start_part(
        self, part_id: str, view: int = 1, command: Command = Command.LAST_VIEW
    ) -> asyncio.Future[Passage]:
        """Trigger a part's first view, and return what the gate will do with it."""
        passage = asyncio.get_running_loop().create_future()
        tracked = _Tracked(part_id.encode(), self.inputs.boot_id, time.monotonic(), passage)
        self._tracked[following(self.outputs.trigger)] = tracked
        await self.trigger(part_id, view, command)
        return passage

    async def trigger(self, part_id: str, view: int, command: Command) -> None:
        """Trigger a view, and hold the signals until that is acknowledged or times out."""
        sequence, give_up_at = following(self.outputs.trigger), time.monotonic() + self._timeout_s
        for part in self._tracked.values():
            part.aborted |= command is Command.ABORT and part.part_id == part_id.encode()
        self.outputs = self.outputs._replace(
            boot_id=self.inputs.boot_id,
            command=command,
            view=view,
            part_id=part_id.encode(),
            trigger=sequence,
        )
        await self.until(
            lambda: self.inputs.trigger_ack == sequence or time.monotonic() > give_up_at
        )

    @property
    def _agent_alive(self) -> bool:
        return time.monotonic() - self._beat_at < _AGENT_SILENT_S

    def _scan(self, inputs: ToPlc) -> None:
        now = time.monotonic()
        if inputs.heartbeat != self.inputs.heartbeat:
            self._beat_at = now
        self.inputs = inputs
        self.outputs = self.outputs._replace(heartbeat=following(self.outputs.heartbeat))
        for sequence, part in list(self._tracked.items()):
            if now - part.triggered_at > self._timeout_s:
                self._work_gate(sequence, VerdictCode.NONE, 0)
        if inputs.valid == 1 and inputs.result != self.outputs.result_ack:
            self.outputs = self.outputs._replace(result_ack=inputs.result)
            known = inputs.verdict in list(VerdictCode)
            verdict = VerdictCode(inputs.verdict) if known else VerdictCode.NONE
            awaited = self._tracked.get(inputs.result_trigger)
            if inputs.section:
                self.marks.append((inputs.part_id, inputs.section, verdict))
            elif awaited and (awaited.part_id, awaited.boot_id) == (inputs.part_id, inputs.boot_id):
                self._work_gate(inputs.result_trigger, verdict, inputs.reason)

    def _work_gate(self, sequence: int, verdict: VerdictCode, reason: int) -> None:
        part = self._tracked.pop(sequence)
        passes = verdict is VerdictCode.ACCEPT and self._agent_alive and not part.aborted
        gate = Gate.PASS if passes else Gate.DIVERT
        latency_ms = 1000 * (time.monotonic() - part.triggered_at)
        if not part.passage.done():
            part.passage.set_result(Passage(gate, verdict, reason, latency_ms))
