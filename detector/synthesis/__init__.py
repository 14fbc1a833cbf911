"""Simulated radiographs with known flaws, in numpy and OpenCV. The same seed gives the same image.

`weld`, `casting` and `clutter` make maps of attenuation, and `panel` takes their picture. `kinds`
lists the flaws, `flaws` shapes them, and `implant` puts them in that picture or in a real one.
"""
