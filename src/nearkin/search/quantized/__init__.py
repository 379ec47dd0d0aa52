"""Brute force in two stages: a filter on quantized rows, then an exact re-rank of those that pass."""
