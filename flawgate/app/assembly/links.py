"""From a cell's `[plc]` section to a link: the agent's, or a simulated PLC's to its own memory."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from adapters.plc.link import Link
from adapters.plc.settings import AnyPlc
from adapters.plc.trace import Trace
from adapters.system.extras import needing_extra


def open_link(settings: AnyPlc, folder: Path = Path(), trace: Trace | None = None) -> Link:
    """Build a client, whose files' paths start at `folder`."""
    with needing_extra(settings.type):
        match settings.type:
            case "modbus":
                from adapters.plc.modbus import ModbusTransport

                return Link(ModbusTransport(settings), settings, trace)
            case "opcua":
                from adapters.plc.opcua import OpcUaTransport

                return Link(OpcUaTransport(settings, folder), settings, trace)
            case "s7":
                from adapters.plc.s7 import S7Transport

                return Link(S7Transport(settings), settings, trace)
            case "ethernet-ip":
                from adapters.plc.ethernet_ip import EthernetIpTransport

                return Link(EthernetIpTransport(settings), settings, trace)


def open_memory(settings: AnyPlc, trace: Trace | None = None) -> Link:
    """Build the server that such a client looks for."""
    patient = settings.replace(timeout_ms=10_000)
    with needing_extra(settings.type):
        match settings.type:
            case "modbus":
                from adapters.sim.memories.modbus import ModbusMemory

                return Link(ModbusMemory(settings), patient, trace)
            case "opcua":
                from adapters.sim.memories.opcua import OpcUaMemory

                return Link(OpcUaMemory(settings), patient, trace)
            case "s7":
                from adapters.sim.memories.s7 import S7Memory

                return Link(S7Memory(settings), patient, trace)
            case "ethernet-ip":
                from adapters.sim.memories.ethernet_ip import EthernetIpMemory

                return Link(EthernetIpMemory(settings), patient, trace)


@contextmanager
def tracing(path: Path | None) -> Iterator[Trace | None]:
    """Open a trace, to a file or with "-" to standard error."""
    if path is None or path == Path("-"):
        yield Trace(sys.stderr.write) if path else None
        return
    with path.open("ab", buffering=0) as file:
        yield Trace(lambda line: file.write(line.encode()))
