"""The real agent between a simulated PLC and panel, over real sockets."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass

from sqlalchemy import create_engine, text

from adapters.plc.signals import Command
from adapters.sim.rig import Rig, simulated_rig
from agent.line import lifecycle
from agent.line.pipeline import Pipeline
from detector.runtime.engines.cpu import OpenVinoEngine
from flawgate.app.run_line import open_line
from flawgate.app.settings import CellSettings
from tests.conftest import SOUND


async def eventually(condition):
    async with asyncio.timeout(20):
        while not (result := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.005)
    return result


def query(url, sql):
    engine = create_engine(url)
    try:
        with engine.connect() as connection:
            return connection.execute(text(sql)).all()
    finally:
        engine.dispose()


@dataclass
class Cell:
    rig: Rig
    pipeline: Pipeline
    engine: OpenVinoEngine
    settings: CellSettings
    url: str
    finished: list

    async def send_part(self, part_id, *frames):
        """Trigger each view and send its frame, or lose it if it is None. Returns the passage."""
        plc, views = self.rig.plc, self.settings.views or ["main"]
        await eventually(lambda: plc.ready)
        for number, (view, pixels) in enumerate(
            zip(views, frames or [SOUND] * len(views), strict=True), 1
        ):
            command = Command.LAST_VIEW if number == len(views) else Command.VIEW
            if number == 1:
                passage = await plc.start_part(part_id, number, command)
            else:
                await plc.trigger(part_id, number, command)
            if pixels is None:
                self.rig.feed.lose()
            else:
                await self.rig.feed.send(part_id, pixels, view=view)
        return passage

    async def gate_for(self, part_id, *frames):
        return (await (await self.send_part(part_id, *frames))).gate

    def records(self):
        return query(self.url, "SELECT * FROM verdicts ORDER BY decided_at")

    def record_of(self, part_id):
        [row] = [row for row in self.records() if row.part_id == part_id]
        return row


@asynccontextmanager
async def running_agent(rig, folder, *, record=None, simulated=True, **overrides):
    keys = {
        "mode": "automatic",
        "polarity": "voids-bright",
        "model": "weld",
        "device": "cpu",
        "deadline_ms": 5000,
        "frame_shape": SOUND.shape,
        "web": {"enabled": False},
        "source": rig.feed.settings,
        "plc": rig.settings.model_copy(update={"timeout_ms": 3000}),
    }
    settings, finished = CellSettings(**keys | overrides), []
    url = f"sqlite:///{folder}/data/flawgate.db"
    with open_line(
        settings, folder, finished.append, None, record, simulated=simulated
    ) as pipeline:
        running = asyncio.create_task(lifecycle.run(pipeline))
        try:
            engine = next(iter(pipeline.programs.find(None).inspectors.values())).methods[0].engine
            yield Cell(rig, pipeline, engine, settings, url, finished)
        finally:
            pipeline.stop()
            await running


@asynccontextmanager
async def running_cell(folder, **overrides):
    async with simulated_rig(timeout_s=8) as rig, running_agent(rig, folder, **overrides) as cell:
        yield cell
