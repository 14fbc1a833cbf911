"""The demo's summary: the database set against the gate, and against the simulator's truth."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import text

from adapters.sim.conveyor import SimulatedPart
from adapters.sim.plc import Gate, Passage
from adapters.store.database import default_path, read_log
from agent.values.verdicts import Outcome

_ROWS = text(
    "SELECT part_id, verdict, delivery, latency_ms FROM verdicts "
    "WHERE id IN (SELECT id FROM inspections WHERE cell = :cell AND section_end IS NULL)"
)
_PERCENTILES = (50, 90, 99, 100)
_TRUTH = {False: "sound", True: "flawed"}


@dataclass
class Summary:
    """Gathers what the gate did. The verdicts are read back from SQL, and not remembered."""

    data_dir: Path
    cell: str
    _passages: dict[str, Passage] = field(default_factory=dict)
    _truth: dict[str, str] = field(default_factory=dict)

    def add(self, part: SimulatedPart, passage: Passage) -> None:
        """Note a part that has reached the gate."""
        self._passages[part.id] = passage
        if part.flawed is not None:
            self._truth[part.id] = _TRUTH[part.flawed]

    def as_json(self) -> dict[str, Any]:
        """Give every figure."""
        with read_log(self.data_dir) as engine, engine.connect() as connection:
            rows = connection.execute(_ROWS, {"cell": self.cell}).all()
        passages = self._passages.values()
        at_gate = {part_id: one.verdict.name.lower() for part_id, one in self._passages.items()}
        return {
            "parts": len(passages),
            "database": str(default_path(self.data_dir)),
            "verdicts": _tally(row.verdict for row in rows),
            "acknowledged": sum(row.delivery == "acknowledged" for row in rows),
            "gate": {gate: sum(one.gate is gate for one in passages) for gate in Gate},
            "gate_agrees": sorted(at_gate.items())
            == sorted((r.part_id or "", r.verdict) for r in rows),
            "truth": {
                truth: _tally(row.verdict for row in rows if self._truth.get(row.part_id) == truth)
                for truth in _TRUTH.values()
                if self._truth
            },
            "latency_ms": {
                "frame_to_verdict": _spread([r.latency_ms for r in rows if r.latency_ms]),
                "trigger_to_gate": _spread([one.latency_ms for one in passages]),
            },
        }


def _tally(verdicts: Iterable[str]) -> dict[str, int]:
    counts = Counter(verdicts)
    return {outcome: counts[outcome] for outcome in Outcome}


def _spread(times_ms: list[float]) -> dict[str, float]:
    return {
        "max" if share == 100 else f"p{share}": round(float(np.percentile(times_ms, share)), 1)
        for share in _PERCENTILES
        if times_ms
    }
