"""What an approval needs, and its record."""

import hashlib
from pathlib import Path

from adapters.reports.qualification import read_conclusion
from adapters.store.approval_store import SqlApprovalStore
from adapters.store.database import default_path, open_log, read_log
from adapters.store.log import SqlLog
from agent.ports import LogError
from agent.values.events import Approval
from agent.values.fingerprint import Fingerprint, tell
from agent.values.verdicts import Outcome
from detector.errors import InputError
from detector.files import written_whole
from flawgate.app.assembly.from_settings import load_cell
from flawgate.app.assembly.programs import Engines


def give_approval(
    config: Path, report: Path, approver: str, known_bad: str, waiver: str | None
) -> Approval:
    """Approve whichever of a cell's recipes the report is of, and keep a copy of the report."""
    if not approver:
        raise InputError("--by: give the name of who approves")
    conclusion = read_conclusion(report, content := report.read_bytes())
    settings, cell = load_cell(config)
    fingerprint, data_dir = Fingerprint(conclusion.setup), config.parent / settings.data_dir
    own = Engines(settings.device).open_programs(cell).fingerprints()
    if fingerprint not in own:
        changes = tell(min((one.changes_from(fingerprint) for one in own), key=len))
        mend = "qualify the cell's own recordings, or images with --cell"
        raise InputError(f"{report}: is of another set-up, since which {changes}; {mend}")
    if not (conclusion.demonstrated or waiver):
        raise InputError(f'{report}: says "not demonstrated"; add parts, or say why with --waiver')
    digest = hashlib.sha256(content).hexdigest()
    copy = f"reports/{digest[:16]}.html"
    approval = Approval(
        fingerprint, approver, copy, digest, conclusion.demonstrated, waiver, known_bad
    )
    try:
        _require_check(data_dir, settings.name, approval)
        with written_whole(data_dir / copy) as partial:
            partial.write_bytes(content)
        with open_log(data_dir) as engine:
            log = SqlLog(
                engine, data_dir, cell=settings.name, mode=settings.mode, fingerprint=fingerprint
            )
            log.append([approval])
    except LogError as error:
        raise InputError(f"{data_dir}: the log takes no approval: {error}") from error
    return approval


def _require_check(data_dir: Path, cell: str, approval: Approval) -> None:
    check = failure = None
    if default_path(data_dir).exists():
        with read_log(data_dir) as engine:
            approval_store = SqlApprovalStore(engine, cell)
            check = approval_store.last_check(approval.fingerprint, approval.known_bad)
            failure = check and approval_store.failure_after(check)
    if not check:
        raise InputError(
            f"--known-bad: this set-up has not judged {approval.known_bad!r} through the cell's "
            "own source; send that part in shadow or assisted mode"
        )
    if check.decision != Outcome.REJECT:
        raise InputError(
            f'--known-bad: {approval.known_bad!r} last got "{check.decision}", and no reject'
        )
    if failure:
        raise InputError(
            f"--known-bad: the check with {failure.part_id!r} has failed since "
            f"{approval.known_bad!r} was rejected; send that part again"
        )
