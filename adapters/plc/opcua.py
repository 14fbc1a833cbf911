"""OPC UA as a transport."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from asyncua import Client, Node, ua

from adapters.plc.credentials import Credentials
from adapters.plc.settings import OpcUaSettings
from adapters.plc.signals import WORDS
from adapters.plc.transport import LinkError, signed

logging.getLogger("asyncua").setLevel(logging.CRITICAL)

_REQUEST_S = 60  # the link gives up sooner
_SESSION_MS = 10_000  # a PLC has few sessions, and by default keeps a lost one for an hour


class OpcUaTransport:
    """Each block is one array, so that it is read and written as a whole."""

    _client: Client
    _theirs: Node
    _ours: Node

    def __init__(self, settings: OpcUaSettings, folder: Path) -> None:
        """The paths of certificates start at `folder`."""
        self._settings, self._type = settings, ua.VariantType.UInt16
        self._credentials = Credentials(settings, folder) if settings.security != "none" else None

    async def connect(self) -> None:
        plc = self._settings
        url = f"opc.tcp://{plc.host}:{plc.port}{plc.path}"
        client = self._client = Client(url, _REQUEST_S, watchdog_intervall=_REQUEST_S)
        client.name = client.description = "Flawgate"
        client.session_timeout = _SESSION_MS
        with _explained("check plc.security, the login, and that each trusts the other"):
            if self._credentials:
                await self._credentials.apply(client)
            await client.connect()
        self._theirs, self._ours = map(client.get_node_from_string, (plc.read_from, plc.write_to))
        # A Siemens server refuses a value of any but the variable's own type.
        self._type = (await self._array(self._ours)).VariantType
        if ua.AccessLevel.CurrentWrite not in await self._ours.get_user_access_level():
            raise LinkError(f"{plc.write_to} is read-only; let this user write it")

    async def read(self) -> Sequence[int]:
        return list((await self._array(self._theirs)).Value)

    async def write(self, words: Sequence[int]) -> None:
        values = signed(words) if self._type is ua.VariantType.Int16 else list(words)
        # It also refuses a write that has a timestamp or a status.
        bare = ua.DataValue(ua.Variant(values, self._type), StatusCode=None)
        with _explained("check that this user may write plc.write_to"):
            await self._ours.write_attribute(ua.AttributeIds.Value, bare)

    async def close(self) -> None:
        try:
            await self._client.disconnect()
        finally:
            self._client.disconnect_socket()

    async def _array(self, node: Node) -> ua.Variant:
        with _explained("check plc.read_from and plc.write_to"):
            variant = (await node.read_data_value()).Value
        fits = variant and variant.VariantType in (ua.VariantType.Int16, ua.VariantType.UInt16)
        if not (variant and fits and variant.is_array and len(variant.Value or ()) == WORDS):
            raise LinkError(f"{node.nodeid.to_string()} must hold {WORDS} Int16 or UInt16")
        return variant


@contextmanager
def _explained(mend: str) -> Iterator[None]:
    try:
        yield
    except ua.UaError as error:
        raise LinkError(f"{error}; {mend}") from error
