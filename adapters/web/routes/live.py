"""The line as it is now."""

import asyncio
import contextlib
import importlib

from aiohttp import WSMsgType, web

from adapters.web.messages import State
from adapters.web.replies import as_json, as_text
from adapters.web.station import STATION, Station

routes = web.RouteTableDef()

_MOST_VIEWERS, _MOST_CALLS, _MOST_OFFER_BYTES = 32, 4, 2**16


@routes.get("/api/cell")
async def cell(request: web.Request) -> web.Response:
    """Give what stays the same while the line runs."""
    config = request.app[STATION].config
    views = [
        {"recipe": number, "recipe_name": config.recipes[number], "view": name}
        | {"pixel_mm": view.pixel_mm, "classes": view.classes}
        for (number, name), view in config.views.items()
    ]
    return as_json({"name": config.cell, "mode": config.mode, "views": views})


@routes.get("/api/state")
async def state(request: web.Request) -> web.Response:
    """Give the state once."""
    return as_json(present_state(request))


@routes.get("/api/live.jpg")
async def still(request: web.Request) -> web.Response:
    """Give the live picture as a still."""
    present_state(request)
    return web.Response(body=await request.app[STATION].screen.jpeg(), content_type="image/jpeg")


@routes.get("/api/live")
async def stream(request: web.Request) -> web.WebSocketResponse:
    """Send each state, and answer a WebRTC offer. The video ends with the socket."""
    station = request.app[STATION]
    if station.viewers >= _MOST_VIEWERS:
        raise web.HTTPServiceUnavailable(text=f"the limit of {_MOST_VIEWERS} viewers is reached")
    viewer = web.WebSocketResponse(heartbeat=10, max_msg_size=_MOST_OFFER_BYTES, compress=False)
    await viewer.prepare(request)
    station.viewers += 1
    telling = asyncio.create_task(_tell(request, viewer))
    try:
        async with contextlib.AsyncExitStack() as call:
            async for message in viewer:
                await call.aclose()
                if message.type is WSMsgType.TEXT and message.data:
                    await viewer.send_json({"answer": await _answer(station, message.data, call)})
    finally:
        station.viewers -= 1
        telling.cancel()
    return viewer


def present_state(request: web.Request) -> State:
    """Refuse to tell of a line that is silent."""
    if not (found := request.app[STATION].line.state):
        raise web.HTTPServiceUnavailable(text="the line does not answer")
    return found


async def _tell(request: web.Request, viewer: web.WebSocketResponse) -> None:
    station = request.app[STATION]
    try:
        with contextlib.suppress(web.HTTPError, ConnectionError):
            while news := await station.line.next_state():
                await station.guard.admit(request)
                await viewer.send_str(as_text({"state": news}))
    finally:
        await viewer.close()


async def _answer(station: Station, offer: str, stack: contextlib.AsyncExitStack) -> str | None:
    """Give None if the viewer must make do with stills."""
    # Loading it on the event loop would hold up the states for long enough to alarm a page.
    video = await asyncio.to_thread(importlib.import_module, "adapters.web.video")
    if station.calls >= _MOST_CALLS:
        return None
    call = video.Call(station.screen)
    station.calls += 1

    @stack.push_async_callback
    async def hang_up() -> None:
        station.calls -= 1
        await call.close()

    try:
        return str(await call.answer(offer))
    except Exception:  # noqa: BLE001 - its parser raises nearly anything on a bad offer
        await stack.aclose()
        return None
