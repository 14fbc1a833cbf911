"""A cell's data folder, opened for the line."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from adapters.store.approval_store import SqlApprovalStore
from adapters.store.database import open_log, plant_database, read_log, sole_use_of
from adapters.store.evidence_collector import EvidenceCollector
from adapters.store.evidence_store import EvidenceStore
from adapters.store.forwarding import forwarding
from adapters.store.log import SqlLog
from adapters.store.open_parts import open_parts_in
from agent.values.fingerprint import Fingerprint
from flawgate.app.settings import CellSettings


class Storage(NamedTuple):
    """What the line gets of it."""

    log: SqlLog
    evidence: EvidenceCollector
    approvals: SqlApprovalStore
    others: dict[str, Callable[[], bool]]
    """Says whether any plant database takes the records."""


@contextmanager
def open_storage(
    settings: CellSettings, folder: Path, fingerprint: Fingerprint
) -> Iterator[Storage]:
    """Open the log, the evidence and the approvals, and forward to any plant database meanwhile."""
    plant = plant_database(settings.database.get_secret_value()) if settings.database else None
    (data_dir := folder / settings.data_dir).mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(sole_use_of(data_dir))
        writer = stack.enter_context(open_log(data_dir))
        reader = stack.enter_context(read_log(data_dir))
        cell, mode = settings.name, settings.mode
        parts = stack.enter_context(open_parts_in(data_dir))
        log = SqlLog(
            writer, data_dir, cell=cell, mode=mode, fingerprint=fingerprint, open_parts=parts
        )
        others = {"plant": stack.enter_context(forwarding(reader, plant))} if plant else {}
        store = EvidenceStore(reader, data_dir, round(1e9 * settings.evidence.budget_gb))
        collector = EvidenceCollector(store, settings.evidence, settings.polarity)
        yield Storage(log, collector, SqlApprovalStore(reader, cell), others)
