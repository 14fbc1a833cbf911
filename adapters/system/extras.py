"""Libraries that only some sites need."""

from collections.abc import Iterator
from contextlib import contextmanager

from detector.errors import InputError


def missing_extra(name: str) -> InputError:
    """Give the command that installs one."""
    return InputError(f'{name} needs an extra; in Flawgate\'s folder run pip install ".[{name}]"')


@contextmanager
def needing_extra(name: str) -> Iterator[None]:
    """Turn a failed import into that error."""
    try:
        yield
    except ImportError as error:
        raise missing_extra(name) from error
