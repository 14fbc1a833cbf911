"""Networks, one family a file, and the model file that carries one with its card.

`families` is their registry. It, `card`, `model` and `heatmap` need no torch.
"""
