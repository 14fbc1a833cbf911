"""The demo's cell: the real agent between a simulated panel and a simulated PLC."""

import asyncio
import logging
import secrets
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from adapters.sim.conveyor import SimulatedPart
from adapters.sim.rig import Rig, simulated_rig
from adapters.system.stop_signals import on_stop_signal
from adapters.web.roles import DEMO_USER
from adapters.web.settings import WebSettings
from agent.line import lifecycle
from agent.rules.recipe import Recipe
from agent.values.verdicts import Mode, Verdict
from detector.choices import Device, Polarity
from detector.errors import InputError
from flawgate.app.run_line import open_line
from flawgate.app.settings import CellSettings
from flawgate.commissioning.demo_summary import Summary

logger = logging.getLogger(__name__)

# Generous, since the demo must not fault a user's largest image on a slow PC.
_DEADLINE_S = 20.0


@dataclass(frozen=True)
class Demo:
    """Sends parts down the line one after another."""

    data_dir: Path
    model: str
    recipe: Path | None
    polarity: Polarity
    pixel_mm: float | None
    device: Device
    record: Path | None
    port: int | None
    on_verdict: Callable[[Verdict], None]

    async def run(self, parts: Iterator[SimulatedPart], pace_s: float) -> Summary:
        """Run until the parts are used up or a signal comes, pausing `pace_s` after each."""
        summary, stopping = Summary(self.data_dir, f"demo-{uuid.uuid4().hex[:8]}"), asyncio.Event()
        recipe = Recipe.load(self.recipe) if self.recipe else None
        if recipe and len(recipe.views) > 1:
            raise InputError(f"{self.recipe}: the demo has one view a part; try inspect --view")
        async with simulated_rig(
            timeout_s=_DEADLINE_S + 1, recipe=recipe.number if recipe else 1
        ) as rig:
            settings = self._settings(rig, summary.cell)
            password = secrets.token_urlsafe(9)
            arguments = settings, Path(), self.on_verdict, None, self.record
            cell = open_line(*arguments, simulated=True, demo_password=password)
            with cell as pipeline, on_stop_signal(stopping.set):
                logger.info(
                    'sign in there as "%s", for this run only with: %s', DEMO_USER, password
                )
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(lifecycle.run(pipeline))
                    while part := await asyncio.to_thread(next, parts, None):
                        await rig.plc.until(lambda: rig.plc.ready or stopping.is_set())
                        if stopping.is_set():
                            break
                        summary.add(part, await rig.inspect(part))
                        await asyncio.sleep(pace_s)
                    pipeline.stop()
        return summary

    def _settings(self, rig: Rig, name: str) -> CellSettings:
        # Not read from the environment, whose variables may point at a real PLC or database.
        return CellSettings.model_construct(
            name=name,
            mode=Mode.AUTOMATIC,
            polarity=self.polarity,
            pixel_mm=self.pixel_mm,
            model=self.model,
            recipe=(self.recipe,) if self.recipe else (),
            device=self.device,
            deadline_ms=1000 * _DEADLINE_S,
            data_dir=self.data_dir,
            source=(rig.feed.settings,),
            plc=rig.settings,
            web=WebSettings(port=self.port),
        )
