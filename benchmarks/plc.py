"""Time from a verdict to the PLC's confirmation of the write that makes it valid.

The real handshake runs against `flawgate simulate plc`, in another process, at 50 parts a second.
Each verdict falls at a random moment of the polling.
"""

import asyncio
import random
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from adapters.plc.handshake import Handshake
from adapters.plc.signals import ToPlc
from adapters.sim.rig import free_port
from agent.values.health import Status
from agent.values.verdicts import Mode, Verdict
from benchmarks.line import PROGRAM
from flawgate.app.assembly.links import open_link
from flawgate.app.settings import load_settings

PARTS, RATE = 1500, 50
CELL = """polarity = "voids-bright"
model = "weld"
deadline_ms = 1000
source = {{type = "zeromq", address = "tcp://127.0.0.1:1"}}
plc = {{type = "{protocol}", host = "127.0.0.1", port = {port}{more}}}
"""


class Line:
    """Accepts each part a few milliseconds after its trigger."""

    def __init__(self, settings):
        self.decided_at, self.delays_s, self.exposed = {}, [], 0
        self.tasks, self.random = asyncio.TaskGroup(), random.Random(0)
        link = open_link(settings, trace=self.note)
        self.handshake = Handshake(
            link, recipes={1: ["main"]}, mode=Mode.AUTOMATIC, poll_s=settings.poll_ms / 1000
        )

    def status(self):
        return Status(None, self.exposed)

    def choose(self, recipe):
        pass

    def trigger(self, trigger):
        self.exposed = trigger.sequence
        self.tasks.create_task(self.decide(trigger))

    async def decide(self, trigger):
        await asyncio.sleep(self.random.uniform(0.005, 0.015))
        self.decided_at[trigger.sequence] = now = time.monotonic()
        await self.handshake.deliver(
            Verdict(trigger.part_id, (), now + 1, trigger=trigger.sequence)
        )

    def note(self, block):
        if isinstance(block, ToPlc) and block.valid and block.result_trigger in self.decided_at:
            self.delays_s.append(time.monotonic() - self.decided_at.pop(block.result_trigger))

    async def run(self):
        async with self.tasks:
            serving = self.tasks.create_task(self.handshake.serve(self))
            while not self.delays_s:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            began_at = time.monotonic()
            while len(self.delays_s) <= PARTS:  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            serving.cancel()
            return (len(self.delays_s) - 1) / (time.monotonic() - began_at)


def main():
    """Print a table."""
    print("protocol     parts/s  ms, p50    p99   most")
    for protocol in ("modbus", "opcua", "s7", "ethernet-ip"):
        with tempfile.TemporaryDirectory() as folder:
            more = ', security = "none"' * (protocol == "opcua")
            config = Path(folder, "cell.toml")
            config.write_text(CELL.format(protocol=protocol, port=free_port(), more=more))
            command = [PROGRAM, "simulate", "plc", config, "--rate", str(RATE)]
            with subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            ) as plc:
                plc.stderr.readline()
                rate = asyncio.run((line := Line(load_settings(config).plc)).run())
                plc.terminate()
        p50, p99, most = np.percentile(line.delays_s, [50, 99, 100]) * 1000
        print(f"{protocol:11}  {rate:7.1f}  {p50:7.2f}  {p99:5.2f}  {most:5.2f}")


if __name__ == "__main__":
    main()
