"""Giving freed memory back to the system."""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_EVERY_S = 10.0


@contextmanager
def trimming_memory() -> Iterator[None]:
    """Left alone, glibc keeps each thread's share of the worst backlog for good."""
    stop = threading.Event()

    def trim() -> None:
        libc = ctypes.CDLL(None)
        while not stop.wait(_EVERY_S):
            libc.malloc_trim(ctypes.c_size_t(0))

    if platform.libc_ver()[0] == "glibc":
        threading.Thread(target=trim, name="trimming", daemon=True).start()
    try:
        yield
    finally:
        stop.set()
