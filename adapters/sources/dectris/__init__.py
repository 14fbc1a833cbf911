"""DECTRIS streams. `v1` and `v2` decode messages, and `series` makes frames of both alike."""
