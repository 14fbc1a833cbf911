"""Everything but the pixels that a verdict depends on."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any, Self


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
