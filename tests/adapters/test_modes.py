"""Shadow, assisted and automatic, with approvals and the known-bad check."""

import dataclasses
import logging
from datetime import UTC, datetime, timedelta

import pytest

from adapters.plc.signals import VerdictCode
from adapters.sim.plc import Gate
from adapters.store.database import open_log
from adapters.store.log import SqlLog
from agent.line.approvals import Approvals, Approved
from agent.values.events import Approval
from agent.values.fingerprint import Fingerprint
from agent.values.verdicts import SIMULATED, Cause, FrameResult, Mode, Outcome, Reason, Verdict
from detector.errors import InputError
from flawgate.app.records import open_records
from flawgate.app.validation.approve import _require_check
from tests.adapters.cell import eventually, running_cell
from tests.conftest import POROUS, SOUND


def approve(folder, fingerprint):
    with open_log(folder / "data") as engine:
        log = SqlLog(engine, folder, cell="cell", mode=Mode.SHADOW, fingerprint=fingerprint)
        log.append([Approval(fingerprint, "someone", "r.html", "0", True, None, "MASTER")])


async def heedless(cell, part, pixels):
    """Send a part whether the cell is ready or not."""
    await eventually(
        lambda: cell.rig.plc.inputs.fault_code not in (Cause.SOURCE_DOWN, Cause.PLC_SILENT)
    )
    passage = await cell.rig.plc.start_part(part)
    await cell.rig.feed.send(part, pixels)
    return await passage


async def test_shadow_mode_judges_and_acknowledges_but_never_marks_a_result_valid(tmp_path):
    async with running_cell(tmp_path, mode="shadow") as cell:
        await cell.send_part("A", SOUND)
        await cell.send_part("B", POROUS)
        await eventually(lambda: len(cell.finished) == 2 and cell.rig.plc.inputs.exposed == 2)
        signals = cell.rig.plc.inputs
    assert (signals.mode, signals.trigger_ack, signals.result, signals.valid) == (0, 2, 0, 0)
    rows = [(row.verdict, row.mode, row.delivery) for row in cell.records()]
    assert rows == [("accept", "shadow", None), ("reject", "shadow", None)]


async def test_assisted_mode_sends_each_accept_as_a_review(tmp_path):
    async with running_cell(tmp_path, mode="assisted") as cell:
        good, bad = [await (await cell.send_part(*p)) for p in (("A", SOUND), ("B", POROUS))]
    assert (good.gate, good.verdict, good.reason) == (
        Gate.DIVERT,
        VerdictCode.REVIEW,
        Cause.ASSISTED,
    )
    assert bad.verdict is VerdictCode.REJECT
    assert (cell.record_of("A").verdict, cell.record_of("A").mode) == ("review", "assisted")


