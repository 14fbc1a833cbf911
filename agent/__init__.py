"""Frames in, one verdict a part out.

It imports `detector`, and reaches sources, SQL and the PLC only through the protocols in `ports`.
"""
