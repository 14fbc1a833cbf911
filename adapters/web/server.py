"""The web process's program."""

import asyncio
import socket
from multiprocessing.connection import Connection

import cv2
from aiohttp import web

from adapters.store.database import read_log
from adapters.web.guard import add_headers
from adapters.web.line import RemoteLine
from adapters.web.messages import StationConfig
from adapters.web.replies import explained
from adapters.web.routes import entrance, live, monitoring, parts, setup
from adapters.web.station import STATION, RecipeEditor, Station

_MOST_JSON_BYTES = 2**20


def build(station: Station) -> web.Application:
    """Put the routes behind the guard."""
    middlewares = explained, station.guard.check
    app = web.Application(middlewares=middlewares, client_max_size=_MOST_JSON_BYTES)
    app[STATION] = station
    app.on_response_prepare.append(add_headers)
    for module in (live, parts, setup, monitoring, entrance):
        app.add_routes(module.routes)
    return app


async def serve(
    listener: socket.socket, pipe: Connection, config: StationConfig, editor: RecipeEditor
) -> None:
    """Serve until the line is gone."""
    cv2.setNumThreads(1)
    with read_log(config.data_dir) as log:
        station = Station(config, RemoteLine(pipe), log, editor, listener.getsockname()[1])
        await (runner := web.AppRunner(build(station), access_log=None)).setup()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(station.line.follow())
            await station.line.next_state()
            await web.SockSite(
                runner, listener, ssl_context=config.settings.tls(config.folder)
            ).start()
