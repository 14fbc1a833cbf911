"""The C libsnap7's server, with one data block of 128 bytes. Takes a port."""

import ctypes
import signal
import sys

from snap7.server import Server
from snap7.type import SrvArea

server, block = Server(log=False), (ctypes.c_uint8 * 128)()
server.register_area(SrvArea.DB, 1, block)
server.start_to("127.0.0.1", int(sys.argv[1]))
signal.pause()
