"""Processes that the line starts, and talks to through a pipe."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from types import ModuleType

_SPAWNING = threading.Lock()


def start_child(name: str, main: Callable[[Connection], None]) -> tuple[BaseProcess, Connection]:
    """Run a function in a fresh interpreter. It must end when its pipe does."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run, args=(main, theirs), name=name, daemon=True)
    # Spawning would run a user's script once more in the child, and open their panel twice.
    with _SPAWNING:
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            process.start()
        finally:
            sys.modules["__main__"] = script
    theirs.close()
    return process, ours


def _run(main: Callable[[Connection], None], parent: Connection) -> None:
    # A signal to the whole group must leave the line time to finish its parts.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    os.dup2(2, 1)  # what a library prints must not land in a command's JSON
    main(parent)
