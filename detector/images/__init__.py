"""Radiographs on disk: their size limits, which files are images, and the one reader."""
