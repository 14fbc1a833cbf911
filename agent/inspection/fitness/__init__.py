"""Gates for frames on which "nothing found" would mean nothing. Pure: pixels in, a reason out."""
