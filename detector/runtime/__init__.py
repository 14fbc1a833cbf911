"""Running a model: the `Detector`, which drives any of the `engines`."""
