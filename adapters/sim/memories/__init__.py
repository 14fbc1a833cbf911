"""A simulated PLC's memory, served over each protocol.

Each is the PLC program's own `Transport`: `connect` starts the server at the address in its
settings, `read` gives the block that the agent writes, and `write` sets the one that it reads.
"""
