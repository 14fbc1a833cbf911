"""What a cell's mode lets it accept. Automatic mode takes an approval, and a fresh check."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from typing import Protocol

from agent.line.threads import on_thread
from agent.ports import LogError
from agent.values.fingerprint import Fingerprint, tell
from agent.values.verdicts import Cause, Mode, Outcome, Reason, Verdict

logger = logging.getLogger(__name__)

ASSISTED = Reason(Cause.ASSISTED, "no rule is broken, but a person decides", Outcome.REVIEW)

_LOOK_S = 1.0


@dataclass(frozen=True)
class Approved:
    """The standing of a fingerprint that has an approval."""

    id: str
    known_bad: str
    checked_at: datetime | None
    """When that part was last rejected. None if it has since got a better verdict."""


class ApprovalStore(Protocol):
    """A cell's approvals. Its calls may block, and raise `LogError`."""

    def approved(self, fingerprint: Fingerprint) -> Approved | None: ...

    def fingerprints(self) -> Sequence[Fingerprint]:
        """List all that were ever approved."""


class Approvals:
    """Only a simulated cell runs in automatic mode with no store of approvals."""

    def __init__(
        self,
        mode: Mode = Mode.SHADOW,
        store: ApprovalStore | None = None,
        fingerprints: Callable[[], Sequence[Fingerprint]] = tuple,
        shift_starts: Sequence[time] = (),
    ) -> None:
        self.mode, self._shift_starts = mode, shift_starts
        self._store = store if mode is Mode.AUTOMATIC else None
        self._fingerprints = fingerprints
        self._standings: dict[Fingerprint | None, Approved | Reason] = {}
        self._take(self._look_up())

    async def follow(self) -> None:
        """Heed approvals that are given while the line runs."""
        while self._store:
            await asyncio.sleep(_LOOK_S)
            try:
                self._take(await on_thread("approvals", self._look_up))
            except LogError as error:
                logger.debug("the approvals cannot be read: %s", error)

    def refusal(self, fingerprint: Fingerprint | None) -> Reason | None:
        """Say why nothing may be accepted under a fingerprint, if that is so."""
        if not self._store:
            return None
        if isinstance(standing := self._standings[fingerprint], Reason):
            return standing
        if standing.checked_at and self._is_of_this_shift(standing.checked_at):
            return None
        why = "this shift has had none" if standing.checked_at else "the last one failed"
        message = f'a check is due, since {why}; send the known-bad part "{standing.known_bad}"'
        return Reason(Cause.CHECK_DUE, message)

    def enforce(self, verdict: Verdict) -> Verdict:
        """Note a check, and hold back an accept that the mode does not allow."""
        standing, outcome = self._standings.get(verdict.fingerprint), verdict.outcome
        is_check = not verdict.section and outcome is not Outcome.FAULT
        if isinstance(standing, Approved) and is_check and verdict.part_id == standing.known_bad:
            if outcome is not Outcome.REJECT:
                self._standings[verdict.fingerprint] = replace(standing, checked_at=None)
                failed = Reason(Cause.CHECK_FAILED, f'the known-bad part got "{outcome}"')
                return replace(verdict, reasons=(failed, *verdict.reasons))
            if not verdict.is_simulated:
                checked = replace(standing, checked_at=verdict.decided_at)
                self._standings[verdict.fingerprint] = checked
        if outcome is not Outcome.ACCEPT:
            return verdict
        masters = {one.known_bad for one in self._standings.values() if isinstance(one, Approved)}
        if not verdict.section and verdict.part_id in masters:
            misplaced = Reason(Cause.WRONG_RECIPE, "it is the known-bad part of another recipe")
            return replace(verdict, reasons=(misplaced,))
        reason = ASSISTED if self.mode is Mode.ASSISTED else self.refusal(verdict.fingerprint)
        return replace(verdict, reasons=(reason,)) if reason else verdict

    def _look_up(self) -> dict[Fingerprint, Approved | Reason]:
        if not (store := self._store):
            return {}
        return {one: store.approved(one) or _unknown(one, store) for one in self._fingerprints()}

    def _take(self, found: dict[Fingerprint, Approved | Reason]) -> None:
        """The log lags behind the checks that `enforce` has seen, so only a new approval counts."""
        for fingerprint, new in found.items():
            old = self._standings.get(fingerprint)
            if not (isinstance(old, Approved) and isinstance(new, Approved) and old.id == new.id):
                self._standings[fingerprint] = new

    def _is_of_this_shift(self, at: datetime) -> bool:
        """A clock that was set back puts a check into a later shift, which is no better."""
        early, late = sorted((at, now := datetime.now(UTC)))
        days = [now.astimezone().date() + timedelta(ahead) for ahead in (-1, 0, 1)]
        starts = (datetime.combine(d, t).astimezone() for d in days for t in self._shift_starts)
        return not any(early < one <= late for one in starts)


def _unknown(fingerprint: Fingerprint, store: ApprovalStore) -> Reason:
    changes = min(map(fingerprint.changes_from, store.fingerprints()), key=len, default=None)
    told = f"since the nearest approval, {tell(changes)}" if changes else "this cell has none yet"
    message = f"fingerprint {fingerprint.digest[:12]} has no approval: {told}"
    return Reason(Cause.NOT_APPROVED, f"{message}; see flawgate approve --help")
