"""The link to the PLC: the signals, the one handshake, and a thin transport for each protocol."""
