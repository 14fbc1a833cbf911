"""The other end of the wires, for the demo and the tests. It speaks the real protocols."""
