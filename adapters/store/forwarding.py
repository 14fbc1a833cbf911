"""Copying a cell's log to the plant's database, in order and exactly once."""

import bisect
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine, select
from sqlalchemy.exc import SQLAlchemyError

from adapters.store.chain import batches_after, head
from adapters.store.database import describe, insert_new, migrate
from adapters.store.schema import chain
from detector.errors import InputError

logger = logging.getLogger(__name__)

_PAUSE_S, _LAST_S = 0.5, 5.0


@contextmanager
def forwarding(local: Engine, plant: Engine) -> Iterator[Callable[[], bool]]:
    """Forward on a thread, and once more at the end. It gives a way to ask whether that works."""
    forwarder = _Forwarder(local, plant)
    (thread := threading.Thread(target=forwarder.run, name="forwarding", daemon=True)).start()
    try:
        yield lambda: not forwarder.failure
    finally:
        forwarder.stop.set()
        thread.join(_LAST_S)
        if thread.is_alive() or forwarder.failure:
            logger.warning("the plant's database gets the remaining records at the next start")


class _Forwarder:
    """It keeps no mark of its own. The plant's copy of the chain says how far it has come."""

    def __init__(self, local: Engine, plant: Engine) -> None:
        self._local, self._plant, self.stop = local, plant, threading.Event()
        self._sent: int | None = None
        self.failure: str | None = None

    def run(self) -> None:
        while not self.stop.is_set():
            self._try()
            self.stop.wait(_PAUSE_S)
        self._try()
        self._plant.dispose()

    def _try(self) -> None:
        try:
            self._catch_up()
        except (SQLAlchemyError, InputError) as error:
            if not self.failure:
                logger.error("the plant's database is down, and records wait: %s", describe(error))
            self._sent, self.failure = None, describe(error)
        else:
            if self.failure:
                logger.info("the plant's database is back, and up to date")
            self.failure = None

    def _catch_up(self) -> None:
        if self._sent is None:
            migrate(self._plant)
        with self._local.connect() as local:
            if self._sent == head(local)[0]:
                return
            if self._sent is None or not self._has(local, self._sent):  # restored from a backup?
                numbers = range(1, head(local)[0] + 1)
                self._sent = bisect.bisect(numbers, False, key=lambda n: not self._has(local, n))
            for rows in batches_after(local, self._sent):
                with self._plant.begin() as plant:
                    insert_new(plant, rows)
                self._sent = rows["chain"][-1]["number"]
                local.rollback()  # a long snapshot would let the write-ahead log grow

    def _has(self, local: Connection, number: int) -> bool:
        digest = local.scalar(select(chain.c.digest).where(chain.c.number == number))
        with self._plant.connect() as plant:
            return bool(
                plant.scalar(select(chain.c.number).filter_by(number=number, digest=digest))
            )
