"""The two blocks of 16-bit words that a PLC and the agent exchange, whatever the protocol."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

WORDS = 32
ID_BYTES = 32
ID_WORDS = range(15, 31)
LAST_COUNT = 32767
"""Counters run from 1 to this and then start again, so they fit a signed INT. 0 means none yet."""

_AS_WORDS = struct.Struct(f">{WORDS}H")


class Command(IntEnum):
    """What a trigger asks for."""

    VIEW = 1
    LAST_VIEW = 2
    ABORT = 3
    END_FILM = 4


class VerdictCode(IntEnum):
    """A verdict on the wire. The one code that opens the gate is far from every other."""

    NONE = 0
    ACCEPT = 0x5A5A
    REJECT = 2
    REVIEW = 3
    FAULT = 4


class FromPlc(NamedTuple):
    """The block that the PLC writes. The trigger is last, since it makes the rest count."""

    heartbeat: int = 0
    enable: int = 0
    fault_reset: int = 0
    recipe: int = 0
    result_ack: int = 0
    boot_id: int = 0
    command: int = 0
    view: int = 0
    part_id: bytes = b""
    trigger: int = 0


class ToPlc(NamedTuple):
    """The block that the agent writes. The valid flag is last, since it makes the rest count."""

    heartbeat: int = 0
    boot_id: int = 0
    ready: int = 0
    fault_code: int = 0
    mode: int = 0
    recipe: int = 0
    trigger_ack: int = 0
    exposed: int = 0
    result: int = 0
    result_trigger: int = 0
    verdict: int = 0
    reason: int = 0
    section: int = 0
    part_id: bytes = b""
    valid: int = 0


# Spare words follow the numbers, so that the id starts at word 15 and the flag is word 31 in both.
_LAYOUTS = {
    FromPlc: struct.Struct(f">8H14x{ID_BYTES}sH"),
    ToPlc: struct.Struct(f">13H4x{ID_BYTES}sH"),
}


def to_words(block: FromPlc | ToPlc) -> list[int]:
    """Lay a block out as words."""
    return list(_AS_WORDS.unpack(_LAYOUTS[type(block)].pack(*block)))


def from_words[Block: (FromPlc, ToPlc)](kind: type[Block], words: Sequence[int]) -> Block:
    """Read a block from words. Its part id loses the zeros that pad it."""
    block = kind(*_LAYOUTS[kind].unpack(_AS_WORDS.pack(*words)))
    return block._replace(part_id=block.part_id.rstrip(b"\0"))


def following(count: int, steps: int = 1) -> int:
    """Advance a counter."""
    return (count + steps - 1) % LAST_COUNT + 1
