"""The PLC: one handshake, over a `Link` that guards a thin transport for each protocol."""
