"""Labelled images on disk, and the random crops that are trained on. Needs no torch."""
