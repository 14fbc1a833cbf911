"""The Python API, which `flawgate` exports. It runs the same assembly and pipeline as the line."""

from agent.values.verdicts import Outcome
from detector.errors import InputError
from flawgate.api.cell import Cell, Trigger
from flawgate.api.inspector import Inspector
from flawgate.api.results import Indication, Result

__all__ = ["Cell", "Indication", "InputError", "Inspector", "Outcome", "Result", "Trigger"]
