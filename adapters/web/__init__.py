"""The operator station: a page and its API, served by a process of their own.

The line's process loads only `settings`, `messages`, `tally`, `publisher` and `process`.
"""
