"""The program's messages on standard error: for people, or as one JSON object a line."""

import json
import logging
from datetime import UTC, datetime


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        told = {"at": at, "level": record.levelname.lower(), "logger": record.name}
        trace = {"traceback": self.formatException(record.exc_info)} if record.exc_info else {}
        return json.dumps(
            told | {"message": record.getMessage()} | getattr(record, "facts", {}) | trace
        )


def start_logging(*, as_json: bool = False) -> None:
    """Show our own notes, and the warnings of libraries. JSON also has a record's `facts`."""
    plain = logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S")
    (handler := logging.StreamHandler()).setFormatter(_Json() if as_json else plain)
    logging.basicConfig(handlers=[handler], force=True)
    for package in ("flawgate", "adapters", "agent", "detector"):
        logging.getLogger(package).setLevel(logging.INFO)
