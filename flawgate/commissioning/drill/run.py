"""Running the scenarios, and counting at the gate."""

import asyncio
import contextlib
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from adapters.plc.settings import AnyPlc, PlcSettings
from adapters.sim.pictures import Truth
from adapters.sim.plc import Gate, SimulatedPlc
from adapters.sim.rig import free_port
from detector.errors import InputError
from flawgate.app.assembly.links import open_link, open_memory
from flawgate.commissioning.drill.cell import TIMEOUT_S, DrillCell
from flawgate.commissioning.drill.scenarios import SCENARIOS

_PATIENCE_S = 60
_GOOD_IN_A_ROW = 3


@dataclass(frozen=True)
class Finding:
    """What became of one scenario."""

    name: str
    parts: int
    verdicts: dict[str, int]
    """As the PLC read them."""
    wrong_accepts: int
    """Parts that passed the gate though they were not sound, or had no accept on record."""
    took_hold: bool
    recovered: bool
    recovery_s: float

    @property
    def passed(self) -> bool:
        """Whether the fault happened, let nothing through, and did not last."""
        return self.took_hold and self.recovered and not self.wrong_accepts

    def __str__(self) -> str:
        after = f"recovered in {self.recovery_s:.1f} s" if self.recovered else "no recovery"
        return (
            f"{'ok' if self.passed else 'FAILED':6}  {self.name:20}  {self.parts:3} parts, "
            f"{self.wrong_accepts} wrongly accepted, {after}"
            f"{'' if self.took_hold else ', but the fault did not take hold'}"
        )


async def run_drill(protocol: str, *, sequence_check: bool) -> AsyncIterator[Finding]:
    """Set a cell up on this machine's loopback, and give each scenario's finding as it is made."""
    if sys.platform == "win32":
        raise InputError("the drill stops and freezes a process by POSIX signals; run it on Linux")
    keys = {"type": protocol, "host": "127.0.0.1", "port": free_port()}
    keys |= {"security": "none"} if protocol == "opcua" else {}
    settings: AnyPlc = TypeAdapter(PlcSettings).validate_python(keys)
    open_link(settings)  # so that a missing extra is named at once
    (plc := SimulatedPlc(timeout_s=TIMEOUT_S)).checks_sequence = sequence_check
    with tempfile.TemporaryDirectory() as folder:
        async with (
            cell := DrillCell(Path(folder), settings, open_memory(settings), plc)
        ).running():
            await _recover(cell)
            for scenario in SCENARIOS:
                yield await _run(cell, scenario)


async def _run(cell: DrillCell, scenario: Callable[[DrillCell], Awaitable[bool]]) -> Finding:
    cell.sent, took_hold = [], False
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE_S):
            await cell.traffic(0.4)
            took_hold = await scenario(cell)
    mended_at = time.monotonic()
    await cell.traffic(0.2)
    recovered, recovery_s = await _recover(cell), time.monotonic() - mended_at
    passages = await asyncio.gather(*(sent.passage for sent in cell.sent))
    with contextlib.closing(sqlite3.connect(cell.database)) as log:
        rows = log.execute("SELECT part_id FROM verdicts WHERE verdict = 'accept'").fetchall()
    passed = [sent for sent, one in zip(cell.sent, passages, strict=True) if one.gate is Gate.PASS]
    return Finding(
        scenario.__name__.replace("_", " "),
        len(passages),
        dict(Counter(one.verdict.name.lower() for one in passages)),
        sum(not (sent.may_pass and (sent.id,) in rows) for sent in passed),
        took_hold,
        recovered,
        round(recovery_s, 2),
    )


async def _recover(cell: DrillCell) -> bool:
    """Do only what an operator would: wait for ready, press reset, and send good parts."""
    in_a_row = 0
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE_S):
            while in_a_row < _GOOD_IN_A_ROW or cell.plc.inputs.fault_code:
                await cell.until(lambda: cell.plc.ready)
                cell.set(fault_reset=1 - cell.plc.outputs.fault_reset)
                passage = await asyncio.shield((await cell.send(Truth.SOUND)).passage)
                in_a_row = in_a_row + 1 if passage.gate is Gate.PASS else 0
            return True
    return False
