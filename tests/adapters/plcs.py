"""A PLC's memory on a server written by others, for each protocol."""

import os
import signal
import socket
import subprocess
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter

from adapters.plc.settings import PlcSettings
from adapters.sim.rig import free_port
from flawgate.app.assembly.links import open_link
from tests.servers import counterpart

PROTOCOLS = "modbus", "opcua", "s7", "ethernet-ip"

_SCRIPTS = Path(__file__).parents[1] / "counterparts"
_OPCUA = {"security": "none", "read_from": "ns=1;s=ToFlawgate", "write_to": "ns=1;s=FromFlawgate"}


class ForeignPlc:
    """libmodbus, open62541, the C libsnap7 or cpppo, in a process of its own."""

    def __init__(self, protocol, libmodbus=None, arguments=()):
        self.protocol, self.port = protocol, free_port()
        if protocol == "modbus":
            self._command = [libmodbus, self.port]
        elif protocol == "ethernet-ip":
            tags = "ToFlawgate=INT[32]", "FromFlawgate=INT[32]", "Wide=DINT[32]"
            options = "-m", "cpppo.server.enip", "--no-udp", "-a", f"127.0.0.1:{self.port}"
            self._command = [counterpart("enip") / "bin/python", *options, *tags]
        else:
            python, script = counterpart(protocol) / "bin/python", f"{protocol}_server.py"
            self._command = [python, _SCRIPTS / script, self.port, *arguments]
        self.start()

    def settings(self, **keys):
        usual = {"type": self.protocol, "host": "127.0.0.1", "port": self.port, "timeout_ms": 3000}
        usual |= _OPCUA if self.protocol == "opcua" else {}
        return TypeAdapter(PlcSettings).validate_python(usual | keys)

    def start(self):
        self._process = subprocess.Popen(list(map(str, self._command)), stdout=subprocess.DEVNULL)
        while self._process.poll() is None:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.02)
        raise AssertionError(f"{self._command} has ended")

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def close(self):
        self._process.kill()
        self._process.wait()


@asynccontextmanager
async def connected(settings, folder=Path()):
    link = open_link(settings, folder)
    try:
        await link.connect()
        yield link
    finally:
        await link.close()
