"""The two kinds of error that are told to people rather than raised at programmers."""


class InputError(Exception):
    """A file, setting or device is wrong. The message says where, what and how to mend it."""


class InspectionError(Exception):
    """One frame could not be inspected. It must end in a fault, never in "nothing found"."""
