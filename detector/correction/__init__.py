"""A panel's own errors: offset, gain and bad pixels, measured once and taken out of each frame."""
