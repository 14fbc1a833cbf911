"""A cell's data folder, opened for the line."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from adapters.cli.settings import CellSettings
from adapters.store.database import open_log, plant_database, read_log
from adapters.store.forwarding import forwarding
from adapters.store.keeper import Keeper
from adapters.store.log import SqlLog
from adapters.store.register import SqlRegister
from adapters.store.shelf import Shelf
from agent.fingerprint import Fingerprint


@contextmanager
def open_storage(
    settings: CellSettings, folder: Path, fingerprint: Fingerprint
) -> Iterator[tuple[SqlLog, Keeper, SqlRegister]]:
    """Open the log, the evidence and the approvals, and forward to any plant database meanwhile."""
    plant = plant_database(settings.database.get_secret_value()) if settings.database else None
    (data_dir := folder / settings.data_dir).mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        writer = stack.enter_context(open_log(data_dir))
        reader = stack.enter_context(read_log(data_dir))
        log = SqlLog(
            writer, data_dir, cell=settings.name, mode=settings.mode, fingerprint=fingerprint
        )
        if plant:
            stack.enter_context(forwarding(reader, plant))
        shelf = Shelf(reader, data_dir, round(1e9 * settings.evidence.budget_gb))
        keeper = Keeper(shelf, settings.evidence, settings.polarity)
        yield log, keeper, SqlRegister(reader, settings.name)
