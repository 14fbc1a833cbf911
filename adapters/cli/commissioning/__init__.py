"""Trying a cell before it works a gate: the demo, the doctor, stand-ins and the bench."""
