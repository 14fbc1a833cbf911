"""Networks, one family a file, and the model file that carries one with its card.

`card`, `model` and `heatmap` need no torch, so the CPU engine can use them.
"""
