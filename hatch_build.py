"""Stops an install on an older Python at once. Its pip would first try every library, and fail."""

import platform
import sys

from hatchling.metadata.plugin.interface import MetadataHookInterface


class PythonCheck(MetadataHookInterface):
    """On a newer Python, pip itself says what `requires-python` asks for."""

    def update(self, metadata):
        if sys.version_info < (3, 14):  # noqa: UP036
            sys.exit(f"Flawgate needs Python 3.14, and this is {platform.python_version()}.")
        metadata["classifiers"] = ["Programming Language :: Python :: 3.14", "Typing :: Typed"]
