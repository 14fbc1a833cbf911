"""A real cell with its web process, and a client for it."""

import asyncio
import multiprocessing
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import numpy as np

from adapters.web.accounts import Account, Accounts
from adapters.web.roles import Role
from tests.adapters.cell import Cell, eventually, query, running_cell
from tests.conftest import POROUS, SOUND
from tests.servers import free_port

PASSWORD = "correct hörse"
ACCOUNTS = {role.value: Account.of(role, PASSWORD) for role in Role}
RECIPE = """# Written by the Level III.
name = "plate"
review_band = "40 %"

[[rules]]
name = "pores"
clause = "4.2"
classes = ["porosity"]
max_length = "1.2 mm"  # from the drawing

[[rules]]
classes = ["crack", "lack_of_fusion", "lack_of_penetration", "slag_inclusion"]
"""

_Y, _X = np.indices(SOUND.shape) + 0.5
PICTURES = {
    "accept": SOUND,
    "review": POROUS,
    "reject": (SOUND + 500 * (np.hypot(_X - 200, _Y - 130) <= 11)).astype(np.uint16),
    "fault": np.full_like(SOUND, 100),
}


def as_(role):
    return {"Authorization": aiohttp.encode_basic_auth(role, PASSWORD)}


def web_process():
    return next((p for p in multiprocessing.active_children() if p.name == "station"), None)


@dataclass
class Station:
    cell: Cell
    folder: Path
    address: str
    client: aiohttp.ClientSession

    async def send(self, part_id, verdict):
        """Send a part that gets this verdict, and give its inspection's id."""
        count = len(self.cell.finished)
        await self.cell.gate_for(part_id, PICTURES[verdict])
        [sent] = await eventually(lambda: self.cell.finished[count:])
        assert sent.outcome == verdict
        kept = f"SELECT 1 FROM evidence WHERE inspection_id = '{sent.id}'"
        await eventually(lambda: verdict == "accept" or self.sql(kept))
        return sent.id

    def sql(self, statement):
        return query(self.cell.url, statement)

    async def ask(self, method, path, status=200, **keys):
        async with self.client.request(method, path, **keys) as response:
            assert response.status == status, await response.text()
            is_json = response.content_type == "application/json"
            return await (response.json() if is_json else response.read())

    async def get(self, path, status=200, **keys):
        return await self.ask("GET", path, status, **keys)

    async def decide(self, inspection, disposition, status=201, **keys):
        path, body = f"/api/parts/{inspection}/decisions", {"disposition": disposition, **keys}
        return await self.ask("POST", path, status, json=body, headers=as_("inspector"))

    async def state(self, condition=lambda _: True):
        async with self.client.ws_connect("/api/live") as socket, asyncio.timeout(40):
            while not condition(state := (await socket.receive_json())["state"]):
                pass
        return state


@asynccontextmanager
async def running_station(folder, recipe=RECIPE, tls=None, web=None, **overrides):
    (folder / "recipe.toml").write_text(recipe)
    for name, account in ACCOUNTS.items():
        Accounts(folder / "data").put(name, account)
    port = free_port()
    keys = {"recipe": "recipe.toml", "pixel_mm": 0.1, "web": {"port": port} | (web or {})}
    address = f"http{'s' * bool(tls)}://127.0.0.1:{port}"
    async with (
        running_cell(folder, **keys | overrides) as cell,
        aiohttp.ClientSession(
            address,
            cookie_jar=aiohttp.CookieJar(unsafe=True),
            connector=aiohttp.TCPConnector(ssl=tls or True, force_close=True),
        ) as client,
    ):
        yield Station(cell, folder, address, client)
