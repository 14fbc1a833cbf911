"""The page's own files, and signing in and out."""

import logging
import secrets
from pathlib import Path

from aiohttp import web
from pydantic import Field

from adapters.web.guard import needs
from adapters.web.replies import as_json
from adapters.web.sessions import Session
from adapters.web.station import STATION
from detector.schema import Schema

logger = logging.getLogger(__name__)
routes = web.RouteTableDef()

_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_FILES = {
    path.name: (path.read_bytes(), _TYPES[path.suffix])
    for path in (Path(__file__).parents[1] / "page").iterdir()
    if path.suffix in _TYPES
}


class _Login(Schema):
    name: str = Field(max_length=200)
    password: str = Field(max_length=1000)


@routes.get("/")
@routes.get("/page/{name}")
@needs(None)
async def page(request: web.Request) -> web.Response:
    """Give a file of the page. None holds anything of the cell."""
    if not (found := _FILES.get(request.match_info.get("name", "index.html"))):
        raise web.HTTPNotFound(text="there is no such file")
    return web.Response(body=found[0], content_type=found[1], charset="utf-8")


@routes.get("/api/session")
@needs(None)
async def whoami(request: web.Request) -> web.Response:
    """Say who is signed in."""
    return _told(request, await request.app[STATION].guard.session_of(request))


@routes.post("/api/session")
@needs(None)
async def sign_in(request: web.Request) -> web.Response:
    """Trade a name and a password for a cookie."""
    guard, login = request.app[STATION].guard, _Login.model_validate_json(await request.read())
    secret = secrets.token_urlsafe()
    try:
        session = await guard.sessions.begin(secret, login.name, login.password, request.remote)
    except web.HTTPUnauthorized:
        logger.warning("a wrong name or password came from %s", request.remote)
        raise
    guard.sessions.end(request.cookies.get(guard.cookie, ""))
    logger.info("%a signed in from %s", session.name, request.remote)
    response = _told(request, session)
    response.set_cookie(
        guard.cookie, secret, httponly=True, secure=request.secure, samesite="Strict"
    )
    return response


@routes.delete("/api/session")
@needs(None)
async def sign_out(request: web.Request) -> web.Response:
    """End the caller's own session."""
    guard = request.app[STATION].guard
    guard.sessions.end(request.cookies.get(guard.cookie, ""))
    (response := _told(request, None)).del_cookie(guard.cookie)
    return response


def _told(request: web.Request, session: Session | None) -> web.Response:
    who = {"name": session and session.name, "role": session and session.account.role}
    return as_json(who | {"may_look": bool(session) or request.app[STATION].guard.is_open(request)})
