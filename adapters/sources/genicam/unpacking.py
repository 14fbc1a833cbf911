"""From a camera's buffer to pixels. harvesters leaves the padding in, and gets Mono14p wrong."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detector.arrays import Pixels, Shape
from detector.errors import InspectionError


class PixelFormat(NamedTuple):
    """A format of the GenICam naming convention."""

    name: str
    bits: int
    stored_bits: int


FORMATS = {
    0x01100007: PixelFormat("Mono16", 16, 16),
    0x01100025: PixelFormat("Mono14", 14, 16),
    0x010E0104: PixelFormat("Mono14p", 14, 14),
    0x01100005: PixelFormat("Mono12", 12, 16),
    0x010C0047: PixelFormat("Mono12p", 12, 12),
    0x010C0006: PixelFormat("Mono12Packed", 12, 12),
    0x01100003: PixelFormat("Mono10", 10, 16),
    0x010A0046: PixelFormat("Mono10p", 10, 10),
    0x010C0004: PixelFormat("Mono10Packed", 10, 12),
    0x01080001: PixelFormat("Mono8", 8, 8),
}
"""By their codes, deepest first."""


def unpack(
    data: memoryview, form: PixelFormat, shape: Shape, padding: int, *, big_endian: bool = False
) -> Pixels:
    """Copy the pixels out of a buffer whose rows each end in `padding` bytes."""
    # Without padding, packed rows follow each other bit by bit, as if the frame were one row.
    rows, width = shape if padding else (1, math.prod(shape))
    row_bytes = math.ceil(width * form.stored_bits / 8)
    if len(data) < (needed := rows * (row_bytes + padding) - padding):
        raise InspectionError(f"it has {len(data)} of its {needed} bytes")
    lines = np.ndarray((rows, row_bytes), np.uint8, data, strides=(row_bytes + padding, 1))
    if form.stored_bits == 8:
        return lines.copy().reshape(shape)
    if form.stored_bits == 16:
        return lines.view(">u2" if big_endian else "<u2").astype(np.uint16).reshape(shape)
    group_bytes = math.lcm(form.stored_bits, 8) // 8
    groups = np.pad(lines, ((0, 0), (0, -row_bytes % group_bytes))).reshape(-1, group_bytes)
    split = _split_pairs if form.name.endswith("Packed") else _split_bits
    pixels = np.stack(split(np.ascontiguousarray(groups.T, np.uint16), form.bits), axis=1)
    return np.ascontiguousarray(pixels.reshape(rows, -1)[:, :width]).reshape(shape)


def _split_pairs(octets: NDArray[np.uint16], bits: int) -> list[NDArray[np.uint16]]:
    """GigE Vision's form: two pixels' high bytes, with the low bits of both between them."""
    (first, lows, second), low_bits = octets, bits - 8
    mask = (1 << low_bits) - 1
    return [first << low_bits | lows & mask, second << low_bits | lows >> 4 & mask]


def _split_bits(octets: NDArray[np.uint16], bits: int) -> list[NDArray[np.uint16]]:
    """The "p" form: a run of bits, lowest first."""
    pixels = []
    for start in range(0, 8 * len(octets), bits):
        first, shift = divmod(start, 8)
        value = octets[first] >> shift
        for later in range(first + 1, math.ceil((start + bits) / 8)):
            value |= octets[later] << (8 * later - start)
        pixels.append(value & ((1 << bits) - 1))
    return pixels
