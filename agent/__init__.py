"""Frames in, one verdict a part out.

It imports `detector`, and reaches sources, SQL and the PLC only through the protocols in `ports`,
`permits` and `witnesses`. What decides on a part knows no thread and no clock.
"""
