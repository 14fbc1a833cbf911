"""What every request passes: its host, its origin, its login and its role."""

import ipaddress
import socket
from collections.abc import Callable

from aiohttp import BasicAuth, hdrs, web
from aiohttp.typedefs import Handler

from adapters.web.roles import Role
from adapters.web.sessions import Session, Sessions
from adapters.web.settings import WebSettings

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_LOOKING = hdrs.METH_GET, hdrs.METH_HEAD
_NEEDS: dict[object, Role | None] = {}


def needs[H](role: Role | None) -> Callable[[H], H]:
    """Mark a handler. None lets anybody in. An unmarked one that is no GET needs an engineer."""

    def mark(handler: H) -> H:
        _NEEDS[handler] = role
        return handler

    return mark


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    """Keep the page from loading anything foreign, and foreign pages from loading it."""
    response.headers.update(_HEADERS)


class Guard:
    """Only on loopback, and called by a loopback name, does looking need no login."""

    def __init__(self, settings: WebSettings, sessions: Sessions, port: int) -> None:
        self._is_local, self.sessions = settings.host.is_loopback, sessions
        self._names = {
            name.lower() for name in ("localhost", socket.gethostname(), *settings.names)
        }
        self.cookie = f"flawgate-{port}"  # browsers share a host's cookies among its ports

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Pass a request on, or refuse it."""
        # Another site's name can be made to lead here. An address cannot.
        if not (_address(name := _host_of(request)) or name in self._names):
            raise web.HTTPForbidden(text="this name is not the station's; add it to web.names")
        origin = request.headers.get(hdrs.ORIGIN)
        if origin is not None and origin.partition("://")[2].lower() != request.host.lower():
            raise web.HTTPForbidden(text="the request comes from another site")
        await self.admit(request)
        return await handler(request)

    async def admit(self, request: web.Request) -> None:
        """Refuse a request whose login, as it stands now, is not enough."""
        is_look = request.method in _LOOKING or request.match_info.http_exception
        needed = _NEEDS.get(request.match_info.handler, Role.VIEWER if is_look else Role.ENGINEER)
        if needed is None or (needed is Role.VIEWER and self.is_open(request)):
            return
        if not (session := await self.session_of(request)):
            raise web.HTTPUnauthorized(text="sign in first")
        if not session.account.role.covers(needed):
            raise web.HTTPForbidden(text=f"this needs the role {needed}")

    def is_open(self, request: web.Request) -> bool:
        """Whether looking needs no login."""
        address = _address(name := _host_of(request))
        return self._is_local and (address.is_loopback if address else name == "localhost")

    async def session_of(self, request: web.Request) -> Session | None:
        """Go by the page's cookie, or by a program's basic authentication."""
        if not (header := request.headers.get(hdrs.AUTHORIZATION)):
            return self.sessions.find(request.cookies.get(self.cookie, ""))
        try:
            name, password, _ = BasicAuth.decode(header, "utf-8")
        except ValueError as error:
            raise web.HTTPUnauthorized(text="use basic authentication") from error
        known = self.sessions.find(header)
        return known or await self.sessions.begin(header, name, password, request.remote)


def _host_of(request: web.Request) -> str:
    try:
        return (request.url.host or "").lower()
    except ValueError:
        return ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
