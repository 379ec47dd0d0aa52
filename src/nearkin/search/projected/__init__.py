"""Clustered search on a few principal axes of wide rows, such as images.

Projecting onto orthonormal axes never moves two rows apart. So a filter on the projected rows loses no neighbour, and
is several times narrower (`axes`). It lets more rows pass, so these meet 8-bit codes of all the columns
(`quantized/refine.py`) before any is measured exactly. `estimate` tells which width would be quickest.
"""
