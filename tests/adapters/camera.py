"""The world around the test producer in `gentl_producer.c`."""

import ctypes
import mmap
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.conftest import lacking

FIELDS = """width height padding bytes period_ms transfer_ms pulses incomplete dropped next_id
exposures unplugged mute hung crashed always_mono8 format trigger_mode trigger_source gain acquiring
"""


def require_genicam():
    if subprocess.run(
        [sys.executable, "-c", "import genicam.genapi"], capture_output=True
    ).returncode:
        lacking("Python's shared library, for the genicam wheel")


def build_producer(folder):
    source, producer = (
        Path(__file__).parents[1] / "counterparts/gentl_producer.c",
        folder / "test.cti",
    )
    if not shutil.which("cc"):
        lacking("a C compiler")
    require_genicam()
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", producer], check=True)
    return producer


def packed(pixels, name, padding):
    """Lay pixels out bit by bit, as the naming convention describes each format."""
    depth = int(name[4:6])

    def bits(values, first, count):
        return (values[..., None] >> np.arange(first, first + count)) & 1

    rows = pixels.astype(int) if padding else pixels.astype(int).reshape(1, -1)
    if name.endswith("Packed"):
        low = depth - 8
        even, odd = rows[:, ::2], rows[:, 1::2]
        nibbles = (bits(one % 2**low, 0, 4) for one in (even, odd))
        stream = np.concatenate([bits(even, low, 8), *nibbles, bits(odd, low, 8)], axis=-1)
    else:
        stream = bits(rows, 0, depth if name.endswith("p") or depth == 8 else 16)
    lines = np.packbits(stream.reshape(len(rows), -1).astype(np.uint8), 1, bitorder="little")
    return np.pad(lines, ((0, 0), (0, padding)), constant_values=0xEE).tobytes()


class World(ctypes.Structure):
    _fields_ = [(name, ctypes.c_uint32) for name in FIELDS.split()]

    @classmethod
    def create(cls, path):
        path.write_bytes(bytes(2**21))
        with path.open("r+b") as file:
            memory = mmap.mmap(file.fileno(), 0)
        world = cls.from_buffer(memory)
        world.memory, world.period_ms, world.next_id, world.format = memory, 20, 1, 0x02180014
        return world

    def show(self, pixels, name="Mono16", padding=0):
        data = packed(pixels, name, padding)
        self.memory[ctypes.sizeof(World) : ctypes.sizeof(World) + len(data)] = data
        (self.height, self.width), self.padding, self.bytes = pixels.shape, padding, len(data)
