"""Two arrays, over OPC UA with no security."""

import logging
from collections.abc import Sequence

from asyncua import Node, Server, ua

from adapters.plc.settings import OpcUaSettings
from adapters.plc.signals import WORDS
from adapters.plc.transport import signed
from detector.errors import InputError

logging.getLogger("asyncua").setLevel(logging.CRITICAL)

_WORD = ua.VariantType.Int16


class OpcUaMemory:
    """Served by asyncua."""

    _theirs: Node
    _ours: Node

    def __init__(self, settings: OpcUaSettings) -> None:
        if settings.security != "none":
            raise InputError('plc.security: the simulated PLC has no certificate; set it to "none"')
        self._settings = settings
        self._server: Server | None = None

    async def connect(self) -> None:
        if not self._server:  # building the address space takes a second
            self._server = await self._build()
        for node in (self._theirs, self._ours):
            await node.write_value([0] * WORDS, _WORD)
        await self._server.start()

    async def read(self) -> Sequence[int]:
        return list(await self._theirs.read_value())

    async def write(self, words: Sequence[int]) -> None:
        await self._ours.write_value(signed(words), _WORD)

    async def close(self) -> None:
        if self._server:
            await self._server.stop()

    async def _build(self) -> Server:
        plc, server = self._settings, Server()
        await server.init()
        server.disable_clock()  # a stop would wait for its next tick
        server.set_endpoint(f"opc.tcp://{plc.host}:{plc.port}{plc.path}")
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        self._theirs, self._ours = [
            await server.nodes.objects.add_variable_with_id(
                ua.NodeId.from_string(node), ua.QualifiedName(name), ua.Variant([0] * WORDS, _WORD)
            )
            for node, name in ((plc.write_to, "FromFlawgate"), (plc.read_from, "ToFlawgate"))
        ]
        await self._theirs.set_writable()
        return server