async def test_automatic_mode_waits_for_an_approval_and_says_what_changed(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    async with running_cell(tmp_path, simulated=False) as cell:
        plc = cell.rig.plc
        await eventually(lambda: plc.inputs.fault_code == Cause.NOT_APPROVED)
        early = await heedless(cell, "A", SOUND)
        assert (early.verdict, early.reason, plc.ready) == (
            VerdictCode.FAULT,
            Cause.NOT_APPROVED,
            False,
        )
        assert (await heedless(cell, "MASTER", POROUS)).verdict is VerdictCode.REJECT
        approve(tmp_path, cell.finished[0].fingerprint)
        assert await cell.gate_for("B") is Gate.PASS
    async with running_cell(tmp_path, simulated=False) as cell:
        assert await cell.gate_for("C") is Gate.PASS
        missed = await heedless(cell, "MASTER", SOUND)
        assert (missed.gate, missed.reason) == (Gate.DIVERT, Cause.CHECK_FAILED)
    async with running_cell(tmp_path, simulated=False) as cell:
        await eventually(lambda: cell.rig.plc.inputs.fault_code == Cause.CHECK_DUE)
        await heedless(cell, "MASTER", POROUS)
        assert await cell.gate_for("D") is Gate.PASS
    with open_records(tmp_path / "data") as records:
        parts = list(records.since_check(failed=True)[2])
    assert [row["part_id"] for row in parts] == ["B", "C"]
    async with running_cell(tmp_path, simulated=False, pixel_mm=0.1) as cell:
        await eventually(lambda: "views.main.pixel_mm was null and is 0.1" in caplog.text)
        assert not cell.rig.plc.ready


@pytest.mark.parametrize(("hours_ago", "is_due"), [(0.5, False), (1.5, True), (30, True)])
def test_check_expires_when_a_shift_starts_and_only_a_real_part_renews_it(hours_ago, is_due):
    class ApprovalStore:
        def approved(self, fingerprint):
            return Approved("1", "MASTER", now - timedelta(hours=hours_ago))

    now, fingerprint = datetime.now(UTC), Fingerprint("{}")
    starts = [(now + timedelta(hours=n)).astimezone().time() for n in (-1, 7, 15)]
    approvals = Approvals(Mode.AUTOMATIC, ApprovalStore(), lambda: [fingerprint], starts)
    good = Verdict("A", (), 0, fingerprint=fingerprint)
    check = dataclasses.replace(good, part_id="MASTER", reasons=(Reason(1, "", Outcome.REJECT),))
    approvals.enforce(dataclasses.replace(check, frames=(FrameResult("main", 0, SIMULATED),)))
    assert approvals.enforce(good).outcome is (Outcome.FAULT if is_due else Outcome.ACCEPT)
    approvals.enforce(check)
    assert approvals.enforce(good).outcome is Outcome.ACCEPT


def test_known_bad_part_is_not_accepted_under_another_recipe():
    class ApprovalStore:
        def approved(self, fingerprint):
            return Approved("1", f"MASTER{fingerprint.json}", datetime.now(UTC))

    fingerprints = [Fingerprint("1"), other := Fingerprint("2")]
    approvals = Approvals(Mode.AUTOMATIC, ApprovalStore(), lambda: fingerprints)
    assert approvals.enforce(Verdict("MASTER1", (), 0, fingerprint=other)).outcome is Outcome.FAULT


async def test_an_older_reject_of_another_part_does_not_clear_a_failed_check(tmp_path):
    async with running_cell(tmp_path, simulated=False) as cell:
        await eventually(lambda: cell.rig.plc.inputs.fault_code == Cause.NOT_APPROVED)
        for part in ("MASTER", "OTHER"):
            await heedless(cell, part, POROUS)
        approve(tmp_path, fingerprint := cell.finished[0].fingerprint)
    async with running_cell(tmp_path, simulated=False) as cell:
        assert await cell.gate_for("A") is Gate.PASS
        await heedless(cell, "MASTER", SOUND)
    with pytest.raises(InputError, match="send that part again"):
        _require_check(
            tmp_path / "data", "cell", Approval(fingerprint, "a", "", "", True, None, "OTHER")
        )


def test_parts_in_doubt_reach_back_to_their_own_set_ups_check_whatever_the_clock(tmp_path):
    (tmp_path / "data").mkdir()
    for fingerprint in (one := Fingerprint("1"), other := Fingerprint("2")):
        approve(tmp_path, fingerprint)
    rejected, failed = (
        [Reason(Cause.TOO_LARGE, "", Outcome.REJECT)],
        [Reason(Cause.CHECK_FAILED, "")],
    )
    parts = [("A", (), one), ("MASTER", rejected, one), ("B", (), one), ("MASTER", rejected, other)]
    parts += [("C", (), one), ("MASTER", failed, one), ("D", (), one)]
    with open_log(tmp_path / "data") as engine:
        log = SqlLog(engine, tmp_path, cell="cell", mode=Mode.AUTOMATIC, fingerprint=one)
        for number, (part, reasons, own) in enumerate(parts):
            at = datetime.now(UTC) - timedelta(hours=number)
            log.append([Verdict(part, reasons, 0, fingerprint=own, decided_at=at)])
    with open_records(tmp_path / "data") as records:
        parts = list(records.since_check(failed=True)[2])
    listed = {row["part_id"] for row in parts}
    assert listed == {"B", "MASTER", "C"}
