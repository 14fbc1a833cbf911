"""Simulated radiographs with known flaws, in numpy and OpenCV. The same seed gives the same image.

A scene is a map of attenuation: `weld` and `clutter` add metal to it, `flaws` take some away, and
`panel` turns it into counts.
"""
