"""What the line asks of its own log: approvals, known-bad checks, and files already judged."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Engine, Row, Select, exists, select
from sqlalchemy.exc import SQLAlchemyError

from adapters.store.database import describe
from adapters.store.schema import approvals, fingerprints, frames, inspections, reasons, row_order
from agent.line.approvals import Approved
from agent.ports import LogError
from agent.values.fingerprint import Fingerprint
from agent.values.verdicts import SIMULATED, Cause, Outcome

_ASKED_AT_ONCE = 500
_ORDER = row_order(inspections)
CHECK_FAILED = exists().where(
    reasons.c.inspection_id == inspections.c.id, reasons.c.cause == Cause.CHECK_FAILED.name.lower()
)


def checks() -> Select[Any]:
    """Select the inspections that could be checks, latest first: real parts that were judged."""
    own = inspections.c.id
    simulated = exists().where(frames.c.inspection_id == own, frames.c.origin == SIMULATED)
    judged = (inspections.c.decision != Outcome.FAULT) | CHECK_FAILED
    return (
        select(inspections, _ORDER.label("row")).where(judged, ~simulated).order_by(_ORDER.desc())
    )


class SqlApprovalStore:
    """Those of one cell."""

    def __init__(self, engine: Engine, cell: str) -> None:
        self._engine, self._cell = engine, cell

    def approved(self, fingerprint: Fingerprint) -> Approved | None:
        own = approvals.c.cell == self._cell, approvals.c.fingerprint == fingerprint.digest
        latest = select(approvals).where(*own).order_by(row_order(approvals).desc()).limit(1)
        if not (approval := next(iter(self._ask(latest)), None)):
            return None
        check = self.last_check(fingerprint, approval.known_bad)
        passed_at = check.decided_at if check and check.decision == Outcome.REJECT else None
        return Approved(approval.id, approval.known_bad, passed_at)

    def fingerprints(self) -> Sequence[Fingerprint]:
        setups = select(fingerprints.c.setup).join(approvals).where(approvals.c.cell == self._cell)
        return [Fingerprint(row.setup) for row in self._ask(setups.distinct())]

    def last_check(self, fingerprint: Fingerprint, part_id: str) -> Row[Any] | None:
        """Find the latest verdict on a part that came through the real source."""
        keys = {"cell": self._cell, "fingerprint": fingerprint.digest, "part_id": part_id}
        return next(iter(self._ask(checks().filter_by(**keys).limit(1))), None)

    def failure_after(self, check: Row[Any]) -> Row[Any] | None:
        """Find a later check of the same set-up that failed, with whichever part."""
        own = checks().filter_by(cell=self._cell, fingerprint=check.fingerprint)
        later = own.where(CHECK_FAILED, check.row < _ORDER)
        return next(iter(self._ask(later.limit(1))), None)

    def judged(self, stamps: Collection[str]) -> set[str]:
        """Say which watched files have a verdict from this cell, and need no second one."""
        stopped = reasons.c.cause.in_([c.name.lower() for c in (Cause.STOPPED, Cause.CHECK_DUE)])
        cut_off = exists().where(reasons.c.inspection_id == inspections.c.id, stopped)
        own = select(frames.c.stamp).join(inspections).where(inspections.c.cell == self._cell)
        asked, found = list(stamps), set[str]()
        for start in range(0, len(asked), _ASKED_AT_ONCE):
            among = frames.c.stamp.in_(asked[start : start + _ASKED_AT_ONCE])
            found.update(row.stamp for row in self._ask(own.where(among, ~cut_off)))
        return found

    def _ask(self, query: Select[Any]) -> Sequence[Row[Any]]:
        try:
            with self._engine.connect() as connection:
                return connection.execute(query).all()
        except SQLAlchemyError as error:
            raise LogError(describe(error)) from error
