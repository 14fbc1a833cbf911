"""Labelled images on disk: their formats, their splits, and augmented crops. Needs no torch."""
