"""Stream V1: messages of JSON parts, with the pixels in a part of their own."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import imagecodecs
from numpy.typing import NDArray

from adapters.sources.dectris.series import (
    End,
    Image,
    Record,
    Start,
    array_of,
    byte_count,
    whole_number,
)

_OPENING = re.compile(rb'\s*\{.*"htype"\s*:\s*"(dheader|dimage|dseries_end)-1\.0"', re.DOTALL)
_ENCODING = re.compile(r"(bs\d+-)?(lz4)?([<>])")
_HEADER_PARTS = {"none": 1, "basic": 2, "all": 8}
_IMAGE_PARTS = 4
_TYPES = {"uint8": "u1", "uint16": "u2", "uint32": "u4"}


def parse(message: Sequence[memoryview]) -> Iterator[Record]:
    """Give the records of a message. A detector sends one in each, and a relay may join several."""
    starts = [n for n, part in enumerate(message) if _OPENING.match(part[:1024])]
    if starts[:1] != [0]:
        raise ValueError("it does not begin with a Stream V1 header")
    for first, after in zip(starts, [*starts[1:], len(message)], strict=True):
        parts = message[first:after]
        head = _json(parts[0])
        series = whole_number(head["series"])
        if head["htype"] == "dheader-1.0":
            count = _HEADER_PARTS[head["header_detail"]]
            images = _planned(_json(parts[1])) if count > 1 else None
            yield Start(series, images, b"".join(parts[count:]))
        elif head["htype"] == "dimage-1.0":
            appendix = b"".join(parts[_IMAGE_PARTS:])
            yield Image(series, whole_number(head["frame"]), appendix, partial(_pixels, parts))
        else:
            yield End(series)


def _json(part: memoryview) -> Any:
    return json.loads(bytes(part))


def _planned(config: dict[str, Any]) -> int:
    # In the modes where each trigger gates one exposure, nimages is not used.
    each = 1 if config.get("trigger_mode") in ("inte", "exte") else config["nimages"]
    return whole_number(each) * whole_number(config["ntrigger"])


def _pixels(parts: Sequence[memoryview]) -> NDArray[Any]:
    detail, blob = _json(parts[1]), parts[2]
    if not (encoding := _ENCODING.fullmatch(detail["encoding"])) or detail["type"] not in _TYPES:
        raise ValueError(f"{detail['type']} pixels in {detail['encoding']} are not supported")
    shuffled, compressed, order = encoding.groups()
    shape, dtype = detail["shape"][::-1], order + _TYPES[detail["type"]]
    if compressed and not shuffled:  # one bare block, unlike V2's framing of the same name
        blob = memoryview(imagecodecs.lz4_decode(bytes(blob), out=byte_count(shape, dtype)))
    return array_of(shape, dtype, blob, "bslz4" if shuffled else None)
