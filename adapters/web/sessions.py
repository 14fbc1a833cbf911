"""Who is signed in."""

import asyncio
import hashlib
import secrets
import time
from dataclasses import dataclass

from aiohttp import web

from adapters.web.accounts import Account, Accounts, normal
from adapters.web.roles import DEMO_USER, Role

_SHIFT_S, _MONTH_S = 12 * 3600, 30 * 86_400
_MOST_TRIES, _TRIES_S, _MOST_SESSIONS = 10, 60, 1000


@dataclass(frozen=True)
class Session:
    """It ends with its time, or when its account is changed or removed."""

    name: str
    account: Account
    ends_at: float


class Sessions:
    """They are kept in memory only, under the hash of a secret that the caller shows."""

    def __init__(self, accounts: Accounts, demo_password: str | None) -> None:
        self._accounts, self._open = accounts, dict[bytes, Session]()
        self._demo = {DEMO_USER: Account.of(Role.ENGINEER, demo_password)} if demo_password else {}
        self._nobody: Account | None = None
        self._tries, self._hashing = list[tuple[float, str | None]](), asyncio.Lock()

    def find(self, secret: str) -> Session | None:
        """Give the session that a secret stands for."""
        session = self._open.get(_key(secret))
        is_due = session and time.monotonic() < session.ends_at
        return (
            session if session and is_due and self._get(session.name) == session.account else None
        )

    async def begin(self, secret: str, name: str, password: str, address: str | None) -> Session:
        """Check a password, or raise the refusal."""
        async with self._hashing:
            if known := self.find(secret):  # by a request that came alongside
                return known
            now = time.monotonic()
            self._tries = [one for one in self._tries if one[0] > now - _TRIES_S]
            if sum(tried == address for _, tried in self._tries) >= _MOST_TRIES:
                raise web.HTTPTooManyRequests(text="too many wrong passwords; wait a minute")
            account = self._get(name := normal(name))
            if not await asyncio.to_thread(self._opens, account, password) or not account:
                self._tries.append((now, address))
                raise web.HTTPUnauthorized(text="the name or the password is wrong")
        if len(self._open) >= _MOST_SESSIONS:
            del self._open[next(iter(self._open))]
        lasts_s = _MONTH_S if account.role is Role.VIEWER else _SHIFT_S
        session = self._open[_key(secret)] = Session(name, account, now + lasts_s)
        return session

    def end(self, secret: str) -> None:
        """Sign out."""
        self._open.pop(_key(secret), None)

    def _get(self, name: str) -> Account | None:
        return (self._accounts.read() | self._demo).get(name)

    def _opens(self, account: Account | None, password: str) -> bool:
        """An unknown name takes as long as a known one."""
        self._nobody = self._nobody or Account.of(Role.VIEWER, secrets.token_hex())
        return (account or self._nobody).opens_with(password)


def _key(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()
