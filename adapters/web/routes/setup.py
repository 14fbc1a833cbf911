"""Drawing zones, and trying an image."""

import asyncio
import base64
import logging
import tempfile
from pathlib import Path
from typing import Annotated

import cv2
from aiohttp import web
from pydantic import Field

from adapters.web.guard import needs
from adapters.web.replies import as_json, as_pixels
from adapters.web.roles import Role
from adapters.web.station import STATION
from agent.rules.view import Point
from agent.values.scenes import Pose
from detector.schema import Schema

logger = logging.getLogger(__name__)
routes = web.RouteTableDef()

_MOST_IMAGE_MB = 256

_Polygons = dict[
    Annotated[str, Field(min_length=1, max_length=64)],
    Annotated[list[Point], Field(min_length=3, max_length=1000)],
]


class _View(Schema):
    recipe: int
    view: str


class _Trial(_View):
    corrected: bool = False


class _Draft(_View):
    zones: _Polygons = Field(max_length=100)
    ignore: _Polygons = Field(max_length=100)
    picture: int | None = None
    """The number of the frame that they were drawn on, unless that is the view's reference."""
    as_reference: bool = False


@routes.get("/api/setup/zones")
async def zones(request: web.Request) -> web.Response:
    """Give a view's polygons, and the lines of its masks and edges."""
    view = request.app[STATION].config.views[
        _view(request, _View.model_validate(dict(request.query)))
    ]
    lines = [one.points_xy.round(1).tolist() for one in view.layout.lines(Pose())]
    return as_json(view.polygons | {"lines": lines, "has_reference": bool(view.layout.reference)})


@routes.get("/api/setup/picture.raw")
async def picture(request: web.Request) -> web.Response:
    """Give a view's reference, or else its latest frame."""
    station, key = request.app[STATION], _view(request, _View.model_validate(dict(request.query)))
    if reference := station.config.views[key].layout.reference:
        return as_pixels(reference.pixels)
    if not (frame := await station.line.look(key)):
        raise web.HTTPNotFound(text="this view has no reference and no frame yet; send a good part")
    station.drawn_on[key] = frame
    return as_pixels(~frame.pixels if frame.inverted else frame.pixels, Picture=str(frame.number))


@routes.post("/api/setup/drafts")
@needs(Role.ENGINEER)
async def draft(request: web.Request) -> web.Response:
    """Write a recipe's copy with other zones. The line keeps the recipe that it has."""
    station, wanted = request.app[STATION], _Draft.model_validate_json(await request.read())
    frame = station.drawn_on.get(key := _view(request, wanted))
    if wanted.as_reference and not (frame and frame.number == wanted.picture):
        raise web.HTTPConflict(text="that frame is gone; take a new one, and check the zones on it")
    polygons = wanted.model_dump(mode="json", include={"zones", "ignore"})
    async with station.busy:
        path = await asyncio.to_thread(
            station.editor.draft, key, polygons, frame, as_reference=wanted.as_reference
        )
    session = await station.guard.session_of(request)
    logger.info("%a saved the draft %s", session and session.name, path)
    return as_json({"path": str(path)}, 201)


@routes.post("/api/setup/trials")
@needs(Role.INSPECTOR)
async def trial(request: web.Request) -> web.Response:
    """Judge the image that is the request's body."""
    station, wanted = request.app[STATION], _Trial.model_validate(dict(request.query))
    key = _view(request, wanted)
    if request.content_length is None or request.content_length > _MOST_IMAGE_MB * 2**20:
        raise web.HTTPBadRequest(text=f"an image must state its size, of up to {_MOST_IMAGE_MB} MB")
    with tempfile.TemporaryDirectory() as folder:
        with (image := Path(folder, "image")).open("wb") as file:
            async for piece in request.content.iter_any():
                file.write(piece)
        async with station.busy:
            told, drawn = await asyncio.to_thread(
                station.editor.judge, key, image, corrected=wanted.corrected
            )
    jpeg = None if drawn is None else (await asyncio.to_thread(cv2.imencode, ".jpg", drawn))[1]
    return as_json(told | {"jpeg": None if jpeg is None else base64.b64encode(jpeg.data).decode()})


def _view(request: web.Request, wanted: _View) -> tuple[int, str]:
    if (key := (wanted.recipe, wanted.view)) not in request.app[STATION].config.views:
        raise web.HTTPNotFound(text="the cell has no such recipe and view")
    return key
