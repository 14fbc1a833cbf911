"""The two kinds of error that are told to people rather than raised at programmers."""


class InputError(Exception):
    """A file, setting or device is wrong. The message says where, what and how to mend it."""


class InspectionError(Exception):
    """One frame could not be inspected. It must end in a fault, never in "nothing found"."""


def check_bytes(where: object, size: int, most_mib: int) -> None:
    """Refuse a file that is too large, before it is read."""
    if size > most_mib * 2**20:
        raise InputError(f"{where}: is over the limit of {most_mib} MiB")
