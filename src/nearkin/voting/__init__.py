"""Neighbours to predictions, for one k or all."""
