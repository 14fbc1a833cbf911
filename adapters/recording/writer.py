"""One MCAP file. It has no chunks, so a cut spoils no message but the last."""

import hashlib
import json
import os
import time
import zlib
from importlib.metadata import version
from pathlib import Path
from typing import Final

import numpy as np
from mcap.writer import Writer

from adapters.recording import messages
from adapters.recording.messages import Message, RecordedFrame
from adapters.recording.setup import Setup
from agent.values.frames import Frame, Pairing


class Bundle:
    """A set-up with its files, read while they are those that the cell has loaded."""

    def __init__(self, setup: Setup) -> None:
        self.files: dict[str, bytes] = {}
        self.json = setup.moved(self._take).model_dump_json()

    def _take(self, path: Path) -> Path:
        cards = [path.with_suffix(".toml")] * (path.suffix.lower() == ".onnx")
        contents = {one.name: one.read_bytes() for one in (path, *filter(Path.exists, cards))}
        folder = hashlib.sha256(b"".join(contents.values())).hexdigest()[:16]
        self.files |= {f"{folder}/{name}": data for name, data in contents.items()}
        return Path(folder, path.name)


class RecordingFile:
    """It never replaces a file."""

    def __init__(self, path: Path, bundle: Bundle) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("xb")
        self._writer = Writer(self._file, use_chunking=False, enable_crcs=False)
        try:
            self._begin(self._writer, bundle)
        except OSError:
            path.unlink()
            self.abandon()
            raise

    def _begin(self, writer: Writer, bundle: Bundle) -> None:
        writer.start(library=f"flawgate {version('flawgate')}")
        for name, data in bundle.files.items():
            writer.add_attachment(time.time_ns(), 0, name, "application/octet-stream", data)
        writer.add_metadata(messages.SETUP, {"json": bundle.json})
        self._channels = {messages.PIXELS: writer.register_channel(messages.PIXELS, "bytes", 0)}
        for topic, adapter in messages.ADAPTERS.items():
            text = json.dumps(adapter.json_schema()).encode()
            schema = writer.register_schema(f"flawgate{topic}", "jsonschema", text)
            self._channels[topic] = writer.register_channel(topic, "json", schema)
        self._head_bytes = self._file.tell()
        self.flush(sync=False)

    @property
    def bytes(self) -> int:
        """The size of its messages."""
        return self._file.tell() - self._head_bytes

    def add(self, at_ns: int, message: Message) -> None:
        """Write a message."""
        channel = self._channels[messages.TOPICS[type(message)]]
        self._writer.add_message(channel, at_ns, messages.encode(message), at_ns)

    def add_frame(self, at_ns: int, source: int, pairing: Pairing | None, frame: Frame) -> None:
        """Write a frame's message and its pixels."""
        pixels = np.ascontiguousarray(frame.pixels, frame.pixels.dtype.newbyteorder("<"))
        data = pixels.reshape(-1).view(np.uint8)
        if masked := frame.missing is not None:
            data = np.append(data, np.packbits(frame.missing))
        dtype: Final = "uint8" if pixels.itemsize == 1 else "uint16"
        kind = masked, frame.polarity, frame.stretched, zlib.crc32(data.data)
        self.add(at_ns, RecordedFrame(source, pairing, frame.id, pixels.shape, dtype, *kind))
        for piece in np.array_split(data, -(-len(data) // messages.PIECE_BYTES)):
            self._writer.add_message(self._channels[messages.PIXELS], at_ns, piece.tobytes(), at_ns)

    def flush(self, *, sync: bool) -> None:
        """Make what is written outlast the process, and with `sync` a power loss too."""
        self._file.flush()
        if sync:
            os.fsync(self._file.fileno())

    def close(self) -> None:
        """End the file."""
        with self._file:
            self._writer.finish()  # type: ignore[no-untyped-call]
            self.flush(sync=True)

    def abandon(self) -> None:
        """Leave the file as it is, so that a reader takes it for cut."""
        self._file.close()
