"""Everything but the pixels that a verdict depends on."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any, Self

_TOLD = 8


@dataclass(frozen=True)
class Fingerprint:
    """A set-up, as canonical JSON. The same pixels under the same digest give the same verdict."""

    json: str

    @classmethod
    def of(cls, setup: Mapping[str, Any]) -> Self:
        """Seal a description. The default fitness gates are fixed by the software's version."""
        return cls(json.dumps({"software": version("flawgate"), **setup}, sort_keys=True))

    @cached_property
    def digest(self) -> str:
        """The SHA-256 that is stored with each verdict."""
        return hashlib.sha256(self.json.encode()).hexdigest()

    def changes_from(self, older: Self) -> list[str]:
        """Name each value that differs."""
        old, new = (dict(_leaves("", json.loads(one.json))) for one in (older, self))
        return [
            f"{key[1:]} was {_brief(old.get(key))} and is {_brief(new.get(key))}"
            for key in old | new
            if old.get(key) != new.get(key)
        ]


def tell(changes: Sequence[str]) -> str:
    """Put the first few changes into a sentence."""
    more = len(changes) - _TOLD
    return ", ".join(changes[:_TOLD]) + (f", with {more} more changes" if more > 0 else "")


def _leaves(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{path}.{key}", inner)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for number, inner in enumerate(value, start=1):
            yield from _leaves(f"{path}[{number}]", inner)
    else:
        yield path, json.dumps(value, ensure_ascii=False)


def _brief(text: str | None) -> str:
    return "absent" if text is None else text if len(text) <= 60 else f"{text[:13]}..."
