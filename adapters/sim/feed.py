"""A simulated panel's end of a ZeroMQ feed."""

import itertools
import uuid
from typing import Any

import zmq
import zmq.asyncio

from adapters.sources.settings import ZeroMqSettings
from adapters.sources.wire import Header
from detector.arrays import Pixels
from detector.errors import InputError


class Feed:
    """Numbers and sends frames."""

    def __init__(self, settings: ZeroMqSettings | None = None) -> None:
        """Bind where an agent with these settings looks, or else a free port of loopback."""
        self._context = zmq.asyncio.Context()
        self.socket = self._context.socket(
            zmq.PUB if settings and settings.socket == "sub" else zmq.PUSH
        )
        try:
            self.socket.bind(settings.address if settings else "tcp://127.0.0.1:*")
        except zmq.ZMQError as error:
            self.close()
            raise InputError(
                f"source.address: {error}; it must be a free one of this machine"
            ) from error
        address = self.socket.get_string(zmq.LAST_ENDPOINT)
        # It may replay stored pictures, and two of them may well be the same.
        self.settings = settings or ZeroMqSettings(
            type="zeromq", address=address, allow_repeats=True
        )
        self._stream, self._numbers = uuid.uuid4().hex, itertools.count()

    async def send(self, part: str, pixels: Pixels | None, **fields: Any) -> None:
        """Send a frame. `fields` are further keys of the header; without pixels, give `error`."""
        if pixels is not None:
            fields |= {"shape": pixels.shape, "dtype": pixels.dtype.name}
        header = Header(sequence=next(self._numbers), stream=self._stream, part=part, **fields)
        message: list[bytes | Pixels] = [header.model_dump_json(exclude_none=True).encode()]
        await self.socket.send_multipart(message if pixels is None else [*message, pixels])

    def lose(self) -> None:
        """Use up a sequence number, as a frame does that never arrives."""
        next(self._numbers)

    def close(self) -> None:
        """Release the port."""
        self._context.destroy(linger=0)
