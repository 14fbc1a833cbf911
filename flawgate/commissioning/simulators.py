"""A cell's PLC or its panel, simulated alone, so that the other half can be commissioned."""

import asyncio
import itertools
import logging
import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, closing
from functools import partial
from pathlib import Path

import numpy as np

from adapters.plc.link import Link
from adapters.plc.settings import AnyPlc
from adapters.plc.signals import Command, FromPlc
from adapters.plc.trace import Trace
from adapters.plc.transport import LinkError
from adapters.sim.feed import Feed
from adapters.sim.pictures import Truth, picture
from adapters.sim.plc import Passage, SimulatedPlc
from adapters.sources.settings import ZeroMqSettings
from agent.values.verdicts import SIMULATED
from detector.choices import Polarity
from detector.errors import InputError
from flawgate.app.assembly.from_settings import load_cell
from flawgate.app.assembly.links import open_link, open_memory
from flawgate.app.assembly.recipes import LoadedRecipe

logger = logging.getLogger(__name__)

_MARGIN = 1.2  # of the PLC's time limit over the deadline
_TRUTHS = Truth.SOUND, Truth.SOUND, Truth.FLAWED
_RETRY_S = 0.5

type _OnGate = Callable[[str, Passage], None]


class Simulators:
    """Each behaves as the cell's settings expect of the real one."""

    def __init__(self, config: Path, parts: int | None, rate: float) -> None:
        self._config, self._parts, self._pause_s = config, parts, 1 / rate
        self._cell, loaded = load_cell(config)
        self._recipes = {one.number: one for one in loaded.recipes}
        self._average = loaded.sources[0].conditioner().average

    async def plc(self, recipe: int | None, trace: Trace | None, on_gate: _OnGate) -> None:
        """Trigger each view of a part whenever the agent is ready."""
        if not (settings := self._cell.plc):
            raise InputError(f"{self._config}: has no [plc] section")
        if (recipe := recipe or next(iter(self._recipes))) not in self._recipes:
            raise InputError(f"{self._config}: has no recipe {recipe}")
        plc = SimulatedPlc(timeout_s=_MARGIN * self._cell.deadline_ms / 1000, recipe=recipe)
        try:
            async with plc.running(open_memory(settings, trace)):
                logger.info("serving %s at %s:%d", settings.type, settings.host, settings.port)
                await self._convey(plc, len(self._recipes[recipe].models), on_gate)
        except LinkError as error:
            mend = "set FLAWGATE_PLC__HOST and FLAWGATE_PLC__PORT to a free address of this machine"
            is_address = "listen" in str(error) or isinstance(error.__cause__, OSError)
            mend = f"{mend}, for the agent too" if is_address else "check the [plc] section"
            raise InputError(f"cannot serve at {error}; {mend}") from error

    async def source(
        self, trace: Trace | None, on_view: Callable[..., None], *, line_is_empty: bool
    ) -> None:
        """Answer the PLC's triggers, or with no PLC send parts at the set rate."""
        (only, *others), plc = self._cell.source, self._cell.plc
        if others or not (isinstance(only, ZeroMqSettings) and only.format == "flawgate"):
            problem = "only one ZeroMQ source in Flawgate's format can be simulated"
            raise InputError(f"{self._config}: {problem}")
        if plc and not line_is_empty:
            raise InputError(
                "simulated frames could open the gate for real parts; "
                "make sure that there are none, and give --line-is-empty"
            )
        rng, numbers, count = np.random.default_rng(), dict[str, int](), self._average
        views = self._triggered(plc, trace) if plc else self._unasked()
        with closing(Feed(only)) as feed:
            logger.info("sending at %s", only.address)
            async with aclosing(views):
                async for part_id, recipe, view in views:
                    number = numbers.setdefault(part_id, len(numbers))
                    truth, shape = _TRUTHS[number % 3], recipe.judge.settings[view].layout.shape
                    for index in range(count):
                        pixels = picture(rng, truth, shape or self._cell.frame_shape)
                        pixels = ~pixels if self._cell.polarity is Polarity.VOIDS_DARK else pixels
                        keys = {"view": view, "index": index, "last": index + 1 == count}
                        keys |= {"recipe": recipe.number, "origin": SIMULATED}
                        await feed.send(part_id, pixels, **keys)
                    on_view(part_id, view, truth)
                    if number + 1 == self._parts and view == list(recipe.models)[-1]:
                        break
            await asyncio.sleep(_RETRY_S)  # for the last frames to leave

    async def _convey(self, plc: SimulatedPlc, views: int, on_gate: _OnGate) -> None:
        async def tell(part_id: str, passage: asyncio.Future[Passage]) -> None:
            on_gate(part_id, await passage)

        def may_move(passage: asyncio.Future[Passage]) -> bool:
            return passage.done() or plc.inputs.exposed == plc.outputs.trigger

        async with asyncio.TaskGroup() as tasks:
            async for part_id in self._ids():
                await plc.until(lambda: plc.ready)
                for view in range(1, views + 1):
                    command = Command.LAST_VIEW if view == views else Command.VIEW
                    if view == 1:
                        passage = await plc.start_part(part_id, view, command)
                        tasks.create_task(tell(part_id, passage))
                    else:
                        await plc.trigger(part_id, view, command)
                    await plc.until(partial(may_move, passage))
        await asyncio.sleep(0.1)  # for the last acknowledgement to be read

    async def _ids(self) -> AsyncIterator[str]:
        run, now = secrets.token_hex(2), asyncio.get_running_loop().time
        due_at = now()
        for number in itertools.islice(itertools.count(1), self._parts):
            yield f"SIM-{run}-{number:05}"
            due_at = max(due_at + self._pause_s, now())
            await asyncio.sleep(due_at - now())

    async def _unasked(self) -> AsyncGenerator[tuple[str, LoadedRecipe, str]]:
        recipe = next(iter(self._recipes.values()))
        async for part_id in self._ids():
            for view in recipe.models:
                yield part_id, recipe, view

    async def _triggered(
        self, settings: AnyPlc, trace: Trace | None
    ) -> AsyncGenerator[tuple[str, LoadedRecipe, str]]:
        link, last, said = open_link(settings, self._config.parent, trace), None, False
        try:
            while True:
                try:
                    seen = await link.read(FromPlc)
                except LinkError:
                    await link.close()
                    said = await _reconnect(link, said)
                    continue
                recipe = self._recipes.get(seen.recipe)
                is_new, last = last not in (None, seen.trigger), seen.trigger
                if is_new and recipe and seen.command in (Command.VIEW, Command.LAST_VIEW):
                    for view in list(recipe.models)[max(0, seen.view - 1) : seen.view]:
                        yield seen.part_id.decode(errors="replace"), recipe, view
                await asyncio.sleep(settings.poll_ms / 4000)
        finally:
            await link.close()


async def _reconnect(link: Link, said: bool) -> bool:
    try:
        await link.connect()
    except LinkError as error:
        if not said:
            logger.error("no link to the PLC, still trying: %s", error)
        await asyncio.sleep(_RETRY_S)
        return True
    return False
