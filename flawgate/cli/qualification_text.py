"""A qualification's figures, as `qualify` prints them."""

from collections.abc import Iterator
from typing import Any


def lines(told: dict[str, Any], shortfalls: list[str], *, virtual: bool) -> Iterator[str]:
    """Give the rates, the curves and the conclusion."""
    yield from (_rate(key, told[key]) for key in ("escapes", "false_rejects", "faults"))
    yield curve("POD", told["pod"])
    if virtual:
        yield curve("Virtual pores", told["virtual_pod"])
    yield from told["notes"]
    word = "not demonstrated" if shortfalls else "demonstrated"
    yield f"Fingerprint {told['fingerprint'][:12]} is {word}. See {told['report']}."
    yield from (f"  {one}" for one in shortfalls)


def _rate(key: str, told: dict[str, Any]) -> str:
    low, high = told["interval"]
    name = key.replace("_", " ").capitalize()
    limit = f"; the limit is {told['limit']:.1%}" if "limit" in told else ""
    counted = f"{name}: {told['count']} of {told['parts']}"
    return f"{counted}, in a 95% interval of {low:.1%} to {high:.1%}{limit}"


def curve(name: str, told: dict[str, Any]) -> str:
    """Describe a curve of the probability of detection."""
    keys = filter(told.get, ("a50", "a90", "a90_95"))
    sizes = [f"{key.replace('_', '/')} {told[key]:.5g} {told['unit']}".strip() for key in keys]
    lack = [f"not demonstrated: {told['shortfall']}"] if told["shortfall"] else []
    return (
        f"{name} of {told['flaws']} flaws, on a {told['size_axis']} axis: {', '.join(sizes + lack)}"
    )
