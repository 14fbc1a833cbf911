"""Frames in, one verdict a part out.

It imports `detector`, and reaches sources, SQL and the PLC only through the protocols in `ports`.
`parts`, `sequence`, `fitness` and `rules` are pure; `pipeline` gives them threads and a clock.
"""
