"""Who may use the station: `accounts.json` in the data folder."""

import unicodedata
from pathlib import Path
from typing import Self

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from pydantic import TypeAdapter, ValidationError

from adapters.web.roles import Role
from detector.errors import InputError
from detector.files import written_whole
from detector.schema import Schema, explain

_SHORTEST_PASSWORD, _LONGEST_NAME = 8, 64
# One lane, so that a login takes only one core from the line.
_HASHER = PasswordHasher(parallelism=1)


class Account(Schema):
    """A role, and a password's Argon2 hash."""

    role: Role
    hash: str

    @classmethod
    def of(cls, role: Role, password: str) -> Self:
        """Hash a password."""
        if len(password) < _SHORTEST_PASSWORD:
            raise InputError(f"a password needs at least {_SHORTEST_PASSWORD} characters")
        return cls(role=role, hash=_HASHER.hash(normal(password)))

    def opens_with(self, password: str) -> bool:
        """Check a password. This takes a tenth of a second."""
        try:
            return _HASHER.verify(self.hash, normal(password))
        except VerificationError, InvalidHashError:
            return False


_FILE = TypeAdapter(dict[str, Account])


def normal(text: str) -> str:
    """Make what looks the same be the same, whichever keyboard typed it."""
    return unicodedata.normalize("NFC", text)


class Accounts:
    """It reads the file at each call, so a change holds at once."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "accounts.json"

    def read(self) -> dict[str, Account]:
        """Give them by name."""
        try:
            return _FILE.validate_json(self._path.read_bytes()) if self._path.exists() else {}
        except ValidationError as error:
            raise InputError(f"{self._path}: {explain(error)}") from error

    def put(self, name: str, account: Account) -> None:
        """Add or replace one."""
        is_plain = name.isprintable() and name == name.strip() and ":" not in name
        if not (is_plain and 0 < len(name) <= _LONGEST_NAME):
            raise InputError(f"a name has 1 to {_LONGEST_NAME} printable characters, and no colon")
        self._write(self.read() | {normal(name): account})

    def remove(self, name: str) -> None:
        """Take one away. Its decisions stay on record."""
        if not (accounts := self.read()).pop(normal(name), None):
            raise InputError(f"{self._path}: has no account {name!r}")
        self._write(accounts)

    def _write(self, accounts: dict[str, Account]) -> None:
        with written_whole(self._path) as partial:
            partial.touch(0o600)
            partial.write_bytes(_FILE.dump_json(accounts, indent=2))
