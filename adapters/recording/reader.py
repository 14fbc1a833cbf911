"""Reading a recording from its start, as far as it is whole. Nothing in it is ever run."""

import hashlib
import io
import json
import math
import struct
import zlib
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

import numpy as np
from mcap import records
from mcap.exceptions import McapError
from mcap.stream_reader import StreamReader
from pydantic import ValidationError

from adapters.recording import messages
from adapters.recording.messages import Message, RecordedFrame
from adapters.recording.setup import Setup
from agent.values.frames import Frame
from detector.errors import InputError
from detector.images.limits import MAX_PIXELS
from detector.schema import explain

_MAGIC = b"\x89MCAP0\r\n"
_BLANK_PREFIX = bytes(9)  # a record's opcode and length
_MOST_ATTACHED_BYTES = 2**29
_BREAKS = McapError, struct.error, ValueError, KeyError, StopIteration


class NothingRecordedError(InputError):
    """A file ends before its first frame."""


def find_recordings(paths: Sequence[Path]) -> list[Path]:
    """Put each folder's recordings in its place, oldest first."""
    found = []
    for path in paths:
        inside = sorted(p for p in path.glob("*") if p.suffix.lower() == ".mcap")
        if not (inside or path.is_file()):
            raise InputError(f"{path}: is no recording, nor a folder that holds one")
        found += inside or [path]
    return list({path.resolve(): path for path in found}.values())


class Recording:
    """One file."""

    def __init__(self, path: Path) -> None:
        self.path, self._size = path, path.stat().st_size
        with path.open("rb") as file:
            if self._is_blank_from(0):
                raise NothingRecordedError(f"{path}: is empty")
            if file.read(len(_MAGIC)) != _MAGIC:
                raise InputError(f"{path}: is not an MCAP file")
            file.seek(-len(_MAGIC), io.SEEK_END)
            self.is_cut = self._size < 2 * len(_MAGIC) or file.read() != _MAGIC
        self._read_to = self.unread_bytes = 0
        """Those after the last whole message of a file that is cut."""

    def unpack(self, folder: Path) -> Setup:
        """Give its set-up, with that one's files written into a folder."""
        places: dict[Path, Path] = {}
        try:
            for _, record in self._records(_MOST_ATTACHED_BYTES):
                if isinstance(record, records.Attachment):
                    digest = hashlib.sha256(str(Path(record.name).parent).encode()).hexdigest()[:16]
                    (place := folder / digest / Path(record.name).name).parent.mkdir(exist_ok=True)
                    place.write_bytes(record.data)
                    places[Path(record.name)] = place
                elif isinstance(record, records.Metadata) and record.name == messages.SETUP:
                    if (keys := json.loads(record.metadata["json"]))["format"] != 1:
                        raise InputError(f"{self.path}: is from a newer Flawgate; install that one")
                    return Setup.model_validate(keys).moved(places.__getitem__)
                elif isinstance(record, records.Message):
                    break
        except ValidationError as error:
            raise InputError(f"{self.path}: its set-up is damaged: {explain(error)}") from error
        except (*_BREAKS, TypeError, IsADirectoryError) as error:
            if self.is_cut and self._is_blank_from(self._read_to):
                raise NothingRecordedError(f"{self.path}: is cut before its first frame") from error
            raise InputError(f"{self.path}: is cut or damaged before its first frame") from error
        raise InputError(f"{self.path}: was not recorded by Flawgate")

    def __iter__(self) -> Iterator[tuple[int, Message, Frame | None]]:
        """Give each message with its time in nanoseconds, and with its frame if it is one."""
        topics, stream, whole = {}, self._records(2 * messages.PIECE_BYTES), 0
        try:
            for position, record in stream:
                if isinstance(record, records.Channel):
                    topics[record.id] = record.topic
                elif isinstance(record, records.Message):
                    message = messages.decode(topics[record.channel_id], record.data)
                    frame = _frame(message, stream) if isinstance(message, RecordedFrame) else None
                    yield record.log_time, message, frame
                whole = position
        except _BREAKS as error:
            stream.close()
            if not (self.is_cut and self._is_blank_from(self._read_to)):
                problem = f"is damaged near byte {whole}; copy it again, or keep only so many bytes"
                raise InputError(f"{self.path}: {problem}") from error
            self.unread_bytes = self._size - whole

    def _records(self, cut_bytes: int) -> Generator[tuple[int, records.McapRecord]]:
        """A record that would end over `cut_bytes` beyond the file is damaged, and not cut."""
        limit = self._size + cut_bytes
        with _EndingAtZeros(io.FileIO(self.path)) as file:
            try:
                for record in StreamReader(file, emit_chunks=True, record_size_limit=limit).records:
                    yield file.tell(), record
            finally:
                self._read_to = file.tell()

    def _is_blank_from(self, position: int) -> bool:
        """Only a break with nothing behind it is the file's end. Any other would hide parts."""
        with self.path.open("rb") as file:
            file.seek(position)
            return all(piece == bytes(len(piece)) for piece in iter(lambda: file.read(2**16), b""))


class _EndingAtZeros(io.BufferedReader):
    """A power loss can leave zeros, which MCAP's reader would take for countless records."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and not 0 <= size <= _MOST_ATTACHED_BYTES:
            raise ValueError("a record does not fit its fields")
        data = super().read(size)
        return b"" if data == _BLANK_PREFIX and not self.peek(1)[:1].strip(b"\0") else data


def _frame(shot: RecordedFrame, stream: Iterator[tuple[int, records.McapRecord]]) -> Frame:
    if (count := math.prod(shot.shape)) > MAX_PIXELS:
        raise ValueError("the frame is over the limit")
    dtype, filled = np.dtype(shot.dtype).newbyteorder("<"), 0
    data = np.empty(count * dtype.itemsize + shot.masked * -(-count // 8), np.uint8)
    while filled < len(data):
        if not isinstance(record := next(stream)[1], records.Message):
            raise ValueError("pixels are missing")
        data[filled : (filled := filled + len(record.data))] = np.frombuffer(record.data, np.uint8)
    if zlib.crc32(data.data) != shot.crc32:
        raise ValueError("the pixels differ from those that were written")
    pixels, missing = np.frombuffer(data, dtype, count).reshape(shot.shape), None
    if shot.masked:
        bits = np.frombuffer(data, np.uint8, offset=pixels.nbytes)
        missing = np.unpackbits(bits, count=count).view(bool).reshape(shot.shape)
    return Frame(shot.address, pixels, 0, missing, shot.polarity, shot.stretched)
