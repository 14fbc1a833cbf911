"""The drill's cell, made to run for long on a small disk of its own, with a clock that can jump."""

import asyncio
import os
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import zmq

from adapters.plc.signals import Command
from adapters.sim.pictures import Truth, picture
from flawgate.commissioning.drill.cell import DrillCell, Sent

MIX = {Truth.SOUND: 88, Truth.FLAWED: 7, Truth.BORDERLINE: 1, Truth.TUBE_OFF: 3, Truth.UNSEEN: 1}
SETTINGS = {
    "plc.poll_ms": 1,
    "queue_mb": 32,
    "evidence.memory_mb": 32,
    "evidence.budget_gb": 0.4,
    "web.enabled": True,
    "web.port": 0,
}


class SoakCell(DrillCell):
    """A conveyor sends parts at one rate, ready or not, while faults come from the side."""

    def __init__(self, folder, *parts, rate, seed):
        self.clock_step_s = np.memmap(folder / "clock", np.int64, "w+", shape=1)
        source, library = Path(__file__).with_name("clock.c"), folder / "clock.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
        variables = {"LD_PRELOAD": str(library), "CLOCK_STEP": str(folder / "clock")}
        super().__init__(folder, *parts, keys=SETTINGS, variables=variables)
        self.rate, self.rng = rate, np.random.default_rng(seed)
        self.frames_a_part, self.has_panel, self.is_calm = 1, True, False
        self.acknowledged, self.calm, self.rows, self.truths = set(), set(), set(), {}
        self._pictures = {truth: [picture(self.rng, truth) for _ in range(9)] for truth in MIX}
        self._read = 0

    async def convey(self, beats):
        """Send a part for each of some beats."""
        due, shares = time.monotonic(), np.divide(list(MIX.values()), 100)
        for _ in beats:
            number = len(self.sent)
            due = max(due + 1 / self.rate, time.monotonic() - 0.02)
            await asyncio.sleep(due - time.monotonic())
            await self.until(lambda: True)
            truth, own = list(MIX)[self.rng.choice(len(MIX), p=shares)], f"P{number:07}"
            self.truths[own] = truth
            was_calm, last = self.is_calm, self.plc.outputs.trigger
            passage = await self.plc.start_part(own, 1, Command.LAST_VIEW)
            self.sent.append(sent := Sent(own, truth is Truth.SOUND, passage))
            if last != self.plc.outputs.trigger == self.plc.inputs.trigger_ack != 0:
                self.acknowledged.add(own)
            if was_calm and truth is not Truth.UNSEEN:
                self.calm.add(own)
            if truth is not Truth.UNSEEN and self.has_panel:
                await self._film(sent, self._pictures[truth][number % 9])
            else:
                sent.may_pass = False

    async def _film(self, sent, pixels):
        count = self.frames_a_part
        frame = np.tile(pixels, (2, 2)) if count > 1 else pixels
        for index in range(count):
            # A send that is cancelled may have gone out all the same, so ask for room first.
            if not await self.feed.socket.poll(50, zmq.POLLOUT):
                sent.may_pass = False
                return
            await self.feed.send(sent.id, frame, index=index, last=index == count - 1)

    def children(self):
        """List the agent's processes."""
        tasks = Path(f"/proc/{self.agent.pid}/task").glob("*/children")
        return [int(pid) for task in tasks for pid in task.read_text().split()]

    def usage(self):
        """Give the agent's resident megabytes, its open files, and its threads."""
        own = Path(f"/proc/{self.agent.pid}")
        pages = int((own / "statm").read_text().split()[1])
        counts = (len(list((own / name).iterdir())) for name in ("fd", "task"))
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6, *counts

    def query(self, statement, *values):
        """Read the log."""
        with closing(sqlite3.connect(self.database, timeout=10)) as log:
            return log.execute(statement, values).fetchall()

    def remember_rows(self):
        """Note what is committed by now, all of which must be there in the end."""
        new = self.query("SELECT number, digest FROM chain WHERE number > ?", self._read)
        self._read = max([self._read, *(number for number, _ in new)])
        self.rows.update(digest for _, digest in new)
