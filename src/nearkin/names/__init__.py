"""Classifying first names. Imports are lazy, so that looking a name up does not wait for NumPy."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
