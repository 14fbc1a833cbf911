"""Stream V2: one CBOR map a message."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import cbor2
from numpy.typing import NDArray

from adapters.sources.dectris.series import End, Image, Record, Start, array_of, whole_number

_ROW_MAJOR, _COMPRESSED = 40, 56500
_TYPES = {64: "u1", 65: ">u2", 66: ">u4", 68: "u1", 69: "<u2", 70: "<u4"}  # RFC 8746


def parse(channel: str | None, message: Sequence[memoryview]) -> Iterator[Record]:
    """Give the record of a message."""
    for part in message:
        fields = cbor2.loads(part)
        series, appendix = whole_number(fields["series_id"]), fields.get("user_data")
        if fields["type"] == "start":
            yield Start(series, whole_number(fields["number_of_images"]), appendix)
        elif fields["type"] == "image":
            decode = partial(_pixels, fields["data"], channel)
            yield Image(series, whole_number(fields["image_id"]), appendix, decode)
        elif fields["type"] == "end":
            yield End(series)


def _pixels(channels: Mapping[str, cbor2.CBORTag], channel: str | None) -> NDArray[Any]:
    if channel not in channels and (channel or len(channels) != 1):
        raise ValueError(f"it has the channels {', '.join(channels)}; name one in source.channel")
    array = channels[channel or next(iter(channels))]
    shape, typed = array.value
    if array.tag != _ROW_MAJOR or typed.tag not in _TYPES:
        raise ValueError("its pixels are not rows of unsigned whole numbers")
    if isinstance(typed.value, cbor2.CBORTag) and typed.value.tag == _COMPRESSED:
        algorithm, _, blob = typed.value.value
        return array_of(shape, _TYPES[typed.tag], blob, algorithm)
    return array_of(shape, _TYPES[typed.tag], typed.value)
