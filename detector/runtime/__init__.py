"""Running a model: one engine interface, its two engines, and the `Detector` that drives either.

Only `cuda` imports torch and only `cpu` imports OpenVINO; `select` loads the one that is needed.
"""
