"""The cell under drill: its conveyor, its cables, and the truth about each part."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from adapters.plc.link import Link
from adapters.plc.settings import AnyPlc
from adapters.plc.signals import Command
from adapters.sim.feed import Feed
from adapters.sim.pictures import RECIPE, STRICT_PX, Truth, picture
from adapters.sim.plc import Passage, SimulatedPlc
from adapters.sim.relay import Relay
from flawgate.commissioning.drill.agent_process import AgentProcess

DEADLINE_S, TIMEOUT_S = 0.6, 0.8
STRICT, LAX = 1, 2

_MIX = *[Truth.SOUND] * 3, Truth.FLAWED, Truth.SOUND, Truth.BORDERLINE, Truth.TUBE_OFF, Truth.UNSEEN
_PACE_S = 0.04


@dataclass
class Sent:
    """A part that went down the line."""

    id: str
    may_pass: bool
    passage: asyncio.Future[Passage]


class DrillCell:
    """The agent reaches the PLC through a relay."""

    def __init__(
        self,
        folder: Path,
        settings: AnyPlc,
        memory: Link,
        plc: SimulatedPlc,
        keys: Mapping[str, object] | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        """`keys` are further settings, and `variables` go into the agent's environment."""
        self._keys = dict(keys or {})
        self.plc, self._memory, self._settings = plc, memory, settings
        self.relay = Relay(settings.port)
        self.agent = AgentProcess(folder / "cell.toml", variables or {})
        self.database = folder / "data/flawgate.db"
        self.sent: list[Sent] = []
        self._folder, self.feed, self._power = folder, Feed(), contextlib.AsyncExitStack()
        self._rng, self._numbers = np.random.default_rng(0), itertools.count(1)
        self._mix = itertools.cycle(_MIX)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Start everything, and leave nothing behind."""
        async with contextlib.AsyncExitStack() as stack:
            stack.callback(lambda: self.feed.close())
            await stack.enter_async_context(self._power)
            await self.power_on()
            await self.relay.start()
            stack.push_async_callback(self.relay.close)
            self._write_settings()
            await self.agent.start()
            stack.push_async_callback(self.agent.end, "KILL")
            yield

    async def power_on(self) -> None:
        """Start the PLC, with an empty memory."""
        await self._power.enter_async_context(self.plc.running(self._memory))

    async def power_off(self) -> None:
        """Stop the PLC. The parts in the cell are diverted."""
        await self.relay.cut()
        await self._power.aclose()

    async def trigger(self, truth: Truth, part_id: str | None = None) -> Sent:
        """Send a part in, ready or not, and wait for the trigger's acknowledgement."""
        part_id = part_id or f"P{next(self._numbers):05}"
        sent = Sent(
            part_id, truth is Truth.SOUND, await self.plc.start_part(part_id, 1, Command.LAST_VIEW)
        )
        self.sent.append(sent)
        return sent

    async def expose(self, sent: Sent, truth: Truth) -> Sent:
        """Send a part's frame. If no agent is there to take it, it is lost."""
        if truth is not Truth.UNSEEN:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.feed.send(sent.id, picture(self._rng, truth)), _PACE_S)
        return sent

    async def send(self, truth: Truth, part_id: str | None = None) -> Sent:
        """Trigger a part and send its frame."""
        return await self.expose(await self.trigger(truth, part_id), truth)

    async def traffic(self, seconds: float) -> None:
        """Keep parts of every kind coming, several in flight, heedless of the ready signal."""
        end = asyncio.get_running_loop().time() + seconds
        while asyncio.get_running_loop().time() < end:
            await self.send(next(self._mix))
            await asyncio.sleep(_PACE_S)

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for a scan after which something holds, or the agent's end."""
        await self.plc.until(lambda: self.agent.check() or condition())  # type: ignore[func-returns-value]

    def set(self, **signals: int) -> None:
        """Change the PLC's outputs behind its program's back."""
        self.plc.outputs = self.plc.outputs._replace(**signals)  # type: ignore[arg-type]

    def _write_settings(self) -> None:
        for name, number, length_px in (("strict", STRICT, STRICT_PX), ("lax", LAX, 999)):
            text = RECIPE.format(name=name, number=number, length_px=length_px)
            (self._folder / f"{name}.toml").write_text(text)
        plc = self._settings.model_dump(exclude_unset=True) | {"port": self.relay.port}
        keys = (
            {
                "name": "drill",
                "mode": "automatic",
                "polarity": "voids-bright",
                "model": "weld",
                "device": "cpu",
                "recipe": ["strict.toml", "lax.toml"],
                "frame_shape": picture(self._rng, Truth.SOUND).shape,
                "deadline_ms": 1000 * DEADLINE_S,
                "web.enabled": False,
                "source.type": "zeromq",
                "source.address": self.feed.settings.address,
            }
            | {f"plc.{key}": value for key, value in plc.items()}
            | self._keys
        )
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        (self._folder / "cell.toml").write_text("".join(lines))
