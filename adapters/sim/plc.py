"""A simulated PLC's program: it scans, triggers, times out and works a gate."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from enum import StrEnum

from adapters.plc.link import Link
from adapters.plc.signals import Command, FromPlc, ToPlc, VerdictCode, following

_SCAN_S, _BEAT_S = 0.002, 0.1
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

    def __init__(self, *, timeout_s: float, recipe: int = 1) -> None:
        self.inputs = ToPlc()
        self.outputs = FromPlc(enable=1, recipe=recipe)
        self._timeout_s = timeout_s
        self.checks_sequence = self.acknowledges = True
        """Clear either to see what a PLC with that mistake does."""
        self._tracked: dict[int, _Tracked] = {}
        self.marks: list[tuple[bytes, int, VerdictCode]] = []
        """The verdict on each section of a weld, with the weld's id and the section's number."""
        self._beat_at = self._own_beat_at = 0.0
        self._last_result = 0
        self._scanned = asyncio.Condition()

    @property
    def ready(self) -> bool:
        """Whether a part may be sent in."""
        on_recipe = self.inputs.recipe == self.outputs.recipe
        return bool(self.inputs.ready) and on_recipe and self._agent_alive

    @asynccontextmanager
    async def running(self, memory: Link) -> AsyncIterator[None]:
        """Start the memory's server, and scan. A stop diverts every part, and forgets all."""

        async def scan() -> None:
            while True:
                self._scan(await memory.read(ToPlc))
                await memory.write(self.outputs)
                async with self._scanned:
                    self._scanned.notify_all()
                await asyncio.sleep(_SCAN_S)

        try:
            await memory.connect()
            async with asyncio.TaskGroup() as tasks:
                scanning = tasks.create_task(scan())
                yield
                scanning.cancel()
        finally:
            for sequence in list(self._tracked):
                self._work_gate(sequence, VerdictCode.NONE, 0)
            self.inputs, self.outputs = ToPlc(), FromPlc(enable=1, recipe=self.outputs.recipe)
            self._last_result = 0
            await memory.close()

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for a scan after which the condition holds."""
        async with self._scanned:
            await self._scanned.wait_for(condition)

    async def start_part(
        self, part_id: str, view: int = 1, command: Command = Command.LAST_VIEW
    ) -> asyncio.Future[Passage]:
        """Trigger a part's first view, and return what the gate will do with it."""
        passage = asyncio.get_running_loop().create_future()
        tracked = _Tracked(_bytes_of(part_id), self.inputs.boot_id, time.monotonic(), passage)
        if (sequence := following(self.outputs.trigger)) in self._tracked:
            self._work_gate(sequence, VerdictCode.NONE, 0)
        self._tracked[sequence] = tracked
        await self.trigger(part_id, view, command)
        return passage

    async def trigger(self, part_id: str, view: int, command: Command) -> None:
        """Trigger a view, and hold the signals until that is acknowledged or times out."""
        sequence, give_up_at = following(self.outputs.trigger), time.monotonic() + self._timeout_s
        for part in self._tracked.values():
            part.aborted |= command is Command.ABORT and part.part_id == _bytes_of(part_id)
        self.outputs = self.outputs._replace(
            boot_id=self.inputs.boot_id,
            command=command,
            view=view,
            part_id=_bytes_of(part_id),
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
        if now - self._own_beat_at >= _BEAT_S:
            self.outputs = self.outputs._replace(heartbeat=following(self.outputs.heartbeat))
            self._own_beat_at = now
        for sequence, part in list(self._tracked.items()):
            if now - part.triggered_at > self._timeout_s:
                self._work_gate(sequence, VerdictCode.NONE, 0)
        if inputs.valid == 1 and inputs.result != self._last_result:
            self._last_result = inputs.result
            self._take_result(inputs)
        if self.acknowledges:
            self.outputs = self.outputs._replace(result_ack=self._last_result)

    def _take_result(self, result: ToPlc) -> None:
        known = result.verdict in list(VerdictCode)
        verdict = VerdictCode(result.verdict) if known else VerdictCode.NONE
        if result.section:
            self.marks.append((result.part_id, result.section, verdict))
            return
        for sequence, part in list(self._tracked.items()):
            in_turn = sequence == result.result_trigger or not self.checks_sequence
            if in_turn and (part.part_id, part.boot_id) == (result.part_id, result.boot_id):
                self._work_gate(sequence, verdict, result.reason)

    def _work_gate(self, sequence: int, verdict: VerdictCode, reason: int) -> None:
        part = self._tracked.pop(sequence)
        passes = verdict is VerdictCode.ACCEPT and self._agent_alive and not part.aborted
        gate = Gate.PASS if passes else Gate.DIVERT
        latency_ms = 1000 * (time.monotonic() - part.triggered_at)
        if not part.passage.done():
            part.passage.set_result(Passage(gate, verdict, reason, latency_ms))


def _bytes_of(part_id: str) -> bytes:
    return part_id.encode(errors="surrogateescape")
