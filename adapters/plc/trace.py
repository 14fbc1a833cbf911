"""Each change of a handshake signal, with its time."""

import contextlib
from collections.abc import Callable
from datetime import datetime

from adapters.plc.signals import Command, FromPlc, ToPlc, VerdictCode
from agent.values.verdicts import Cause

_MEANINGS = {"command": Command, "verdict": VerdictCode, "reason": Cause, "fault_code": Cause}


class Trace:
    """Compares each block with the last of its kind."""

    def __init__(self, write: Callable[[str], object]) -> None:
        self._write = write
        self._last: dict[type, FromPlc | ToPlc] = {FromPlc: FromPlc(), ToPlc: ToPlc()}

    def __call__(self, block: FromPlc | ToPlc) -> None:
        """Take a block that was just read, or whose write was just confirmed."""
        before, self._last[type(block)] = self._last[type(block)], block
        if block != before:
            now = datetime.now().astimezone().isoformat(timespec="milliseconds")
            writer = "plc  " if isinstance(block, FromPlc) else "agent"
            for name, old, new in zip(block._fields, before, block, strict=True):
                if new != old:
                    change = f"{name} {_told(name, old)} -> {_told(name, new)}"
                    with contextlib.suppress(OSError):  # a full disk costs the trace, not the line
                        self._write(f"{now} {writer} {change}\n")


def _told(name: str, value: object) -> str:
    if isinstance(value, bytes):
        return ascii(value.decode(errors="backslashreplace"))
    known = {int(member): f" ({member.name.lower()})" for member in _MEANINGS.get(name, ())}
    return f"{value:d}{known.get(value, '') if isinstance(value, int) and value else ''}"
