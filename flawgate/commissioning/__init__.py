"""Trying a cell before it works a gate: the demo, the doctor, simulators, drill and bench."""
