"""The line's tasks. An error in one stops the line in order, so that open parts get a verdict."""

import asyncio
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager


class Tasks:
    """One `TaskGroup`, whose first error is raised only after the stop."""

    def __init__(self) -> None:
        self.group, self.stopping = asyncio.TaskGroup(), asyncio.Event()
        self.errors: list[Exception] = []

    def start(self, work: Awaitable[None]) -> asyncio.Task[None]:
        """Run something beside the rest."""

        async def guarded() -> None:
            with self.stopping_on_error():
                await work

        return self.group.create_task(guarded())

    @contextmanager
    def stopping_on_error(self) -> Iterator[None]:
        """Turn an error into a request to stop."""
        try:
            yield
        except Exception as error:  # noqa: BLE001 - the lifecycle raises it
            self.errors.append(error)
            self.stopping.set()
