"""`flawgate approve`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from flawgate.cli import options


def approve(
    config: options.Config,
    report: Annotated[Path, Option(help="From flawgate qualify, on this very set-up.")],
    by: Annotated[str, Option(help="The name of who approves.")],
    known_bad: Annotated[
        str, Option(help="The id of a bad part that this set-up has rejected in this cell.")
    ],
    waiver: Annotated[
        str | None, Option(help='Why it is approved although the report says "not demonstrated".')
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Record that a cell's set-up may work the gate in automatic mode.

    Example: flawgate approve cell.toml --report report.html --by NAME --known-bad MASTER-1
    """
    from flawgate.app.validation.approve import give_approval
    from flawgate.cli.printing import show

    approval = give_approval(config, report, by.strip(), known_bad, (waiver or "").strip() or None)
    digest, how = approval.fingerprint.digest, ", with a waiver" * bool(approval.waiver)
    told = vars(approval) | {"fingerprint": digest}
    line = f"Fingerprint {digest[:12]} is approved by {approval.approver}{how}."
    show(told, [line], as_json)
