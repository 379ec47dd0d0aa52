"""Typed columns to the coordinates of a learned distance."""
