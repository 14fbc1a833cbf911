"""`flawgate accounts`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, prompt

from adapters.web.roles import Role
from detector.errors import InputError
from flawgate.cli import options

accounts = Typer(
    help="Say who may use a cell's station.\n\nExample: flawgate accounts list",
    no_args_is_help=True,
)

_DATA = Path("data")
_Name = Annotated[str, Argument(help="As it will stand beside the person's decisions.")]


@accounts.command()
def add(
    name: _Name,
    role: Annotated[
        Role, Option(help="A viewer looks, an inspector decides, an engineer also drafts recipes.")
    ],
    data_dir: options.DataDir = _DATA,
    replace: Annotated[bool, Option("--replace", help="Give a new password and role.")] = False,
) -> None:
    """Make an account. It asks for the password, or reads it from a pipe.

    Example: flawgate accounts add NAME --role inspector --data-dir my-cell/data
    """
    from adapters.store.database import default_path
    from adapters.web.accounts import Account, Accounts, normal

    if not default_path(data_dir).is_file():
        raise InputError(f"{data_dir}: no cell has run here yet; give its folder as --data-dir")
    if normal(name) in (book := Accounts(data_dir)).read() and not replace:
        raise InputError(f"{name!r} has an account; add --replace to change it")
    if sys.stdin.isatty():
        password = prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        password = sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    book.put(name, Account.of(role, password))
    print(f"{name} can sign in as {role}.")


@accounts.command()
def remove(name: _Name, data_dir: options.DataDir = _DATA) -> None:
    """Remove an account, and end its sessions. Its decisions stay on record.

    Example: flawgate accounts remove NAME --data-dir my-cell/data
    """
    from adapters.web.accounts import Accounts

    Accounts(data_dir).remove(name)
    print(f"{name} can no longer sign in.")


@accounts.command("list")
def list_all(data_dir: options.DataDir = _DATA, as_json: options.Json = False) -> None:
    """Print each account's name and role.

    Example: flawgate accounts list --data-dir my-cell/data
    """
    from adapters.web.accounts import Accounts
    from flawgate.cli.printing import show

    roles = {name: account.role for name, account in sorted(Accounts(data_dir).read().items())}
    lines = [f"{role:9}  {name}" for name, role in roles.items()] or [f"{data_dir} has no account."]
    show(roles, lines, as_json)
