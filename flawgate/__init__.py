"""X-ray inspection of castings and welds. Only these names are public; see docs/python.md."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flawgate.api import Cell, Indication, InputError, Inspector, Outcome, Result, Trigger

__all__ = ["Cell", "Indication", "InputError", "Inspector", "Outcome", "Result", "Trigger"]


def __getattr__(name: str) -> object:
    """Load the API at its first use, so that the command line starts without it."""
    if name not in __all__:
        raise AttributeError(f"module 'flawgate' has no attribute {name!r}")
    import flawgate.api

    return getattr(flawgate.api, name)


def __dir__() -> list[str]:
    return __all__
