"""Recordings in MCAP: what is in one, and its writer and reader. See docs/validation.md."""
