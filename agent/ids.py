"""The ids of the log's entries."""

import secrets
import time


def new_id() -> str:
    """Give 32 hex digits: the time, and then chance.

    So new rows meet at the end of each index. Scattered, they would slow a commit as the log grows.
    """
    return f"{time.time_ns() // 1_000_000:012x}{secrets.token_hex(10)}"
