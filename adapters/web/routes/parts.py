"""Parts that have had their verdict: finding them, their evidence, and deciding on them."""

import asyncio
import logging
import tempfile
import zipfile
from functools import partial
from pathlib import Path
from typing import IO

from aiohttp import web
from sqlalchemy import Connection, select

from adapters.store.evidence_store import pixels_of, read_evidence
from adapters.store.history import Filter, History, Listing
from adapters.store.queries import Search, dossier, kept_pictures
from adapters.store.rows import Row
from adapters.store.schema import verdicts
from adapters.store.training_set import training_files
from adapters.web.guard import needs
from adapters.web.replies import as_json, as_pixels
from adapters.web.review import Ruling
from adapters.web.roles import Role
from adapters.web.station import STATION
from agent.values.verdicts import Outcome, inspection_of

logger = logging.getLogger(__name__)
routes = web.RouteTableDef()

_MOST_RELATED = 100


@routes.get("/api/parts")
async def search(request: web.Request) -> web.Response:
    """List parts, the latest first."""
    page = Listing.model_validate(dict(request.query))
    return as_json(await request.app[STATION].history(lambda history: history.search(page)))


@routes.get("/api/trends")
async def trends(request: web.Request) -> web.Response:
    """Count them."""
    wanted = Filter.model_validate(dict(request.query))
    return as_json(await request.app[STATION].history(lambda history: history.trends(wanted)))


@routes.get("/api/choices")
async def choices(request: web.Request) -> web.Response:
    """Name the classes and recipes that can be searched for."""
    return as_json(await request.app[STATION].history(History.choices))


@routes.get("/api/queue")
async def queue(request: web.Request) -> web.Response:
    """List the parts that await review."""
    return as_json(await request.app[STATION].history(History.queue))


@routes.get("/api/parts/{id}")
async def part(request: web.Request) -> web.Response:
    """Give all that is known of one inspection."""
    return as_json(await _dossier(request))


@routes.get("/api/parts/{id}/pictures/{picture}.{form:raw|tif}")
async def picture(request: web.Request) -> web.Response:
    """Give one of its pictures, as bare counts or as the file."""
    kept = {row["id"]: row for row in (await _dossier(request))["evidence"] if row["kept"]}
    if not (row := kept.get(request.match_info["picture"])):
        raise web.HTTPNotFound(text="there is no such picture, or it has made room for newer ones")
    content = await asyncio.to_thread(read_evidence, request.app[STATION].config.data_dir, row)
    if request.match_info["form"] == "raw":
        return as_pixels(await asyncio.to_thread(pixels_of, content))
    return _download(content, Path(row["path"]).name, "image/tiff")


@routes.post("/api/parts/{id}/decisions")
@needs(Role.INSPECTOR)
async def decide(request: web.Request) -> web.Response:
    """Add a decision to the record."""
    station, ruling = request.app[STATION], Ruling.model_validate_json(await request.read())
    if not (session := await station.guard.session_of(request)):
        raise web.HTTPUnauthorized(text="sign in first")
    async with station.deciding:
        found = await _dossier(request)
        if ruling.seen not in (None, len(found["decisions"])):
            raise web.HTTPConflict(text="somebody has just decided on this part; read that first")
        decision = await asyncio.to_thread(ruling.on, found, session.name, station.config.data_dir)
        is_committed = await station.line.record(decision)
    logger.info("%a decided %s on %a", session.name, ruling.disposition, found["part_id"])
    return as_json({"id": decision.id, "committed": is_committed}, 201 if is_committed else 202)


@routes.get("/api/training.zip")
@needs(Role.INSPECTOR)
async def training_set(request: web.Request) -> web.Response:
    """Export what has been marked."""
    station = request.app[STATION]

    def pack(connection: Connection) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in training_files(connection, station.config.data_dir, Search()):
                archive.writestr(name, content)
        file.seek(0)
        return file

    async with station.busy:
        return _download(await station.read(pack), "training.zip", "application/zip")


async def _dossier(request: web.Request) -> Row:
    return await request.app[STATION].read(partial(_read_dossier, request.match_info["id"]))


def _read_dossier(inspection: str, connection: Connection) -> Row:
    rows = connection.execute(select(verdicts).where(verdicts.c.id == inspection)).mappings()
    if not (row := rows.first()):
        raise web.HTTPNotFound(text="there is no such inspection")
    found = dossier(connection, dict(row))
    is_kept = bool(kept_pictures(found))
    weld = inspection_of(inspection)
    family = verdicts.c.id.between(weld, f"{weld}."), verdicts.c.id != inspection
    telling = (verdicts.c.verdict != Outcome.ACCEPT) | (verdicts.c.id == weld)
    related = select(*verdicts.c["id", "part_id", "verdict"]).where(*family, telling)
    return found | {
        "evidence": [one | {"kept": is_kept} for one in found["evidence"]],
        "related": list(map(dict, connection.execute(related.limit(_MOST_RELATED)).mappings())),
    }


def _download(body: bytes | IO[bytes], name: str, kind: str) -> web.Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return web.Response(body=body, content_type=kind, headers=headers)
