"""Welds that are filmed while they move.

`odometer` puts each frame on the weld, `tracking` makes one flaw of many sightings, and `film`
says which stretches are complete. Places are in pixels along the weld, from where the film began.
"""
