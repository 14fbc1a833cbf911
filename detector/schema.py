"""The base of everything that is read from outside: settings, recipes, cards and wire headers."""

import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from detector.errors import InputError, check_bytes

_MOST_MIB = 1


class Schema(BaseModel):
    """A frozen record in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read one from a TOML file."""
        return cls.checked(path, read_toml(path))

    @classmethod
    def checked(cls, where: object, keys: Mapping[str, Any]) -> Self:
        """Check some values, or say where they came from and what is wrong with them."""
        try:
            return cls.model_validate(keys)
        except ValidationError as error:
            raise InputError(f"{where}: {explain(error)}") from error

    def replace(self, **changes: Any) -> Self:
        """Make a copy with other values, which are not checked."""
        return self.model_copy(update=changes)


def explain(error: ValidationError, tags: Collection[str] = ()) -> str:
    """Name each wrong key and what is wrong with it, on one line. Lists count from 1.

    The `tags` that choose among kinds of section are left out of the keys' names.
    """
    problems = []
    for problem in error.errors():
        steps = [step for step in problem["loc"] if step not in tags]
        key = "".join(f"[{n + 1}]" if isinstance(n, int) else f".{n}" for n in steps)
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            message = "unknown key; check its spelling and its section"
        problems.append(f"{key[1:]}: {message}" if key else message)
    return "; ".join(problems)


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file as people save it."""
    try:
        check_bytes(path, path.stat().st_size, _MOST_MIB)
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid TOML: {error}") from error
