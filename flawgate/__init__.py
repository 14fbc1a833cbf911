"""Flawgate's Python API."""
