"""Running a model: one engine interface, its two engines, and the `Detector` that drives either.

`cuda` needs torch and `cpu` needs OpenVINO; `select` loads only the one that is wanted.
"""
