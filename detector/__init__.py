"""Pixels in, indications out. Knows nothing of parts or PLCs, and imports no other package of ours.

Running a model on the CPU imports no torch: only `layers`, `training`, the networks and the CUDA
engine need it.
"""
