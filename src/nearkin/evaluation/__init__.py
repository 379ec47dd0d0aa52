"""Splits, scores and tests."""
