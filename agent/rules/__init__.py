"""Indications and a recipe give a decision with its reasons. Pure: no clock, file or thread."""
