"""The agent's process, as the drill handles it."""

import asyncio
import os
import signal
import sys
from collections.abc import Mapping
from pathlib import Path

from detector.errors import InputError

# `flawgate run` for a simulated cell, in which a signal makes the engine hang or go on.
_PROGRAM = """
import functools, signal, threading
from flawgate.app import run_line
from flawgate.cli.main import main
from detector.runtime.detector import Detector

working, collect = threading.Event(), Detector.collect
working.set()
signal.signal(signal.SIGUSR1, lambda *_: working.clear())
signal.signal(signal.SIGUSR2, lambda *_: working.set())
Detector.collect = lambda self: working.wait() and collect(self)
run_line.open_line = functools.partial(run_line.open_line, simulated=True)
main()
"""


class AgentProcess:
    """Its messages go to agent.log, beside its settings."""

    _process: asyncio.subprocess.Process

    def __init__(self, config: Path, variables: Mapping[str, str]) -> None:
        self._variables = dict(variables)
        self._config, self._log = config, config.with_name("agent.log")

    async def start(self) -> None:
        """Run it, with none of the variables that could point it at a real PLC or database."""
        environment = {k: v for k, v in os.environ.items() if not k.startswith("FLAWGATE_")}
        with self._log.open("ab") as log:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-c", _PROGRAM, "run", self._config.name),
                cwd=self._config.parent,
                env=environment | self._variables,
                stdout=log,
                stderr=log,
            )

    @property
    def pid(self) -> int:
        """That of its present process."""
        return self._process.pid

    def check(self) -> None:
        """Say so if it has ended by itself."""
        if self._process.returncode not in (None, 0, -signal.SIGKILL):
            last = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"the agent under drill has ended: {last}")

    def send(self, name: str) -> None:
        """Send a signal, such as "STOP"."""
        self._process.send_signal(signal.Signals[f"SIG{name}"])

    async def end(self, name: str) -> None:
        """Send a signal that ends it, and wait."""
        if self._process.returncode is None:
            self.send(name)
        await self._process.wait()
